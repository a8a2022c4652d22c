package claude

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/usage"
)

// ending is what a live attempt knows of its end, beyond the CLI's files.
type ending struct {
	failure *provider.Failure
	// prompted says that the CLI may have taken the prompt.
	prompted bool
	// atRest says that the main loop had ended its turn, or that a hook held it back.
	atRest bool
	// totals are those of a result that followed the last response, if there was one.
	totals totals
}

// finish returns the attempt's result, once the CLI has exited and the account is refreshed.
func (a *account) finish(end ending, warned warnings.List) provider.Result {
	if a.streamed && a.main.call != 0 {
		a.log.Doubt(usage.StoppedInCall)
		a.log.SetUnfinished(a.main.call)
		a.log.Reject(a.main.release(), time.Time{})
	}
	a.main.end(a.main.last.at)
	agentsCompleted := a.closeAgents()

	rest := a.remainder(end.totals)
	if a.debug.present && a.debug.sent[mainLoop] >= a.main.responses {
		a.checkRequests(end.atRest, agentsCompleted)
	} else {
		a.checkWithoutDebugLog(end.atRest, rest)
	}
	if rest.known {
		a.book(rest, end)
	} else if end.prompted || a.main.responses > 0 {
		a.log.Doubt(usage.RecordsMissing)
	}

	if a.main.words.dropped && end.failure == nil {
		warned.Addf("the reply had more than %d parts, and the rest were dropped", maxOpen)
	}
	if a.main.words.broken && end.failure == nil {
		warned.Add("the last response broke off, so the reply may be incomplete")
	}
	// The CLI does not retry an overload that the API marks so. It also gives up on a
	// 429 that asks for a long wait, but does not say how long, so that one stands.
	if end.failure != nil && end.failure.Reason == provider.Overloaded {
		end.failure.Unretried = a.debug.firstTry
	}
	// At a terminal it leaves a response that broke off to the person.
	if end.failure != nil && !a.streamed && strings.Contains(end.failure.Message, "The response above may be incomplete") {
		end.failure.Unretried = end.failure.Reason == provider.Network || end.failure.Reason == provider.Overloaded
	}
	result := a.log.Finish(end.failure, warned)
	result.Model = cmp.Or(result.Model, a.rowName(""))
	result.CLIVersion, result.Billing, result.Effort = a.files.version, a.Billing, a.Effort
	if a.files.prompted {
		result.Session = a.Session
	}
	return result
}

// remainder is what the CLI's totals have beyond the responses. The transcript's
// are usually the later, but a CLI that is stopped can still end its turn after it has written them.
func (a *account) remainder(ofResult totals) remainder {
	sums := a.files.totals.since(a.Baseline)
	if sums == nil || len(ofResult.since(sums)) > 0 {
		sums = ofResult
	}
	guessed := a.main.responses == 0 && a.AnsweredAs != ""
	if guessed {
		a.explained.add(a.Model, usage.Call{Model: a.AnsweredAs})
	}
	rest := a.explained.remainder(sums, a.rowName)
	rest.unsureRate = rest.unsureRate || guessed && len(rest.calls) > 0
	return rest
}

// closeAgents says whether each sub-agent had run to its end.
func (a *account) closeAgents() (completed bool) {
	completed = !a.debug.agentPending && !a.debug.agentCut
	for _, agent := range a.agents {
		if end, ended := agent.ended(); ended {
			agent.close(end.at, !end.completed)
		}
		completed = completed && !agent.open && !agent.failed
		a.log.SetUnfinished(agent.step)
		agent.close(time.Time{}, true)
	}
	return completed
}

// checkRequests holds the requests that the debug log lists against the responses that are on record.
func (a *account) checkRequests(atRest, agentsCompleted bool) {
	d := &a.debug
	a.log.Rested() // any request that it began is in the debug log
	agentResponses := 0
	for _, agent := range a.agents {
		agentResponses += agent.whole
	}
	sideCalls := d.sent[compaction] + d.sent[sideCall]
	mainCalling := !atRest && (d.sent[mainLoop] > a.main.whole || d.sidePending)
	agentCalling := !agentsCompleted && (d.sent[subagent] > agentResponses || sideCalls > 0)
	if mainCalling || agentCalling {
		a.log.Doubt(usage.StoppedInCall)
	} else if d.waiting > 0 || d.aborted || d.undecidedHooks > 0 {
		a.log.Doubt(usage.BrokenResponse)
	}
	if len(d.jobs) > 0 {
		a.log.Doubt(usage.UnrecordedCalls)
	}
}

// checkWithoutDebugLog can vouch only for the main loop: nothing else shows how other calls ended.
func (a *account) checkWithoutDebugLog(atRest bool, rest remainder) {
	if len(a.agents) > 0 || a.hasSideSteps || a.files.retried || rest.sum.Prompt() > 0 && !a.streamed {
		a.log.Doubt(usage.RecordsMissing)
	}
	switch {
	case atRest:
		a.log.Rested()
	case !a.streamed && !a.files.diedInTool:
		a.main.closeTools(time.Time{}) // a result may be unwritten
	}
}

// book adds what the CLI's totals have beyond the responses.
func (a *account) book(rest remainder, end ending) {
	for _, call := range rest.calls {
		call.Summed = call.Tokens.Prompt() > 0 && (a.files.compactions != 1 || a.debug.sent[sideCall] > 0)
		a.log.Unattributed(call, time.Time{})
	}
	a.log.Totaled()
	switch {
	case a.totalsMayBeEarly(end) && (rest.sum.Total() > 0 || a.forked.Total() > 0):
		a.log.Doubt(usage.StoppedInCall)
	case len(a.log.Causes()) > 0: // they explain whatever the totals lack
	case rest.short:
		a.log.Doubt(usage.RecordsMissing)
	case a.onlyInTotals() > 0 && rest.sum.Prompt() <= a.forked.Prompt():
		a.log.Doubt(usage.NoUsage)
	}
	// After a stop, the totals may hold an agent's own response, and those are rerouted one by one.
	mayBeMisbooked := rest.rerouted && slices.Contains(a.log.Causes(), usage.StoppedInCall)
	if rest.unsureRate || mayBeMisbooked || a.shortLong && rest.sum.Output > 0 {
		a.log.Doubt(usage.UnknownRateTier)
	}
}

// totalsMayBeEarly says that a response may have ended after the CLI took its totals, which it does
// as it begins to exit. They then lack that response, which would hide as much of a side call.
func (a *account) totalsMayBeEarly(end ending) bool {
	afterExit := func(at time.Time) bool { return !a.debug.exitAt.IsZero() && at.After(a.debug.exitAt) }
	hasLastResponse := end.atRest && end.totals != nil
	return afterExit(a.debug.lastEnd) || !hasLastResponse && afterExit(a.lastEnd) || a.files.respondedSince
}

// onlyInTotals counts the responses that have no other record: those of side
// calls, and empty ones, which a transcript leaves out.
func (a *account) onlyInTotals() int {
	count := a.debug.begun - a.debug.sent[compaction] - a.debug.sent[background] - a.main.responses
	for _, agent := range a.agents {
		count -= agent.responses
	}
	return count
}
