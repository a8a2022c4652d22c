package usage

import "rig.internal/launcher/pricing"

// Reprice prices the event's tokens again, at the rates that table gives for
// the run's date. Each request keeps the size and speed tier it was served at.
func (e *Event) Reprice(table *pricing.Table) {
	for _, attempt := range e.Hops {
		for i := range attempt.Usage {
			attempt.Usage[i].price(table, e.Timestamp, attempt.Billing)
		}
	}
	exact := e.Exact
	e.Sum()
	e.Exact, e.PricingVersion = e.Exact && exact, table.Version()
}
