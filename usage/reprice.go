package usage

import (
	"slices"
	"time"

	"rig.internal/launcher/pricing"
)

// Reprice prices the event's tokens again, at the rates that table gives for
// the day the run started, as they were first priced. Each request keeps the
// size tier, speed and terms it was served at. A nil table is the built-in one.
func (e *Event) Reprice(table *pricing.Table) {
	started := e.Timestamp.Add(-time.Duration(e.DurationMs) * time.Millisecond)
	for i := range e.Hops {
		attempt := &e.Hops[i]
		for j := range attempt.Usage {
			row := &attempt.Usage[j]
			// With no threshold known at the time, a long request left no trace.
			untiered := row.Unpriced && !slices.ContainsFunc(row.Tiers, func(t TierUsage) bool { return t.Long })
			if untiered && row.CostUSD == row.FeesUSD && table.IsLong(row.Model, row.Tokens(), started) {
				attempt.MarkInexact(UnknownRateTier)
			}
			row.price(table, started, attempt.Billing)
		}
	}
	exact := e.Exact
	e.Sum()
	e.Exact, e.PricingVersion = e.Exact && exact, table.Version()
}
