package chain

import (
	"cmp"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// QuotaReader is a Host that knows how much of an account's quota is used.
// On any other Host, no quotaReserve holds a hop back.
type QuotaReader interface {
	// Readings returns the latest reading of each of the account's windows.
	Readings(account string) []provider.QuotaWindow
}

// WithAccount returns a hop's readiness with the name that its quota goes by.
func (h Hop) WithAccount(readiness provider.Readiness) provider.Readiness {
	readiness.AccountIsLocal = h.Settings.Account == "" && (readiness.AccountIsLocal || readiness.Account == "")
	readiness.Account = cmp.Or(h.Settings.Account, readiness.Account, h.Family())
	return readiness
}

// OverReserve says why the hop leaves what is left of a window to others, or
// returns nil. The reserve shrinks with the window's time left, so that none of it expires unused.
func (h Hop) OverReserve(readings []provider.QuotaWindow, now time.Time) (failure *provider.Failure) {
	reserve := h.Settings.QuotaReserve
	for _, reading := range readings {
		window := usage.Window(reading.Name)
		if reserve <= 0 || reading.ResetsAt.IsZero() || !window.Counts(h.Settings.Model) {
			continue
		}
		length := float64(window.Length())
		limit := 1 - reserve*min(float64(reading.ResetsAt.Sub(now))/length, 1)
		if reading.UsedRatio <= limit {
			continue
		}
		// The line passes the reading this long before the reset.
		lead := time.Duration(max(1-reading.UsedRatio, 0) * length / reserve).Truncate(time.Second)
		if until := reading.ResetsAt.Add(-lead).UTC(); until.After(now) && (failure == nil || until.After(failure.ResetAt)) {
			failure = provider.Failf(provider.Reserved, "%s, and quotaReserve %g leaves all above %.0f%% to others; the hop may run from %s, or now with --provider %s",
				reading.Describe(now), reserve, 100*limit, until.Format(time.RFC3339), h.Name)
			failure.ResetAt = until
		}
	}
	return failure
}

// overReserve judges a hop that has been checked.
func (w *walk) overReserve(hop Hop, now time.Time) *provider.Failure {
	reader, reads := w.host.(QuotaReader)
	if !reads || hop.forced || hop.Settings.QuotaReserve <= 0 {
		return nil
	}
	return hop.OverReserve(reader.Readings(hop.Account), now)
}

// checkAccounts keeps one vendor's limit from cooling down another's hop.
func (p *planner) checkAccounts(hops []Hop) error {
	for i, hop := range hops {
		for _, other := range hops[:i] {
			if name := hop.Settings.Account; name != "" && name == other.Settings.Account && hop.traits().Vendor != other.traits().Vendor {
				return p.errorAt(hop.Sources["account"], "hops %s and %s are of different vendors, so they cannot both be on the account %q; rename one",
					other.Name, hop.Name, name)
			}
		}
	}
	return nil
}
