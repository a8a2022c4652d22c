package share

import (
	"math"
	"slices"

	"rig.internal/launcher/usage"
)

// Weeks prices runs in shares of their accounts' weeks. Its zero value is ready.
type Weeks struct{ book Book }

// Add takes every event, as all of an account's runs bear on its rates. It is false for a run on
// a plan that has had no reading so far, whose share cannot be known, and which it does not keep.
func (w *Weeks) Add(event *usage.Event, tag func(*usage.Attempt, usage.ModelUsage) int) (known bool) {
	isRead := func(a usage.Attempt) bool { return len(a.Quota) > 0 || w.book.isRead(AccountOf(&a)) }
	if !slices.ContainsFunc(event.Hops, isRead) {
		return !slices.ContainsFunc(event.Hops, func(a usage.Attempt) bool { return mayDraw(&a) })
	}
	w.book.Add(event, tag)
	return true
}

// Ratios adds up each tag's spends at the fitted rates. A sum is NaN if one of them has no price or no rate.
func (w *Weeks) Ratios() map[int]float64 {
	rates := map[Account]*Rates{}
	for _, window := range w.book.Windows() {
		if window.IsWeek() {
			rates[window.Account] = window.Fit()
		}
	}
	ratios := map[int]float64{}
	for account, pages := range w.book.accounts {
		for _, spend := range pages.spends {
			if rates[account] == nil || spend.Unpriced {
				ratios[spend.Tag] = math.NaN()
			} else {
				ratios[spend.Tag] += rates[account].Of(spend.Model, spend.USD)
			}
		}
	}
	return ratios
}
