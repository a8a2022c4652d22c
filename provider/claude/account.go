package claude

import (
	"cmp"
	"slices"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/steps"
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
	compaction lastCompaction

	explained explained
	forked    pricing.Tokens // what compactions and background jobs used, by the debug log
	// hasSideSteps says that a tool or a compaction may have called a model.
	hasSideSteps bool
	// shortLong says that a response at the long-context tier was recorded before its output was counted.
	shortLong bool
	// lastEnd is when a response was last seen to end.
	lastEnd time.Time
	// stopping says that the CLI has been told to stop.
	stopping func() bool
	// effortCapped says that settings may lower the effort, so that only the transcript can name it.
	effortCapped bool
	// onDenied, if set, hears of each tool that the CLI denied without asking. The stream lists those itself.
	onDenied func(provider.ToolCall)
}

// openAccount takes a request that has its defaults.
func openAccount(from checkpoint, request provider.Request) *account {
	a := &account{
		checkpoint: from, request: request, log: steps.New(request), debug: newDebugLog(from.DebugLog), files: newTranscript(from),
		agents: map[string]*agent{}, spawners: map[string]steps.ID{}, stopping: func() bool { return false },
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
	if parent != steps.Main && isAgentTool(b.Name) && len(a.spawners) < maxAgents {
		a.spawners[b.ID] = parent
	}
}

func (a *account) noteShort(used usage.Call) {
	a.shortLong = a.shortLong || a.request.Prices.IsLong(used.Model, used.Tokens, time.Now())
}

// refresh reads what the CLI has written since the last call.
func (a *account) refresh() {
	a.readDebugLog()
	a.readTranscripts()
	for _, agent := range a.agents {
		// The log tells of its end before its transcript has its last lines.
		if end, ended := agent.ended(); ended && (agent.hasAnswered() || time.Since(end.at) > recordLag) {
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
	if a.debug.usedProfile {
		a.bill(usage.Metered)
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
