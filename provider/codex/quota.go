package codex

import (
	"slices"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// quota is what the rollouts show of the plan's limits, and of who paid.
type quota struct {
	limits rateLimits // the latest that had a window
	// unreported holds each record's windows, as a record has only one limit and a poll may find many records.
	unreported [][]provider.QuotaWindow

	// Of the limits that came with a served response:
	sawPlan, sawOther, overage bool
}

func (q *quota) noteReading(limits rateLimits, at time.Time) {
	readings := limits.windows()
	for i := range readings {
		readings[i].ReadAt = at
	}
	if len(readings) > 0 {
		q.unreported = append(q.unreported, readings)
	}
}

// report gives the new readings in the order of their times, whichever threads they are from.
func (q *quota) report(observer provider.Observer) {
	slices.SortStableFunc(q.unreported, func(a, b []provider.QuotaWindow) int { return a[0].ReadAt.Compare(b[0].ReadAt) })
	for _, readings := range q.unreported {
		observer.Quota(readings)
	}
	q.unreported = nil
}

func (q *quota) noteServed(limits rateLimits) {
	full, _ := limits.exhausted()
	q.overage = q.overage || full && (limits.Credits.Available || limits.Credits.Unlimited)
	if limits.isPlans() {
		q.sawPlan = true
	} else {
		q.sawOther = true
	}
}

// billing says who paid for what was served to a ChatGPT login. A rollout keeps
// one limit for each response, and only the plan's own shows that no credits were spent.
func (q *quota) billing() usage.Billing {
	switch {
	case q.overage:
		return usage.Metered
	case q.sawPlan && !q.sawOther:
		return usage.Subscription
	}
	return usage.UnknownBilling
}
