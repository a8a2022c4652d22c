package quota

import (
	"context"
	"slices"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/provider"
)

// Store keeps what is known of each account's quota. An error is never an
// empty answer: a caller must not take it for "no cooldown".
type Store interface {
	Cooldowns(context.Context) (chain.Cooldowns, error)
	// UpdateCooldowns replaces them, with no other update in between.
	UpdateCooldowns(context.Context, func(chain.Cooldowns) chain.Cooldowns) error
	// Readings returns the latest reading of each of an account's windows.
	Readings(ctx context.Context, account string) ([]provider.QuotaWindow, error)
	// AddReadings keeps the newer reading of each window.
	AddReadings(ctx context.Context, account string, readings []provider.QuotaWindow) error
}

// localStore is the Store of a state directory.
type localStore struct{ dir state.Dir }

func (s localStore) cooldowns() state.Document[chain.Cooldowns] {
	return state.Document[chain.Cooldowns]{Dir: s.dir, Kind: state.Limits, Key: "cooldowns"}
}

func (s localStore) readings(account string) state.Document[[]provider.QuotaWindow] {
	return state.Document[[]provider.QuotaWindow]{Dir: s.dir, Kind: state.Limits, Key: "windows " + account, IsSound: areReadings}
}

// areReadings leaves their times alone, as the clock may have been set since.
func areReadings(stored []provider.QuotaWindow) bool {
	return !slices.ContainsFunc(stored, func(reading provider.QuotaWindow) bool { return !share.IsWellFormed(reading) })
}

func (s localStore) Cooldowns(context.Context) (chain.Cooldowns, error) {
	cooldowns, _, err := s.cooldowns().Get()
	return cooldowns, err
}

func (s localStore) UpdateCooldowns(ctx context.Context, change func(chain.Cooldowns) chain.Cooldowns) error {
	return s.cooldowns().Update(ctx, change)
}

func (s localStore) Readings(_ context.Context, account string) ([]provider.QuotaWindow, error) {
	readings, _, err := s.readings(account).Get()
	return readings, err
}

func (s localStore) AddReadings(ctx context.Context, account string, readings []provider.QuotaWindow) error {
	return s.readings(account).Update(ctx, func(known []provider.QuotaWindow) []provider.QuotaWindow { return Newest(known, readings, time.Now()) })
}
