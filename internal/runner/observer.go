package runner

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
)

const (
	maxProgressText = 300
	// maxRedacted is how much of a long text is searched for secrets before it is
	// cut; it is well beyond what is kept, so that no secret is cut in two first.
	maxRedacted = 8 << 10
	// progressBurst is how many CLI_PROGRESS a second may have.
	progressBurst = 20
	// rememberedCalls is no fewer than a chain.ToolLog keeps.
	rememberedCalls = 64
)

// observer takes one attempt's news to the journal, the state directory and the
// live events.
type observer struct {
	*execution
	ctx    context.Context //nolint:containedctx // it lives no longer than the attempt
	launch chain.Launch

	syncing sync.WaitGroup // the journal; only the first sync holds the provider up

	mu      sync.Mutex
	synced  bool
	session string
	turns   int
	calls   int                                // of tools
	latest  [rememberedCalls]provider.ToolCall // a ring, not yet redacted
	windows []provider.QuotaWindow
	second  time.Time // of the latest progress
	inBurst int
}

func (o *observer) Alive(busy bool) { o.launch.Alive(busy) }

func (o *observer) Notice(message string) {
	o.log.Info(o.secrets.Text(message), zap.String("hop", o.launch.Hop.Name))
}

func (o *observer) Checkpoint(session string, data json.RawMessage) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tolerate(o.journal.Add(entry{Checkpoint: &checkpoint{Session: session, Data: data}}))
	// The first comes before the CLI starts; the second may be what names the session.
	if !o.synced || session != o.session {
		o.syncing.Go(func() { o.tolerate(o.journal.Sync()) })
	}
	if !o.synced {
		o.synced = true
		defer o.syncing.Wait()
	}
	if session != "" && session != o.session && session != o.launch.Opening.Resume {
		o.holdSession(o.ctx, session)
		o.tolerate(o.runner.session(session).Put(o.newSession(o.launch.Hop)))
	}
	o.session = session
}

func (o *observer) Progress(turns int, words func() string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.turns = turns; !o.mayReport() {
		return
	}
	o.report(plaintext.Shorten(o.redacted(words()), maxProgressText), "")
}

func (o *observer) ToolCalled(call provider.ToolCall) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.latest[o.calls%rememberedCalls] = call
	o.calls++
	if o.request.Task != "" {
		o.tolerate(o.journal.Add(entry{Tool: new(o.note(&chain.ToolLog{}, call))}))
	}
	if o.mayReport() {
		o.report("", plaintext.ShortLine(call.Name, maxProgressText))
	}
}

// toolLog redacts only now, as most of a long attempt's calls are never noted.
func (o *observer) toolLog() chain.ToolLog {
	log := chain.ToolLog{Total: max(0, o.calls-rememberedCalls)}
	for log.Total < o.calls {
		o.note(&log, o.latest[log.Total%rememberedCalls])
	}
	return log
}

func (o *observer) note(log *chain.ToolLog, call provider.ToolCall) provider.ToolCall {
	return log.Add(provider.ToolCall{Name: call.Name, Input: o.redacted(call.Input)})
}

// ToolEnded implements provider.ToolObserver.
func (o *observer) ToolEnded(name string, failed bool, took time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	event := liveEvent(CLIProgress, o.launch.Record)
	event.Turns, event.ToolResult = o.turns, &ToolResult{Name: name, OK: !failed, DurationMs: took.Milliseconds()}
	o.emit(event)
}

func (o *observer) Quota(windows []provider.QuotaWindow) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(windows) == 0 || slices.Equal(windows, o.windows) {
		return
	}
	o.windows = slices.Clone(windows)
	o.tolerate(o.runner.noteWindows(o.launch.Readiness.Account, o.windows))
	event := liveEvent(AgentQuotaReported, o.launch.Record)
	event.Windows = o.windows
	o.emit(event)
}

func (o *observer) redacted(text string) string {
	return o.secrets.Text(text[:min(len(text), maxRedacted)])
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
	o.emit(event)
}
