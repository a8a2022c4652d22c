package claude

import (
	"cmp"
	"slices"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/usage"
)

// account feeds an attempt's steps.Log from the CLI's files, for a live attempt
// and a dead one alike. In print mode the stream, which is sooner and fuller,
// gives the main loop instead. It is not safe for concurrent use.
type account struct {
	checkpoint
	request provider.Request
	log     *steps.Log
	debug   debugLog
	files   transcript

	main        *loop
	streamed    bool // the stream gives the main loop
	agents      map[string]*agent
	agentsEnded int
	// spawners has the loop that made each call for a sub-agent, by the call's id.
	spawners   map[string]steps.ID
	compacting steps.ID

	explained explained
	forked    pricing.Tokens // what compactions and background jobs used, by the debug log
	// hasSideSteps says that a tool or a compaction may have called a model.
	hasSideSteps bool
	// shortLong says that a response at the long-context tier was recorded before its output was counted.
	shortLong bool
	// lastEnd is when a response was last seen to end.
	lastEnd time.Time
}

// openAccount takes a request that has its defaults.
func openAccount(from checkpoint, request provider.Request) *account {
	a := &account{
		checkpoint: from, request: request, log: steps.New(request), debug: newDebugLog(from.DebugLog), files: newTranscript(from),
		agents: map[string]*agent{}, spawners: map[string]steps.ID{},
	}
	a.main = newLoop(a, steps.Main)
	a.log.Doubt(from.Causes...)
	return a
}

// doubt notes a cause, and checkpoints it: the evidence may not outlive the launcher.
func (a *account) doubt(cause usage.InexactCause) {
	if !slices.Contains(a.Causes, cause) {
		a.log.Doubt(cause)
		a.Causes = append(a.Causes, cause)
		_ = a.report(a.request.Observer) // it was encoded before
	}
}

// bill notes, and checkpoints, evidence of who pays. Once anything is metered, the attempt is.
func (a *account) bill(billing usage.Billing) {
	if a.Billing != billing && a.Billing != usage.Metered {
		a.Billing = billing
		_ = a.report(a.request.Observer)
	}
}

// rowName is the name under which a model's usage is booked: the hop's own for the hop's model.
func (a *account) rowName(model string) string {
	if model == "" || model == a.Model || pricing.Normalize(model) == pricing.Normalize(a.Model) {
		return usage.ModelID(a.Model)
	}
	return usage.ModelID(model)
}

func (a *account) noteTool(b *block, tool steps.Tool, parent steps.ID) {
	a.hasSideSteps = a.hasSideSteps || tool.CallsModel
	if parent != steps.Main && (b.Name == "Agent" || b.Name == "Task") && len(a.spawners) < maxAgents {
		a.spawners[b.ID] = parent
	}
}

func (a *account) noteShort(used usage.Call) {
	a.shortLong = a.shortLong || a.request.Prices.IsLong(used.Model, used.Tokens, time.Now())
}

// setCompacting opens or closes the main loop's compaction.
func (a *account) setCompacting(on bool) {
	switch {
	case on && a.compacting == 0:
		a.compacting, a.hasSideSteps = a.log.Open(provider.CompactionStep, steps.Main, time.Time{}), true
	case !on && a.compacting != 0:
		a.log.Close(a.compacting, time.Time{}, false)
		a.compacting = 0
	}
}

// refresh reads what the CLI has written since the last call.
func (a *account) refresh() {
	a.readDebugLog()
	a.readTranscripts()
	for _, agent := range a.agents {
		if end, ended := a.debug.agentEnds[agent.id]; ended && !end.at.Before(agent.lastAt) {
			agent.close(end.at, !end.completed)
		}
	}
}

// progress grows with each message that is read, and each sub-agent that ends.
func (a *account) progress() int { return a.files.messages + a.agentsEnded }

