package steps

import (
	"slices"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Limit says why a loop may make no further model call, or returns nil.
// maxTurns binds only the main loop, and the budget all of them.
func (l *Log) Limit(loop ID) *provider.Failure {
	l.mu.Lock()
	defer l.mu.Unlock()
	if limit := l.request.Settings.MaxTurns; limit > 0 && loop == Main && l.turns >= limit {
		return provider.Failf(provider.MaxTurns, "stopped at maxTurns, after %d model calls", limit)
	}
	overBudget := l.request.OverBudget
	if overBudget == nil {
		return nil
	}
	known := append(l.totals(), l.spent.expected...)
	switch {
	case overBudget(known):
		return provider.Failf(provider.Budget, "stopped at the run's budget (maxBudgetUsd)")
	case len(l.spent.uncounted) > 0 && overBudget(slices.Concat(known, l.spent.uncounted)):
		return provider.Failf(provider.Budget, "stopped at the run's budget (maxBudgetUsd), which calls that came with no token counts may have used up")
	}
	return nil
}

// Expect shows the budget some usage that only the CLI's totals will book, as
// its counts are known too roughly for an event.
func (l *Log) Expect(call usage.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if isPlausible(call) {
		l.spent.expected = addTo(l.spent.expected, call)
	}
}

// NearLimit says whether so many more turns could reach a limit. For the budget
// it allows for as much again as has been spent, and one call of the largest size.
func (l *Log) NearLimit(turns int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	settings := l.request.Settings
	switch {
	case settings.MaxTurns > 0 && l.turns+turns >= settings.MaxTurns:
		return true
	case l.request.OverBudget == nil:
		return false
	case l.turns < turns: // too few to tell what a turn costs
		return true
	}
	spent := slices.Concat(l.totals(), l.spent.expected, l.spent.uncounted)
	largest := usage.Call{Model: settings.Model, Tokens: pricing.Tokens{Input: uncountedPrompt}}
	return l.request.OverBudget(append(slices.Concat(spent, spent), largest))
}

// Alive reports a sign of life. While a tool, a sub-agent or a compaction is
// open, the silence that follows is not idleness.
func (l *Log) Alive() {
	l.mu.Lock()
	busy := l.working > 0 || l.waiting
	l.mu.Unlock()
	l.request.Observer.Alive(busy)
}

// SetWaiting says whether the attempt is in a wait that has a time limit of its
// own, such as for a CLI to exit, and so is not idle. It takes effect at the next Alive.
func (l *Log) SetWaiting(waiting bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = waiting
}
