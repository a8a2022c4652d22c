// Package steps is the one account of an attempt. A provider tells a Log what
// its CLI or API has shown, as steps that open and close. The Log tells the
// observer, and judges from them the limits, idleness, the reply and exactness.
//
// A Log assumes the worst: once the prompt is given, a request counts as under
// way unless there is evidence that none can be.
package steps

import (
	"cmp"
	"slices"
	"strconv"
	"sync"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/defaults"
	"rig.internal/launcher/usage"
)

const (
	maxOpen   = 4096 // steps that are remembered as open
	maxModels = 8    // that a warning can name
)

// ID names a step. It is the Log's own, so that no id that a gateway repeats or
// leaves out can confuse it.
type ID int

// Main is the parent of the main loop's steps.
const Main ID = 0

func (id ID) String() string {
	if id == Main {
		return ""
	}
	return strconv.Itoa(int(id))
}

// Log is safe for concurrent use. Its methods ignore an ID that is not open.
type Log struct {
	request provider.Request

	mu     sync.Mutex
	lastID ID
	open   map[ID]*openStep
	// withheld has the steps that have closed, and that the observer has yet to hear of.
	withheld map[ID]*openStep
	// working counts the open steps during which silence is not idleness.
	working int
	waiting bool

	spent     spending
	turns     int
	model     string   // that last answered the main loop
	models    []string // all that have
	toolCalls int
	reply     *Reply // nil once the main loop has gone on

	mayBeCalling bool // the main loop, that is, unless one of its tools is open
	// untotaled says that a step has closed whose usage only the CLI's totals can show.
	untotaled bool
	// outputless says that a turn was counted with no output, which only an empty answer can have.
	outputless bool
	causes     []usage.InexactCause
	nestedCLI  string
}

type openStep struct {
	provider.Step
	parent ID
	// callsModel says that the step can spend tokens by itself.
	callsModel bool
	holdsAgent bool
	calledTool bool // a sub-agent's latest call did, so its words are no answer
	withheld   bool
	tentative  bool
}

// New returns the Log of an attempt. To recover one, pass an empty request.
func New(request provider.Request) *Log {
	return &Log{request: defaults.Fill(request), open: map[ID]*openStep{}, withheld: map[ID]*openStep{}}
}

// Prompted says that the main loop has been given something to answer: the
// prompt, or later a reason to go on after its reply.
func (l *Log) Prompted() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mayBeCalling = true
}

// Rested gives evidence that the main loop can have begun no request since its
// last step: a hook held it back, its last request was refused for good, or
// the provider itself makes the requests.
func (l *Log) Rested() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.mayBeCalling = false
}

// Open opens a model call, a sub-agent or a compaction. A zero time is now.
func (l *Log) Open(kind provider.StepKind, parent ID, at time.Time) ID {
	return l.add(&openStep{Step: provider.Step{Kind: kind, Start: at}, parent: parent, callsModel: kind != provider.AgentStep})
}

// OpenAgent opens a sub-agent, given its type and its task.
func (l *Log) OpenAgent(task provider.ToolCall, parent ID, at time.Time) ID {
	return l.add(&openStep{Step: provider.Step{Kind: provider.AgentStep, Start: at, Tool: bounded(task)}, parent: parent})
}

// OpenTentative opens a compaction that may not take place. The observer hears of it only as it closes, and never after Retract.
func (l *Log) OpenTentative(parent ID, at time.Time) ID {
	return l.add(&openStep{Step: provider.Step{Kind: provider.CompactionStep, Start: at}, parent: parent, callsModel: true, tentative: true})
}

// Tool is a tool call, and what the provider knows of that tool.
type Tool struct {
	provider.ToolCall
	// Shell says that Input is a command line.
	Shell bool
	// CallsModel says that the tool makes model calls that are no steps of their own, as a web search may.
	CallsModel bool
	// HoldsAgent says that a sub-agent that called it is known to make no request until it has closed.
	HoldsAgent bool
}

// OpenTool opens a tool call. A zero time is now.
func (l *Log) OpenTool(tool Tool, parent ID, at time.Time) ID {
	if tool.Shell {
		l.RanCommand(tool.Input)
	}
	step := provider.Step{Kind: provider.ToolStep, Start: at, Tool: bounded(tool.ToolCall)}
	return l.add(&openStep{Step: step, parent: parent, callsModel: tool.CallsModel, holdsAgent: tool.HoldsAgent})
}

