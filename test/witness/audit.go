package main

import (
	"fmt"
	"slices"
	"strings"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// defect is a way for a run to fail the campaign.
type defect string

const (
	falselyExact      defect = "exact, but not what was served"
	exceeding         defect = "more than was served"
	causeless         defect = "inexact with no cause"
	falseReply        defect = "text that is no reply"
	needlesslyInexact defect = "undisturbed, but inexact"
	notCompleted      defect = "undisturbed, but not completed"
	notOneEvent       defect = "not one event"
	runaway           defect = "hung, or made requests without end"
	wrongSteps        defect = "steps that differ from the event or the requests"
	unfinished        defect = "could not be played"
)

var allDefects = []defect{falselyExact, exceeding, causeless, falseReply, needlesslyInexact, notCompleted, notOneEvent, runaway, wrongSteps, unfinished}

// audit returns the run's defects, each with its evidence.
func (r *run) audit() map[defect]string {
	found := map[defect]string{}
	if len(r.events) != 1 {
		// A launcher that a signal ended before any request owes no event.
		if len(r.events) > 1 || len(r.requests) > 0 || !r.signalled {
			found[notOneEvent] = fmt.Sprintf("%d events, and exit code %d", len(r.events), r.process.Code())
		}
		return found
	}
	event := r.events[0]
	if event.Exact && !r.isRight() {
		found[falselyExact] = r.comparison()
	}
	if r.exceeds() {
		found[exceeding] = r.comparison()
	}
	if slices.ContainsFunc(event.Hops, func(hop usage.Attempt) bool { return hop.Inexact && len(hop.InexactCauses) == 0 }) {
		found[causeless] = "an attempt has no inexactCauses"
	}
	if len(r.stepFaults) > 0 {
		found[wrongSteps] = strings.Join(r.stepFaults, "; ")
	}
	// The reply may come twice, when the first one broke off or a sub-agent woke the main loop.
	if strings.TrimSpace(strings.ReplaceAll(r.result.Text, replyOf(r.number), "")) != "" {
		found[falseReply] = fmt.Sprintf("%q", r.result.Text)
	}
	if len(r.requests) > maxRequests || r.ended(provider.Timeout) && r.stop.timeout == 0 {
		found[runaway] = fmt.Sprintf("%d requests in %d ms", len(r.requests), event.DurationMs)
	}
	if r.isUndisturbed() && event.Outcome != usage.Completed {
		found[notCompleted] = r.result.Error
	}
	// The older Claude Code does not say how long a side call's cache writes last.
	if r.isUndisturbed() && !event.Exact && r.session.cli != harness.ClaudeFleet {
		found[needlesslyInexact] = fmt.Sprint(r.causes())
	}
	return found
}

func (r *run) ended(reason provider.Reason) bool {
	return len(r.events) > 0 && r.events[0].Reason == string(reason)
}

func (r *run) wasStopped() bool { return r.signalled || r.ranOutOfTime() }

// ranOutOfTime is also true of a run that completed because its reply came as the CLI was being stopped.
func (r *run) ranOutOfTime() bool {
	if r.stop.timeout == 0 || len(r.events) == 0 {
		return false
	}
	return r.ended(provider.Timeout) || r.events[0].DurationMs >= r.stop.timeout.Milliseconds()
}

// isLeftAlone says that the run met no stop and no flawed response. Responses may have been slow.
func (r *run) isLeftAlone() bool {
	flawed := slices.ContainsFunc(r.steps, func(step standin.Step) bool { return flawOf(step) != "" })
	// A run that was stopped as it began may name a session that its CLI never saved.
	lostSession := r.ended(provider.SessionLost) && r.previous != nil && !r.previous.isLeftAlone()
	return !flawed && !r.wasStopped() && !r.abandons && !lostSession
}

func (r *run) metLimit() bool { return r.ended(provider.MaxTurns) || r.ended(provider.Budget) }

func (r *run) isUndisturbed() bool { return r.isLeftAlone() && !r.metLimit() }

func (r *run) causes() (causes []usage.InexactCause) {
	for _, hop := range r.events[0].Hops {
		causes = append(causes, hop.InexactCauses...)
	}
	return causes
}

// isRight says whether the event has every kind of token of every model, and their list price.
func (r *run) isRight() bool {
	counted, served := harness.Counted(r.events[0]), standin.Tally(r.requests)
	for _, side := range []map[string]pricing.Tokens{counted, served} {
		for model := range side {
			if counted[model] != served[model] {
				return false
			}
		}
	}
	return r.overcharge() == 0
}

// exceeds takes the two lifetimes of a cache write as one kind; the cost tells if that matters.
func (r *run) exceeds() bool {
	counted, served := harness.Counted(r.events[0]), standin.Tally(r.requests)
	// Neither CLI names the model of every rerouted response, and the event then says that it does not know the rates.
	unattributable := r.sessionWasRerouted() && slices.Contains(r.causes(), usage.UnknownRateTier)
	if unattributable {
		counted, served = overAllModels(counted), overAllModels(served)
	}
	for model, got := range counted {
		limit := served[model]
		if got.Input > limit.Input || got.Output > limit.Output || got.CacheRead > limit.CacheRead ||
			got.CacheWriteShort+got.CacheWriteLong > limit.CacheWriteShort+limit.CacheWriteLong {
			return true
		}
	}
	return !unattributable && r.overcharge() > 0
}

// sessionWasRerouted counts earlier runs too: usage with no response on record goes to the model that last answered.
func (r *run) sessionWasRerouted() bool {
	rerouted := slices.ContainsFunc(r.requests, func(request standin.Request) bool {
		return request.Answered != "" && pricing.Normalize(request.Answered) != pricing.Normalize(request.Model)
	})
	return rerouted || r.previous != nil && r.previous.sessionWasRerouted()
}

func overAllModels(byModel map[string]pricing.Tokens) map[string]pricing.Tokens {
	var sum pricing.Tokens
	for _, tokens := range byModel {
		sum = sum.Add(tokens)
	}
	return map[string]pricing.Tokens{"": sum}
}

// overcharge is the event's cost less the list price, or zero if rounding each request explains it.
func (r *run) overcharge() pricing.USD {
	difference := r.events[0].CostUSD - r.world.ListPrice(r.events[0], r.requests)
	if max(difference, -difference) <= pricing.USD(len(r.requests)) {
		return 0
	}
	return difference
}

func (r *run) comparison() string {
	event := r.events[0]
	return fmt.Sprintf("counted %v for $%s %v, served %v for $%s",
		harness.Counted(event), event.CostUSD.Decimal(), r.causes(), standin.Tally(r.requests), r.world.ListPrice(event, r.requests).Decimal())
}
