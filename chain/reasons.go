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
	return s.Reason == provider.Quota || s.Reason == provider.Cooldown || s.Reason == provider.Reserved
}

// isTransient says whether the hop is only out for now.
func (s setback) isTransient() bool {
	return s.outOfQuota() || slices.Contains([]provider.Reason{provider.DailyBudget, provider.RateLimit, provider.Overloaded, provider.Network}, s.Reason)
}

// earliestReset is when the first hop is known to come back, or zero.
func earliestReset(setbacks []setback) time.Time {
	var earliest time.Time
	for _, s := range setbacks {
		if s.isTransient() && !s.ResetAt.IsZero() && (earliest.IsZero() || s.ResetAt.Before(earliest)) {
			earliest = s.ResetAt.UTC()
		}
	}
	return earliest
}
