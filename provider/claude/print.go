package claude

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
)

// exitWait is how long the CLI has to exit after its result, with no task running.
const exitWait = 10 * time.Second

// turnsPerLogRead is far fewer than it takes for the debug log to be rotated away unread.
const turnsPerLogRead = 20

// safeTurns is far more than the CLI can take while its output waits to be read.
const safeTurns = 20

// printRun is an attempt in print mode.
type printRun struct {
	*attempt

	// mu guards the account and the stream, which the CLI's output, hooks and files all reach.
	mu      sync.Mutex
	news    sync.Cond // either may have changed
	stream  *stream
	gate    gate
	batches batchReader
	// aliveAtRead is the last of the batches whose fragments counted as a sign of life.
	aliveAtRead int

	begun, ended  int           // the main loop's responses, as followTurns last saw them
	lingering     time.Duration // what linger was last set to; 0 if it is off
	linger        *time.Timer
	settledInTime bool // the CLI had ended its turn before it was told to stop

	helpers sync.WaitGroup
	exited  chan struct{}
}

func newPrintRun(a *attempt) *printRun {
	p := &printRun{attempt: a, stream: newStream(a.account, a.Mask), exited: make(chan struct{}), batches: batchReader{hurry: make(chan struct{}, 1)}}
	p.news.L, p.gate = &p.mu, gate{attempt: a, await: p.await}
	return p
}

func (a *attempt) runPrint(ctx context.Context) provider.Result {
	p := newPrintRun(a)
	a.account.stopping, a.account.effortCapped = func() bool { return ctx.Err() != nil }, a.mayCapEffort()
	if a.hooks != nil {
		p.helpers.Go(p.answerHooks)
	}
	spec := a.spec()
	spec.Stdin = strings.NewReader(a.stdin)
	exit, err := proc.StreamThrough(ctx, spec, p.batches.wrap, func(line lines.Line) {
		p.read(line)
		if p.stream.line.Type == "result" {
			p.settledInTime = ctx.Err() == nil
		}
	})
	if a.hooks != nil {
		a.hooks.close()
	}
	if err != nil {
		p.helpers.Wait()
		return a.notStarted(ctx, err)
	}
	return p.finish(ctx, exit)
}

func (p *printRun) answerHooks() {
	for call := range p.hooks.calls {
		p.mu.Lock()
		if call.AgentID != "" {
			p.followAgents()
		}
		if p.account.hasSideSteps {
			p.account.readDebugLog() // it has what a compaction cost
		}
		answer := p.gate.answer(&call.hook)
		p.mu.Unlock()
		call.answer(answer)
	}
}

func (p *printRun) await(has func() bool) {
	late := false
	defer p.batches.hurryUp()()
	defer time.AfterFunc(recordLag, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		late = true
		p.news.Broadcast()
	}).Stop()
	for !has() && !late {
		p.news.Wait()
	}
}

// followAgents starts to read the CLI's files as they change, which a run with no sub-agent has no need of.
func (p *printRun) followAgents() {
	if p.watcher != nil {
		return
	}
	p.watchFiles()
	p.checkDistance()
	p.helpers.Go(func() {
		for {
			select {
			case <-p.exited:
				return
			case <-p.changed:
			}
			p.mu.Lock()
			p.refresh()
			p.mu.Unlock()
			p.news.Broadcast()
		}
	})
}

