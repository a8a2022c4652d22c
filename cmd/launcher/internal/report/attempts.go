package report

import (
	"slices"

	"rig.internal/launcher/usage"
)

func wasSkipped(attempt usage.Attempt) bool { return attempt.Outcome == usage.Skipped }

func attemptsThatRan(event *usage.Event) []usage.Attempt {
	return slices.DeleteFunc(slices.Clone(event.Hops), wasSkipped)
}

// lastAttempt is the last that ran, whose model and provider the event has. It is empty if none did.
func lastAttempt(event *usage.Event) usage.Attempt {
	for _, attempt := range slices.Backward(event.Hops) {
		if !wasSkipped(attempt) {
			return attempt
		}
	}
	return usage.Attempt{}
}

// withAttempts is a run as if it had made only some of its attempts.
func withAttempts(event *usage.Event, attempts ...usage.Attempt) *usage.Event {
	part := *event
	part.Hops, part.DurationMs = attempts, 0
	part.Sum()
	for _, attempt := range attempts {
		part.DurationMs += attempt.DurationMs
	}
	if last := lastAttempt(&part); last.Name != "" { // an export may have kept only the event's top level
		part.Hop, part.Provider, part.Model, part.Effort = last.Name, last.Provider, last.Model, last.Effort
		part.LongContext, part.Billing = last.LongContext, last.Billing
	}
	return &part
}

func hasAttemptKey(keys []key) bool {
	return slices.ContainsFunc(keys, func(k key) bool { return k.byAttempt })
}

// partsOf splits a run by the keys that are each attempt's own. It is nil if the attempts agree in them.
func partsOf(event *usage.Event, keys []key) (parts []*usage.Event) {
	if len(event.Hops) < 2 || !hasAttemptKey(keys) {
		return nil
	}
	var order []string
	alike := map[string][]usage.Attempt{}
	for _, attempt := range attemptsThatRan(event) {
		var id []byte
		for _, k := range keys {
			if k.byAttempt {
				id = appendID(id, k.of(&usage.Event{Hops: []usage.Attempt{attempt}}))
			}
		}
		if alike[string(id)] == nil {
			order = append(order, string(id))
		}
		alike[string(id)] = append(alike[string(id)], attempt)
	}
	if len(order) < 2 {
		return nil
	}
	for _, id := range order {
		parts = append(parts, withAttempts(event, alike[id]...))
	}
	return parts
}
