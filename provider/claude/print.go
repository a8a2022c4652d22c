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

// printRun is an attempt in print mode.
type printRun struct {
	*attempt
	stream *stream
	gate   gate

	checkedTurns int
	lingering    time.Duration // what linger was last set to; 0 if it is off
	linger       *time.Timer
}

func (a *attempt) runPrint(ctx context.Context) provider.Result {
	p := &printRun{attempt: a, stream: newStream(a.Observer, a.Mask), gate: gate{attempt: a}}
	var answering sync.WaitGroup
	if a.hooks != nil {
		answering.Go(func() {
			for call := range a.hooks.calls {
				call.answer(p.gate.answer(&call.hook))
			}
		})
	}
	spec := a.spec()
	spec.Stdin = strings.NewReader(a.promptText())
	exit, err := proc.Stream(ctx, spec, p.read)
	p.setLinger(0)
	if a.hooks != nil {
		a.hooks.close()
		answering.Wait()
	}
	if err != nil {
		return a.notStarted(ctx, err)
	}
	return p.finish(ctx, exit)
}

func (p *printRun) read(line lines.Line) {
	s := p.stream
	s.read(line.Text)
	p.Observer.Alive(s.busy())
	if s.cut {
		p.markInexact()
	}
	switch {
	case !s.settled():
		p.setLinger(0)
	case len(s.tasks) > 0:
		p.setLinger(p.shellWait())
	default:
		p.setLinger(exitWait)
	}
	if s.tally.turns > p.checkedTurns {
		p.checkedTurns = s.tally.turns
		p.checkLimits()
	}
	if failure := p.refusedCredential(s.refusals); failure != nil {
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

// checkLimits enforces the limits if the gate's hooks do not run. It acts one call later.
func (p *printRun) checkLimits() {
	if limit := p.Settings.MaxTurns; limit > 0 && p.stream.tally.turns > limit {
		p.stop(turnLimit(limit))
	}
	if p.OverBudget != nil {
		if calls := p.stream.tally.calls(); p.OverBudget(calls[:len(calls)-1]) {
			p.stop(budgetSpent())
		}
	}
}

func (p *printRun) finish(ctx context.Context, exit proc.Exit) provider.Result {
	s := p.stream
	p.records.refresh()
	p.records.tally.merge(&s.tally)
	p.records.Model = cmp.Or(s.model, p.records.Model)
	result := p.records.result(p.streamTotals())
	result.CLIVersion = cmp.Or(s.version, result.CLIVersion)
	result.Failure = p.failure(ctx, exit)
	if result.Failure == nil {
		result.Text = s.result.Text
	}
	if result.Failure == nil || s.tally.turns > 0 {
		result.Session = p.session
	}
	result.Billing = s.billing(result.Billing)
	mayHaveCalled := s.started || len(result.Calls) > 0
	cutOff := s.receiving != nil || s.hasAgents() // a sub-agent's responses are not seen arriving
	result.Inexact = mayHaveCalled && (result.Inexact || cutOff)
	return p.conclude(result, exit, s.end())
}

// streamTotals is this run's totals by the stream alone, or nil if it cannot say.
func (p *printRun) streamTotals() totals {
	s := p.stream
	switch {
	case !s.replied:
		return nil
	case s.thisRun != nil:
		return s.thisRun
	case p.Resume != "" && p.records.Sizes == nil:
		return nil // they include earlier runs, and there is no telling how much
	}
	return s.result.Totals.since(p.records.Baseline)
}

func (p *printRun) failure(ctx context.Context, exit proc.Exit) *provider.Failure {
	s := p.stream
	if failure := stopFailure(ctx, s.settled()); failure != nil {
		return failure
	}
	if s.settled() || s.replied && exit.Code == 0 {
		return s.failure(p.Settings.MaxTurns, p.credential.source != "")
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
