// Package quota keeps how near each account is to its limits: its cooldowns,
// the readings of its usage windows, and what each hop has spent today.
package quota

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/provider"
)

// Tracker answers by hop what a Store keeps by account.
type Tracker struct {
	Store
	dir state.Dir
}

// NewTracker returns a Tracker that keeps everything in a state directory.
func NewTracker(dir state.Dir) Tracker { return Tracker{Store: localStore{dir}, dir: dir} }

// hopAccount is what a hop last ran on. It lets limits be shown by hop without
// a config, and without asking a CLI.
type hopAccount struct {
	Account string `json:"account"`
	Model   string `json:"model"`
	// Shared says that the account's name means the same on every machine.
	Shared bool `json:"shared,omitzero"`
	// Provider stands in for a name that is not Shared.
	Provider string `json:"provider,omitzero"`
}

func (t Tracker) accounts() state.Document[map[string]hopAccount] {
	return state.Document[map[string]hopAccount]{Dir: t.dir, Kind: state.Limits, Key: "accounts"}
}

// NoteAccount remembers which account a hop runs on.
func (t Tracker) NoteAccount(ctx context.Context, hop chain.Hop, shared bool) error {
	current := hopAccount{Account: hop.Account, Model: hop.Settings.Model, Shared: shared, Provider: hop.Settings.Provider}
	if known, _, err := t.accounts().Get(); err == nil && known[hop.Name] == current {
		return nil
	}
	return t.accounts().Update(ctx, func(known map[string]hopAccount) map[string]hopAccount {
		updated := map[string]hopAccount{}
		maps.Copy(updated, known)
		updated[hop.Name] = current
		return updated
	})
}

// Status is how near a hop's account is to its limits.
type Status struct {
	Hop string
	// SharedAccount is set by Statuses, for an account whose name means the same on every machine.
	SharedAccount string
	CooldownUntil time.Time
	// Readings are the latest ones, less those of windows that have reset since.
	Readings []provider.QuotaWindow
}

// StatusOf returns the status of a hop that has been checked.
func (t Tracker) StatusOf(ctx context.Context, hop chain.Hop) (Status, error) {
	return t.status(ctx, hop.Name, hopAccount{Account: hop.Account, Model: hop.Settings.Model})
}

// Statuses returns that of each hop that has run here, by name.
func (t Tracker) Statuses(ctx context.Context) ([]Status, error) {
	accounts, _, err := t.accounts().Get()
	if err != nil {
		return nil, err
	}
	var all []Status
	for _, hop := range slices.Sorted(maps.Keys(accounts)) {
		status, err := t.status(ctx, hop, accounts[hop])
		if err != nil {
			return nil, err
		}
		if accounts[hop].Shared {
			status.SharedAccount = accounts[hop].Account
		}
		all = append(all, status)
	}
	return all, nil
}

func (t Tracker) status(ctx context.Context, hop string, on hopAccount) (Status, error) {
	now := time.Now()
	cooldowns, cooldownsErr := t.Cooldowns(ctx)
	readings, readingsErr := t.Readings(ctx, on.Account)
	status := Status{Hop: hop, CooldownUntil: cooldowns.Until(on.Account, on.Model, now), Readings: []provider.QuotaWindow{}}
	for _, reading := range readings {
		if reading.ResetsAt.IsZero() || reading.ResetsAt.After(now) {
			status.Readings = append(status.Readings, reading)
		}
	}
	return status, errors.Join(cooldownsErr, readingsErr)
}

// ActiveCooldown is a cooldown with the names of the hops that are known to be under it.
type ActiveCooldown struct {
	chain.Cooldown
	Hops []string `json:"hops"`
}

// ActiveCooldowns returns the cooldowns in force.
func (t Tracker) ActiveCooldowns(ctx context.Context) ([]ActiveCooldown, error) {
	accounts, _, accountsErr := t.accounts().Get()
	cooldowns, err := t.Cooldowns(ctx)
	if err = errors.Join(err, accountsErr); err != nil {
		return nil, fmt.Errorf("cannot read the cooldowns: %w", err)
	}
	active := []ActiveCooldown{}
	for _, cooldown := range cooldowns {
		if time.Now().Before(cooldown.Until) {
			active = append(active, ActiveCooldown{Cooldown: cooldown, Hops: hopsUnder(cooldown, accounts)})
		}
	}
	return active, nil
}

func hopsUnder(cooldown chain.Cooldown, accounts map[string]hopAccount) []string {
	hops := []string{}
	if _, known := accounts[cooldown.Hop]; !known {
		hops = append(hops, cooldown.Hop)
	}
	for _, hop := range slices.Sorted(maps.Keys(accounts)) {
		if cooldown.Covers(accounts[hop].Account, accounts[hop].Model, time.Now()) {
			hops = append(hops, hop)
		}
	}
	return hops
}

// ClearCooldowns lifts the cooldowns on a hop, or all if hop is "", and counts them.
// A foreign one is another pod's, whose hop may have the same name as one here.
func (t Tracker) ClearCooldowns(ctx context.Context, hop string, isForeign func(chain.Cooldown) bool) (cleared int, err error) {
	accounts, _, err := t.accounts().Get()
	if err != nil && hop != "" {
		return 0, fmt.Errorf("cannot tell which account %s is on (%w); name no hop, to clear every cooldown", hop, err)
	}
	isNamed := func(name string) bool { return hop == "" || strings.EqualFold(name, hop) }
	if known := slices.Sorted(maps.Keys(accounts)); len(known) > 0 && !slices.ContainsFunc(known, isNamed) {
		return 0, fmt.Errorf("no hop named %q has run here; name one of %s", hop, strings.Join(known, ", "))
	}
	if active, err := t.ActiveCooldowns(ctx); err == nil && len(active) == 0 {
		return 0, nil
	}
	isLifted := func(cooldown chain.Cooldown) bool {
		if hop != "" && len(accounts) > 0 && isForeign(cooldown) {
			return false
		}
		return time.Now().Before(cooldown.Until) && (isNamed(cooldown.Hop) || slices.ContainsFunc(hopsUnder(cooldown, accounts), isNamed))
	}
	err = t.UpdateCooldowns(ctx, func(all chain.Cooldowns) chain.Cooldowns {
		kept := slices.DeleteFunc(slices.Clone(all), isLifted)
		cleared = len(all) - len(kept)
		return kept
	})
	return cleared, err
}
