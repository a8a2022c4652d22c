package chain

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// quotaMarker is in Outcome.Error exactly when a retryable run has a hop out of
// quota. Callers look for it.
const quotaMarker = "usage_limit_reached"

const heldNote = "no other attempt took over, as tools had run and onPartialWork is stop"

// Outcome is how a walk ended.
type Outcome struct {
	// Event lacks only what names the run: its ids, labels, time and versions.
	Event usage.Event
	Text  string
	// Structured is the reply as a value, if it met a replySchema.
	Structured json.RawMessage
	Error      string
	// Exhausted says that the chain ran out of hops to try.
	Exhausted bool
	// Retryable says that it did, and some hop is only out for now.
	Retryable bool
	RetryAt   time.Time // the earliest known reset, or zero
	Warnings  []string
	// Work is what a later run of the same task continues.
	Work Work
}

func (w *walk) exhausted() bool {
	return w.ending == nil && !w.held && len(w.setbacks) > 0 && !endsRun(w.setbacks[len(w.setbacks)-1].Reason)
}

func (w *walk) retryable() bool {
	return w.exhausted() && slices.ContainsFunc(w.setbacks, setback.isTransient)
}

func (w *walk) conclude(requested Requested) Outcome {
	outcome := Outcome{Event: requested.Event(w.attempts), Error: w.explain(), Exhausted: w.exhausted(), Retryable: w.retryable(), Work: w.job.Work}
	event, cause := &outcome.Event, w.cause()
	event.Outcome, event.Reason = outcomeOf(cause)
	event.SessionID, event.Resumed = w.last.Session, w.last.resumed
	if event.Outcome == usage.Completed || event.Outcome == usage.Stopped {
		outcome.Text, outcome.Structured = w.last.Text, w.last.structured
	}
	if outcome.Retryable {
		outcome.RetryAt = earliestReset(w.setbacks)
	}
	// Such a session would fail the same way in every later run of the task.
	if failure := w.last.Failure; failure != nil && (failure.Reason == provider.ContextOverflow || failure.Reason == provider.Refusal) {
		outcome.Work = outcome.Work.without(w.last.family)
	}
	outcome.Warnings = []string{}
	for _, warning := range w.warnings {
		if !slices.Contains(outcome.Warnings, warning) {
			outcome.Warnings = append(outcome.Warnings, warning)
		}
	}
	return outcome
}

// cause is the run's one failure: what ended it, else that of the last hop that
// ran, else why the first was skipped. It is nil for a completed run.
func (w *walk) cause() *provider.Failure {
	switch {
	case w.ending != nil:
		return w.ending
	case len(w.setbacks) == 0:
		return nil
	case w.last.Failure != nil:
		return w.last.Failure
	}
	return &w.setbacks[0].Failure
}

// explain lists why each hop did not serve.
func (w *walk) explain() string {
	var parts []string
	for _, s := range w.setbacks {
		parts = append(parts, fmt.Sprintf("%s: %s", s.hop.Name, s.Error()))
	}
	if w.ending != nil {
		parts = append(parts, w.ending.Error())
	}
	if w.held {
		parts = append(parts, heldNote)
	}
	text := strings.ReplaceAll(strings.Join(parts, "; "), quotaMarker, "usage limit reached")
	if w.retryable() && slices.ContainsFunc(w.setbacks, setback.outOfQuota) {
		return quotaMarker + ": " + text
	}
	return text
}
