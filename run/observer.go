package run

import (
	"encoding/json"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/brief"
	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	// maxExcerpt bounds the agent's words in a live event, and is more than a
	// chain.ToolLog keeps of a tool's input.
	maxExcerpt = 300
	// progressBurst is how many CLI_PROGRESS a second may have.
	progressBurst = 20
	// rememberedCalls is no fewer than a chain.ToolLog keeps.
	rememberedCalls = 64
	// maxJournaledNotes is how much of an attempt is journaled at length. After that only failures are.
	maxJournaledNotes = 8 << 20
)

// observer takes one attempt's news to the journal, the record and the live events. A
// provider's goroutines reach no more of the run than these fields.
type observer struct {
	launch        chain.Launch
	journal       *journal.Run
	journalsTools bool // only a task's next run needs them
	keepsNotes    bool // some later attempt may be given a brief
	record        *record.Writer
	price         func(usage.Call) []usage.ModelUsage
	events        *emitter
	faults        *faults
	secrets       *redact.Redactor
	log           *zap.Logger
	onTool        func()
	onNewSession  func(id string)
	onReadings    func([]provider.QuotaWindow)

	syncing sync.WaitGroup // the journal; only the first sync holds the provider up

	mu         sync.Mutex
	synced     bool
	session    string
	turns      int
	cost       runningCost                        // of the run
	running    []runningTool                      // in the order in which they began
	notes      brief.Collector                    // not yet masked
	notedBytes int                                // in the journal
	calls      int                                // of tools
	latest     [rememberedCalls]provider.ToolCall // a ring, not yet masked
	readings   []provider.QuotaWindow
	second     time.Time // of the latest progress
	inBurst    int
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
	o.report(text)
}

// Transcript implements provider.TranscriptObserver.
func (o *observer) Transcript(path string) { o.record.Transcript(path) }

// Step implements provider.StepObserver.
func (o *observer) Step(step provider.Step) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var spend record.Spend
	if !step.End.IsZero() && !step.Usage.IsFree() {
		rows := o.price(step.Usage)
		o.cost.add(rows)
		spend = record.SpendOf(rows[0])
	}
	o.record.Step(step, spend)
	o.note(step)
	switch {
	case step.Kind == provider.ToolStep && step.End.IsZero():
		o.noteTool(step.ID, step.Tool)
	case step.Kind == provider.ToolStep:
		o.running = slices.DeleteFunc(o.running, func(tool runningTool) bool { return tool.step == step.ID })
		if o.mayReport() { // or the tool would seem to run for all of the next call
			o.report("")
		}
	case spend != record.Spend{} && len(o.running) > 0 && o.mayReport(): // a call's cost can come after its tool has begun
		o.report("")
	}
}

// ToolCalled is for a provider that reports no steps, and so never says how the call ended.
func (o *observer) ToolCalled(call provider.ToolCall) {
	o.mu.Lock()
	defer o.mu.Unlock()
	step := provider.Step{ID: strconv.Itoa(o.calls + 1), Kind: provider.ToolStep, Start: time.Now(), Tool: call, Unfinished: true}
	step.End = step.Start
	o.record.Step(step, record.Spend{})
	o.addNote(brief.Note{Kind: step.Kind, At: step.Start.UTC(), Tool: call.Name, Text: call.Input})
	o.noteTool(step.ID, call)
	o.running = nil
}

// note keeps what a successor may need to know of a step.
func (o *observer) note(step provider.Step) {
	if note, matters := brief.NoteOf(step); matters {
		o.addNote(note)
	}
}

func (o *observer) addNote(note brief.Note) {
	if !o.keepsNotes {
		return
	}
	o.notes.Add(note)
	if !o.journalsTools {
		return
	}
	if o.notedBytes > maxJournaledNotes && note.State != brief.Failed {
		note.Output, note.Text = "", plaintext.Head(note.Text, maxExcerpt)
	}
	note = note.Masked(o.secrets.Text)
	o.notedBytes += len(note.Text) + len(note.Output)
	o.faults.write(o.journal.Add(journal.Entry{Note: &note}))
}

// runningTool is a tool call that is open.
type runningTool struct {
	step string
	call provider.ToolCall
}

// runningCost is what has been spent so far.
type runningCost struct {
	usd             pricing.USD
	known, unpriced bool
}

func (c *runningCost) add(rows []usage.ModelUsage) {
	for _, row := range rows {
		c.usd += row.CostUSD
		c.known, c.unpriced = true, c.unpriced || row.Unpriced
	}
}

func (o *observer) noteTool(step string, call provider.ToolCall) {
	if len(o.running) == rememberedCalls {
		o.running = slices.Delete(o.running, 0, 1)
	}
	o.running = append(o.running, runningTool{step, call})
	o.onTool()
	o.latest[o.calls%rememberedCalls] = call
	o.calls++
	if o.journalsTools {
		o.faults.write(o.journal.Add(journal.Entry{Tool: new(o.addTo(&chain.ToolLog{}, call))}))
	}
	if o.mayReport() {
		o.report("")
	}
}

// toolLog masks only now, as most of a long attempt's calls are never kept.
func (o *observer) toolLog() chain.ToolLog {
	log := chain.ToolLog{Total: max(0, o.calls-rememberedCalls), Detail: o.notes.Log(o.secrets.Text)}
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
	now := time.Now()
	if readings = quota.Sound(readings, now); !quota.AreNews(readings, o.readings) {
		return
	}
	o.readings = quota.Newest(o.readings, readings, now)
	o.faults.write(o.journal.Add(journal.Entry{Readings: readings}))
	o.onReadings(readings)
	event := liveEvent(AgentQuotaReported, o.launch.Record)
	event.Windows = readings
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

func (o *observer) report(text string) {
	event := liveEvent(CLIProgress, o.launch.Record)
	event.SessionID, event.Turns, event.Text = o.session, o.turns, text
	if len(o.running) > 0 {
		call := o.running[len(o.running)-1].call
		event.Tool = plaintext.OneLine(o.secrets.Excerpt(call.Name, maxExcerpt))
		event.ToolInput = plaintext.OneLine(o.secrets.Excerpt(call.Input, maxExcerpt))
	}
	if o.cost.known && !o.cost.unpriced {
		event.CostUSD = new(o.cost.usd)
	}
	o.events.emit(event)
}