func (p *printRun) read(line lines.Line) {
	s := p.stream
	s.line.skim(line.Text, &s.names)
	if s.line.isFragment() {
		if p.aliveAtRead != p.batches.reads { // the lines of one read came at one time
			p.aliveAtRead = p.batches.reads
			p.account.log.Alive()
		}
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s.read(line.Text)
	p.account.log.Alive()
	p.news.Broadcast()
	p.batches.ending = s.replied
	if s.hasAgents() || s.line.Parent != "" {
		p.followAgents()
	}
	switch {
	case !s.settled():
		p.setLinger(0)
	case len(s.tasks) > 0:
		p.setLinger(p.shellWait())
	default:
		p.setLinger(exitWait)
	}
	p.followTurns()
	if overrun := p.account.main.overrun; overrun != nil { // the gate's hooks do not run
		p.stop(overrun)
	}
	if failure := cmp.Or(p.refusedCredential(s.refusals), p.account.debug.askedInVain(p.Mask)); failure != nil {
		p.stop(failure)
	}
}

// setLinger stops the CLI after the wait, or never if that is 0.
func (p *printRun) setLinger(wait time.Duration) {
	if wait == p.lingering {
		return
	}
	if p.linger != nil {
		p.linger.Stop()
	}
	p.lingering = wait
	if wait > 0 {
		p.linger = time.AfterFunc(wait, func() { p.stop(errFinished) })
	}
}

// followTurns does what is due when a response begins or ends.
func (p *printRun) followTurns() {
	a := p.account
	if a.main.responses > p.begun {
		p.begun = a.main.responses
		if p.begun%turnsPerLogRead == 0 {
			a.readDebugLog()
		}
	}
	if a.main.whole > p.ended && a.main.call == 0 {
		p.ended = a.main.whole
		p.checkDistance()
	}
}

// checkDistance opens the gate while no limit is near, as a hook costs more than the rest of a turn.
// Sub-agents can spend many turns' worth at once, so it stays shut once there is one. Any turn can miss a schema.
func (p *printRun) checkDistance() {
	if p.hooks != nil {
		p.hooks.setPassing(p.watcher == nil && p.toolSchema == "" && !p.account.log.NearLimit(safeTurns))
	}
}

func (p *printRun) finish(ctx context.Context, exit proc.Exit) provider.Result {
	p.setLinger(0)
	close(p.exited)
	p.helpers.Wait()
	p.account.refresh()
	s := p.stream
	sums := p.streamTotals()
	if len(s.tasks) == 0 && p.account.ranOutAfterReply(ctx) && !p.settledInTime {
		s.takeReply()
	}
	end := ending{
		failure: p.failure(ctx, exit), prompted: s.started, totals: sums,
		atRest: p.gate.halted || s.replied && !s.result.aborted(),
	}
	result := p.conclude(end, exit, s.end())
	result.SentBack = p.account.main.tries.sentBack
	result.CLIVersion = cmp.Or(s.version, result.CLIVersion)
	if lost := end.failure != nil && end.failure.Reason == provider.SessionLost; !lost && (end.failure == nil || result.Turns > 0) {
		result.Session = p.session
	}
	return result
}

// streamTotals is this run's totals by the stream alone, or nil if it cannot say.
func (p *printRun) streamTotals() totals {
	s := p.stream
	switch {
	case !s.replied:
		return nil
	case s.thisRun != nil:
		return s.thisRun
	case p.Resume != "" && p.account.Sizes == nil:
		return nil // they include earlier runs, and there is no telling how much
	}
	return s.result.Totals.since(p.account.Baseline)
}

func (p *printRun) failure(ctx context.Context, exit proc.Exit) *provider.Failure {
	s := p.stream
	if failure := stopFailure(ctx, s.settled()); failure != nil {
		return failure
	}
	if s.settled() || s.replied && exit.Code == 0 {
		return s.failure(p.credential.source != "")
	}
	if p.Resume != "" && !s.started && refusesSession(exit.Stderr) {
		return provider.Failf(provider.SessionLost, "%s", p.lastOf(exit.Stderr))
	}
	return provider.Failf(provider.Crashed, "Claude Code ended with %s and no result%s", exit, p.quoted(exit.Stderr))
}

// lastOf is the masked end of what a CLI wrote.
func (l *launch) lastOf(output string) string {
	return plaintext.Masker(l.Mask).Ending(output, maxMessage)
}

// quoted is lastOf as the end of a sentence.
func (l *launch) quoted(output string) string {
	if output == "" {
		return ""
	}
	return ": " + l.lastOf(output)
}
