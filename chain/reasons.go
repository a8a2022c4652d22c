package chain

import (
	"slices"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// outcomeOf maps a failure to the outcome, and the reason that an event gives.
func outcomeOf(failure *provider.Failure) (usage.Outcome, string) {
	switch {
	case failure == nil:
		return usage.Completed, ""
	case failure.Reason == provider.Canceled:
		return usage.Canceled, ""
	case endsRun(failure.Reason) && failure.Reason != provider.Refusal:
		return usage.Stopped, string(failure.Reason)
	}
	return usage.Failed, string(failure.Reason)
}

func endsRun(reason provider.Reason) bool {
	return slices.Contains([]provider.Reason{provider.Refusal, provider.MaxTurns, provider.Budget, provider.Deadline, provider.Canceled}, reason)
}

// outOfQuota says whether the hop waits for a subscription's limit to lift.
func (s setback) outOfQuota() bool {
	return s.Reason == provider.Quota || s.Reason == provider.Cooldown
}

// passes says whether the hop is only out for now.
func (s setback) passes() bool {
	return s.outOfQuota() || slices.Contains([]provider.Reason{provider.DailyBudget, provider.RateLimit, provider.Overloaded, provider.Network}, s.Reason)
}

// earliestReset is when the first hop is known to come back, or zero.
func earliestReset(setbacks []setback) time.Time {
	var earliest time.Time
	for _, s := range setbacks {
		if s.passes() && !s.ResetAt.IsZero() && (earliest.IsZero() || s.ResetAt.Before(earliest)) {
			earliest = s.ResetAt.UTC()
		}
	}
	return earliest
}

// wakeAt is when a waiting run tries again. A hop with no known reset is
// retried with backoff, and no reset, however near, makes the run spin.
func wakeAt(setbacks []setback, pass int, now time.Time) time.Time {
	backoff := func(first time.Duration) time.Time { return now.Add(min(first<<min(pass, 16), defaultCooldown)) }
	wake := earliestReset(setbacks)
	if slices.ContainsFunc(setbacks, func(s setback) bool { return s.passes() && s.ResetAt.IsZero() }) {
		if retry := backoff(15 * time.Second); wake.IsZero() || retry.Before(wake) {
			wake = retry
		}
	}
	if soonest := backoff(250 * time.Millisecond); wake.Before(soonest) {
		wake = soonest
	}
	return wake.UTC()
}
