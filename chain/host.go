package chain

import (
	"context"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Host does for a walk everything that has an effect. The walk calls it from
// one goroutine.
type Host interface {
	// Check asks a hop's provider whether it could work here.
	Check(context.Context, Hop) provider.Readiness
	// Attempt runs a hop, and returns once its processes are gone.
	Attempt(context.Context, Launch) (provider.Result, ToolLog)
	// Ended hears of each attempt and skip, with its failure if it had one.
	Ended(usage.Attempt, *provider.Failure, Work)
	// Waiting hears that every hop is out, and the run sleeps until then.
	Waiting(until time.Time)

	Cooldowns() Cooldowns
	// UpdateCooldowns replaces them, with no other run's update in between.
	UpdateCooldowns(func(Cooldowns) Cooldowns)
	// SpentToday is what a hop's ended runs have cost in this UTC day.
	SpentToday(hop string) pricing.USD
}

// Screener is a Host that can judge a hop without waiting for anything. A walk
// looks ahead at its fallbacks with Screen, and only otherwise with Check.
type Screener interface {
	Screen(context.Context, Hop) provider.Readiness
}

// Launch is an attempt that is about to start.
type Launch struct {
	Hop       Hop
	Opening   Opening
	Readiness provider.Readiness
	// Record is the attempt's record as far as it is known; see Settle.
	Record usage.Attempt
	// Thread is what the attempt adds to the Work, but for its Session.
	Thread Thread
	// OverBudget and Alive are for provider.Request and its Observer.
	OverBudget func([]usage.Call) bool
	Alive      func(busy bool)
}