func (l *Log) add(step *openStep) ID {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastID++
	step.ID, step.Parent, step.Start = l.lastID.String(), step.parent.String(), orNow(step.Start)
	if step.Kind == provider.ToolStep {
		l.toolCalls++
	}
	if step.parent == Main && step.Kind != provider.AgentStep {
		l.mayBeCalling = true
	}
	if step.parent == Main && step.Kind == provider.ToolStep {
		l.reply = nil
	}
	if len(l.open) < maxOpen {
		l.open[l.lastID] = step
		l.working += step.weight()
	} else {
		l.doubt(usage.RecordsMissing)
	}
	l.reportOpened(step)
	return l.lastID
}

func (s *openStep) weight() int {
	if s.Kind == provider.CallStep {
		return 0
	}
	return 1
}

// Count gives an open step's usage so far, in place of any that it had. The
// budget sees it at once. Counts that are impossible are taken as none.
func (l *Log) Count(id ID, call usage.Call) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if step := l.open[id]; step != nil {
		if !isPlausible(call) {
			call = usage.Call{Model: call.Model}
		}
		step.Usage = call
	}
}

// Close closes a step that has run to its end. A call must have been counted
// by now. Any other step that calls a model must be too, or else be in the
// totals that Totaled later vouches for. A zero time is now.
func (l *Log) Close(id ID, at time.Time, failed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	step := l.close(id, at, failed)
	if step == nil {
		return
	}
	counted := step.Usage.Tokens.Prompt() > 0 // an answer can be empty, but no request is
	switch {
	case step.Kind == provider.CallStep && !counted:
		l.doubt(usage.NoUsage)
		l.spent.addUncounted(cmp.Or(step.Usage.Model, l.request.Settings.Model))
	case step.callsModel && !counted:
		l.untotaled = true
	}
	if step.Kind == provider.CallStep && step.parent == Main {
		l.addTurn(step.Usage)
	}
}

func (l *Log) addTurn(used usage.Call) {
	l.turns++
	l.outputless = l.outputless || used.Tokens.Output == 0
	l.model = cmp.Or(used.Model, l.model)
	if l.model != "" && !slices.Contains(l.models, l.model) && len(l.models) < maxModels {
		l.models = append(l.models, l.model)
	}
}

// Break closes a call or a compaction whose response broke off. What was
// counted of it stays, but it is no turn.
func (l *Log) Break(id ID, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.close(id, at, true) != nil {
		l.doubt(usage.BrokenResponse)
	}
}

// Reject closes a step that is known to have spent nothing more: the API
// answered with an error, or could not be reached.
func (l *Log) Reject(id ID, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.close(id, at, true)
}

// Retract drops a tentative step that did not take place.
func (l *Log) Retract(id ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if step := l.open[id]; step != nil {
		delete(l.open, id)
		l.working -= step.weight()
	}
}

func (l *Log) close(id ID, at time.Time, failed bool) *openStep {
	step := l.open[id]
	if step == nil {
		return nil
	}
	delete(l.open, id)
	l.working -= step.weight()
	step.End, step.Failed = orNow(at), failed && !step.Unfinished
	if step.End.Before(step.Start) { // one may be by the CLI's clock, and the other by the launcher's
		step.End = step.Start
	}
	l.spent.add(step.Usage, l.request.Prices)
	if step.withheld {
		l.withheld[id] = step
	} else {
		l.reportClosed(step)
	}
	return step
}

// Unattributed books usage that the CLI's totals show and no step explains.
func (l *Log) Unattributed(call usage.Call, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if call.Summed && l.request.Prices.IsLong(call.Model, call.Tokens, time.Now()) {
		l.doubt(usage.UnknownRateTier) // the sum could hide a request at the dearer tier
	}
	l.lastID++
	l.spent.add(call, l.request.Prices)
	l.report(provider.Step{ID: l.lastID.String(), Kind: provider.UnattributedStep, Start: orNow(at), End: orNow(at), Usage: call})
}

// Totaled vouches that the CLI's own totals cover every step closed so far, and
// that what they add has been booked.
func (l *Log) Totaled() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.untotaled = false
}

// Turns counts the main loop's model calls that have closed whole.
func (l *Log) Turns() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.turns
}

func orNow(at time.Time) time.Time {
	if at.IsZero() {
		return time.Now()
	}
	return at
}