func (a *account) readDebugLog() {
	a.debug.refresh()
	if a.debug.broken {
		a.doubt(usage.BrokenResponse)
	}
	if a.debug.sent[untotaled] > 0 {
		a.doubt(usage.UnrecordedCalls)
	}
	for _, used := range a.debug.forks {
		if used.Total() == 0 {
			a.doubt(usage.NoUsage)
		}
		a.forked = a.forked.Add(used)
		a.log.Expect(usage.Call{Model: cmp.Or(a.main.last.model, a.rowName("")), Tokens: used})
	}
	a.debug.forks = nil
}

// ending is what a live attempt knows of its end, beyond the CLI's files.
type ending struct {
	failure *provider.Failure
	// prompted says that the CLI may have taken the prompt.
	prompted bool
	// atRest says that the main loop had ended its turn, or that a hook held it back.
	atRest bool
	// totals stand in for the transcript's, if that has none.
	totals totals
}

// finish returns the attempt's result, once the CLI has exited and the account is refreshed.
func (a *account) finish(end ending, warned warnings.List) provider.Result {
	if a.streamed && a.main.call != 0 {
		a.log.Doubt(usage.StoppedInCall)
		a.log.Reject(a.main.release(), time.Time{})
	}
	a.main.end(a.main.last.at)
	agentsCompleted := a.closeAgents()

	sums := a.files.totals.since(a.Baseline)
	if sums == nil {
		sums = end.totals
	}
	rest := a.explained.remainder(sums, a.rowName)
	if a.debug.present && a.debug.sent[mainLoop] >= a.main.responses {
		a.checkRequests(end.atRest, agentsCompleted, rest)
	} else {
		a.checkWithoutDebugLog(end.atRest, rest)
	}
	if sums != nil {
		a.book(rest, end.atRest)
	} else if end.prompted || a.main.responses > 0 {
		a.log.Doubt(usage.RecordsMissing)
	}

	if a.main.words.dropped && end.failure == nil {
		warned.Addf("the reply had more than %d parts, and the rest were dropped", maxOpen)
	}
	result := a.log.Finish(end.failure, warned)
	result.Model = cmp.Or(result.Model, a.rowName(""))
	result.CLIVersion, result.Billing, result.Effort = a.files.version, a.Billing, a.Effort
	if a.files.prompted {
		result.Session = a.Session
	}
	return result
}

// closeAgents says whether each sub-agent had run to its end.
func (a *account) closeAgents() (completed bool) {
	completed = !a.debug.agentPending
	for _, agent := range a.agents {
		completed = completed && !agent.open && !agent.failed
		agent.close(time.Time{}, true)
	}
	return completed
}

// checkRequests holds the requests that the debug log lists against the responses that are on record.
func (a *account) checkRequests(atRest, agentsCompleted bool, rest remainder) {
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
	} else if d.waiting > 0 || d.aborted {
		a.log.Doubt(usage.BrokenResponse)
	}
	if len(d.jobs) > 0 {
		a.log.Doubt(usage.UnrecordedCalls)
	}
	// The totals are the only record of a side call, so they must have grown by one.
	if d.sent[sideCall] > 0 && rest.sum.Total() <= a.forked.Total() && len(a.log.Causes()) == 0 {
		a.log.Doubt(usage.NoUsage)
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
func (a *account) book(rest remainder, atRest bool) {
	for _, call := range rest.calls {
		call.Summed = call.Tokens.Prompt() > 0 && (a.files.compactions != 1 || a.debug.sent[sideCall] > 0)
		a.log.Unattributed(call, time.Time{})
	}
	a.log.Totaled()
	// The CLI takes its totals as it begins to exit. They lack a response that ends later,
	// which would hide as much of a side call.
	takenAt := a.files.totaledAt
	late := !takenAt.IsZero() && (a.debug.lastEnd.After(takenAt) || !atRest && a.lastEnd.After(takenAt))
	switch {
	case late && (rest.sum.Total() > 0 || a.forked.Total() > 0):
		a.log.Doubt(usage.StoppedInCall)
	case rest.short && len(a.log.Causes()) == 0:
		a.log.Doubt(usage.RecordsMissing)
	case rest.unsureRate, a.shortLong && rest.sum.Output > 0:
		a.log.Doubt(usage.UnknownRateTier)
	}
}
