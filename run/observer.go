package run

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
)

const (
	// maxExcerpt bounds the agent's words in a live event, and is more than a
	// chain.ToolLog keeps of a tool's input.
	maxExcerpt = 300
	// progressBurst is how many CLI_PROGRESS a second may have.
	progressBurst = 20
	// rememberedCalls is no fewer than a chain.ToolLog keeps.
	rememberedCalls = 64
)

// observer takes one attempt's news to the journal and the live events. A
// provider's goroutines reach no more of the run than these fields.
type observer struct {
	launch        chain.Launch
	journal       *journal.Run
	journalsTools bool // only a task's next run needs them
	events        *emitter
	faults        *faults
	secrets       *redact.Redactor
	log           *zap.Logger
	onTool        func()
	onNewSession  func(id string)
	onReadings    func([]provider.QuotaWindow)

	syncing sync.WaitGroup // the journal; only the first sync holds the provider up

	mu       sync.Mutex
	synced   bool
	session  string
	turns    int
	calls    int                                // of tools
	latest   [rememberedCalls]provider.ToolCall // a ring, not yet masked
	readings []provider.QuotaWindow
	second   time.Time // of the latest progress
	inBurst  int
}

func (o *observer) Alive(busy bool) { o.launch.Alive(busy) }

func (o *observer) Notice(message string) {
	o.log.Info(o.secrets.Text(message), zap.String("hop", o.launch.Hop.Name))
}

func (o *observer) Checkpoint(session string, data json.RawMessage) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(data) > 0 && !json.Valid(data) {
		o.faults.warn("checkpoint", o.launch.Hop.Name+": its provider's checkpoint is not JSON, so a kill would lose its usage")
		data = nil
	}
	o.faults.write(o.journal.Add(journal.Entry{Checkpoint: &journal.Checkpoint{Session: session, Data: data}}))
	// The first comes before the CLI starts; the second may be what names the session.
	if !o.synced || session != o.session {
		o.syncing.Go(func() { o.faults.write(o.journal.Sync()) })
	}
	if !o.synced {
		o.synced = true
		defer o.syncing.Wait()
	}
	if session != "" && session != o.session && session != o.launch.Opening.Resume {
		o.onNewSession(session)
	}
	o.session = session
}

func (o *observer) Progress(turns int, words func() string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.turns = turns
	if !o.mayReport() {
		return
	}
	var text string
	if words != nil {
		text = o.secrets.Excerpt(words(), maxExcerpt)
	}
	o.report(text, "")
}

// Step implements provider.StepObserver.
func (o *observer) Step(step provider.Step) {
	if step.Kind == provider.ToolStep && step.End.IsZero() {
		o.ToolCalled(step.Tool)
	}
}

func (o *observer) ToolCalled(call provider.ToolCall) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.onTool()
	o.latest[o.calls%rememberedCalls] = call
	o.calls++
	if o.journalsTools {
		o.faults.write(o.journal.Add(journal.Entry{Tool: new(o.addTo(&chain.ToolLog{}, call))}))
	}
	if o.mayReport() {
		o.report("", plaintext.ShortLine(o.secrets.Text(call.Name), maxExcerpt))
	}
}

// toolLog masks only now, as most of a long attempt's calls are never kept.
func (o *observer) toolLog() chain.ToolLog {
	log := chain.ToolLog{Total: max(0, o.calls-rememberedCalls)}
	for log.Total < o.calls {
		o.addTo(&log, o.latest[log.Total%rememberedCalls])
	}
	return log
}

func (o *observer) addTo(log *chain.ToolLog, call provider.ToolCall) provider.ToolCall {
	return log.Add(provider.ToolCall{Name: o.secrets.Excerpt(call.Name, maxExcerpt), Input: o.secrets.Excerpt(call.Input, maxExcerpt)})
}

// ToolEnded implements provider.ToolObserver.
func (o *observer) ToolEnded(name string, failed bool, took time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	event := liveEvent(CLIProgress, o.launch.Record)
	event.Turns = o.turns
	event.ToolResult = &ToolResult{Name: o.secrets.Excerpt(name, maxExcerpt), OK: !failed, DurationMs: took.Milliseconds()}
	o.events.emit(event)
}

func (o *observer) Quota(readings []provider.QuotaWindow) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(readings) == 0 || slices.Equal(readings, o.readings) {
		return
	}
	o.readings = slices.Clone(readings)
	o.onReadings(o.readings)
	event := liveEvent(AgentQuotaReported, o.launch.Record)
	event.Windows = o.readings
	o.events.emit(event)
}

// mayReport keeps a flood of output from becoming a flood of events.
func (o *observer) mayReport() bool {
	if now := time.Now(); now.Sub(o.second) >= time.Second {
		o.second, o.inBurst = now, 0
	}
	o.inBurst++
	return o.inBurst <= progressBurst
}

func (o *observer) report(text, tool string) {
	event := liveEvent(CLIProgress, o.launch.Record)
	event.SessionID, event.Turns, event.Text, event.Tool = o.session, o.turns, text, tool
	o.events.emit(event)
}
