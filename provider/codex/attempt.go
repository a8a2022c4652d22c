package codex

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
)

// attempt joins Codex's two accounts of a run, its stream and its rollouts,
// tells the observer, and stops Codex at a limit.
type attempt struct {
	request provider.Request
	mask    plaintext.Masker
	zone    string // Codex's TZ
	stop    context.CancelCauseFunc

	toolStarted chan struct{} // asks for a poll
	ended       chan struct{} // has a value once there is a result

	mu       sync.Mutex
	stream   stream
	rollouts follower
	retries  retries
	gaveUp   *provider.Failure   // why the attempt stopped Codex
	cutOff   []provider.ToolCall // the main loop's tools that were running then

	// Tools are reported from the rollouts, which also have denied ones and a
	// sub-agent's, and from the stream only until a rollout shows one.
	streamedTools int
	reported      reported
}

// reported is what the observer has heard.
type reported struct {
	calls, turns, replies int
	limits                rateLimits
}

func newAttempt(request provider.Request, host host, credential credential) *attempt {
	a := &attempt{request: request, mask: request.Mask, zone: host.env.Get("TZ"), toolStarted: make(chan struct{}, 1), ended: make(chan struct{}, 1)}
	a.rollouts.warnings.Mask = a.mask
	a.rollouts.sandboxed = !request.Settings.BypassSandbox
	a.rollouts.checkpoint = checkpoint{Version: checkpointVersion, Home: host.home, Started: time.Now(), Session: request.Resume, Billing: credential.billing}
	if request.Resume == "" {
		a.rollouts.Opening = openingOf(request.Workdir, request.Prompt)
	}
	if info, err := os.Stat(findRollout(host.home, request.Resume)); err == nil {
		a.rollouts.Offset = info.Size()
	}
	return a
}

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (a *attempt) readLine(line lines.Line) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch a.stream.read(line) {
	case threadStarted:
		a.joinThread()
	case toolStarted:
		a.noteStreamedTool(line)
	case itemEnded:
		a.retries.reset()
	case noticed:
		a.request.Observer.Notice(a.mask.Line(a.stream.notice, maxQuoted))
	case errored:
		a.noteError()
	case turnEnded:
		signal(a.ended)
	case noNews:
	}
	a.alive()
}

func (a *attempt) alive() {
	busy := a.stream.busy
	if a.rollouts.usedTools || len(a.rollouts.subagents) > 0 || a.rollouts.main.compacting {
		busy = a.rollouts.busy() // the stream never ends a background command
	}
	// After the result, the limit on lingering applies instead.
	a.request.Observer.Alive(busy || a.stream.completed || a.stream.failed)
}

func (a *attempt) giveUp(failure *provider.Failure) {
	if a.gaveUp == nil {
		a.gaveUp = failure
		a.stop(failure)
		pending := a.rollouts.main.pending
		for _, id := range slices.Sorted(maps.Keys(pending)) {
			a.cutOff = append(a.cutOff, pending[id])
		}
	}
}

func (a *attempt) joinThread() {
	if resume := a.request.Resume; resume != "" && !strings.EqualFold(resume, a.stream.threadID) {
		a.giveUp(provider.Failf(provider.SessionLost, "Codex started a new thread instead of resuming %s", resume))
		a.rollouts.Offset = 0
	}
	a.rollouts.Session = a.stream.threadID
	a.rollouts.report(a.request.Observer)
}

func (a *attempt) noteStreamedTool(line lines.Line) {
	if !a.rollouts.usedTools && a.streamedTools == 0 {
		a.catchUp(true)
	}
	if !a.rollouts.usedTools {
		a.streamedTools++
		a.request.Observer.ToolCalled(streamedTool(line.Text))
	}
	signal(a.toolStarted)
}

func (a *attempt) noteError() {
	a.catchUp(false) // a response since the last error starts the count again
	cause, giveUp := a.retries.note(a.stream.message, a.request.Settings.MaxRetries)
	if giveUp {
		a.giveUp(classifyError(turnError{Message: cause}, a.rollouts.limits, a.now(), a.mask))
	} else if cause != a.stream.message {
		a.request.Observer.Notice(a.mask.Line(a.stream.message, maxQuoted))
	}
}

// now is the time in Codex's zone, in which its messages give resets.
func (a *attempt) now() time.Time {
	if zone, err := time.LoadLocation(strings.TrimPrefix(a.zone, ":")); err == nil && a.zone != "" {
		return time.Now().In(zone)
	}
	return time.Now()
}

func (a *attempt) poll(stderr func() string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	first := a.reported.calls == 0
	if a.catchUp(false) && first {
		a.rollouts.warnings.Add(deadServers(stderr())...) // before later lines push them out of the tail
	}
}

// catchUp reads the rollouts, acts on them, and says whether they had grown.
// Until Codex has opened the thread, what is added to it is another process's.
func (a *attempt) catchUp(thorough bool) (grew bool) {
	a.rollouts.delegated = a.rollouts.delegated || a.stream.delegated
	if a.stream.threadID != "" && a.rollouts.poll(thorough) {
		grew = true
		a.enforceLimits()
		a.reportRollouts()
		a.alive()
	}
	if a.reported.turns != a.rollouts.turns || a.reported.replies != a.stream.replies {
		a.reported.turns, a.reported.replies = a.rollouts.turns, a.stream.replies
		a.request.Observer.Progress(a.rollouts.turns, a.stream.reply)
	}
	return grew
}

// enforceLimits stops Codex as soon as the last allowed call is on record. To
// wait for that call's tool would let the next call leave.
func (a *attempt) enforceLimits() {
	r := &a.rollouts
	if !r.main.running || r.main.replied {
		return
	}
	// A record that called no tool may yet turn out to be a compaction.
	if limit := a.request.Settings.MaxTurns; limit > 0 && (r.turns > limit+1 || r.turns >= limit && r.main.continues) {
		a.giveUp(provider.Failf(provider.MaxTurns, "stopped at maxTurns, %d model calls", limit))
	}
	if over := a.request.OverBudget; over != nil && len(r.calls) > 0 && over(r.calls) {
		a.giveUp(provider.Failf(provider.Budget, "stopped at the run's budget"))
	}
}

func (a *attempt) reportRollouts() {
	r, observer := &a.rollouts, a.request.Observer
	if len(r.calls) > a.reported.calls {
		a.reported.calls = len(r.calls)
		a.retries.reset()
	}
	for _, call := range r.tools {
		if a.streamedTools > 0 && !call.bySubagent {
			a.streamedTools--
		} else {
			observer.ToolCalled(call.ToolCall)
		}
	}
	r.tools = r.tools[:0]
	if r.limits != a.reported.limits {
		a.reported.limits = r.limits
		observer.Quota(r.limits.windows())
	}
}
