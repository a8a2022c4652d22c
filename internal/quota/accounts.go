package quota

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/provider"
)

// LatestReadings returns the stored readings of each account that a hop has
// run on here, under the name that events give it.
func (t Tracker) LatestReadings(ctx context.Context) (map[share.Account][]provider.QuotaWindow, error) {
	hops, _, err := t.accounts().Get()
	if err != nil {
		return nil, err
	}
	latest := map[share.Account][]provider.QuotaWindow{}
	for _, hop := range slices.Sorted(maps.Keys(hops)) {
		on := hops[hop]
		readings, err := t.Readings(ctx, on.Account)
		if err != nil {
			return nil, err
		}
		account := share.Account{Name: on.Account}
		if !on.Shared {
			account = share.Account{Provider: cmp.Or(on.Provider, hop)} // an older release stored no provider
		}
		latest[account] = Newest(latest[account], readings, time.Now())
	}
	return latest, nil
}
