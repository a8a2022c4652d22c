package runner

import (
	"context"
	"crypto/rand"
	"os"
	"slices"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Check implements chain.Host.
func (x *execution) Check(ctx context.Context, hop chain.Hop) provider.Readiness {
	readiness := x.check(ctx, hop, x.runner.State.Cache())
	if readiness.Obstacle == nil {
		x.tolerate(x.runner.noteAccount(hop, readiness.Account))
	}
	return readiness
}

func (run *Run) check(ctx context.Context, hop chain.Hop, cache string) provider.Readiness {
	request := run.requestFor(hop, chain.Opening{})
	request.Cache = cache
	readiness := hop.Provider.Check(ctx, request)
	if readiness.Account == "" {
		readiness.Account = hop.Provider.Traits().Family
	}
	return readiness
}

// Attempt implements chain.Host.
func (x *execution) Attempt(ctx context.Context, launch chain.Launch) (provider.Result, chain.ToolLog) {
	resume := launch.Opening.Resume
	if resume != "" && !x.holdSession(ctx, resume) {
		return provider.Result{Failure: provider.Interruption(ctx), Session: resume}, chain.ToolLog{}
	}
	request := x.requestFor(launch.Hop, launch.Opening)
	// Short, as a socket's path may have only 104 bytes.
	request.Marker = rand.Text()[:12]
	request.Scratch, request.Cache = x.runner.scratchPath(request.Marker), x.runner.State.Cache()
	request.OverBudget = launch.OverBudget
	watcher := &observer{execution: x, ctx: ctx, launch: launch}
	request.Observer = watcher
	defer watcher.syncing.Wait()

	x.tolerate(x.journal.Add(entry{Launched: &launched{
		Record: launch.Record, Started: time.Now(), Resume: resume, Marker: request.Marker, Scratch: request.Scratch,
	}}))
	x.announce(launch)
	if err := os.Mkdir(request.Scratch, 0o700); err != nil {
		return provider.Result{Failure: provider.Failf(provider.Unavailable, "%v; set TMPDIR to a directory that can be written", err)}, chain.ToolLog{}
	}
	result := x.runGuarded(ctx, launch.Hop.Provider, request)
	if err := os.RemoveAll(request.Scratch); err != nil {
		x.log.Warn("cannot remove an attempt's temporary files", zap.Error(err))
	}
	if resume != "" {
		x.noteResume(launch.Hop, resume, result.Failure)
	}
	return result, watcher.toolLog()
}

// runGuarded keeps a provider's bug from costing a server its other runs.
func (x *execution) runGuarded(ctx context.Context, p provider.Provider, request provider.Request) (result provider.Result) {
	defer func() {
		if cause := recover(); cause != nil {
			x.log.Error("a provider panicked", zap.Any("cause", cause), zap.Stack("stack"), zap.Error(proc.Sweep(ctx, request.Marker)))
			result = provider.Result{Failure: provider.Failf(provider.Crashed, "a bug in the launcher: %v", cause), Inexact: true}
		}
	}()
	return p.Run(ctx, request)
}

// noteResume keeps a resumed session's record from expiring. A session that its
// CLI has and yet cannot resume is marked, so that no run tries it again.
func (x *execution) noteResume(hop chain.Hop, id string, failure *provider.Failure) {
	lost := failure != nil && failure.Reason == provider.SessionLost
	record, known := x.runner.session(id).Get()
	if record.Rejected = lost && x.hasSession(hop, id); known || record.Rejected {
		record.Family = hop.Provider.Traits().Family
		x.tolerate(x.runner.session(id).Put(record))
	}
}

func (x *execution) announce(launch chain.Launch) {
	if from := x.previous; from != nil && from.Hop != launch.Hop.Name {
		fallback := liveEvent(ProviderFallback, launch.Record)
		fallback.From, fallback.To, fallback.Reason, fallback.Error = from.Hop, launch.Hop.Name, from.Reason, from.Error
		x.emit(fallback)
	}
	x.previous = nil
	started := liveEvent(CLIStarted, launch.Record)
	started.SessionID = launch.Opening.Resume
	x.emit(started)
}

// Ended implements chain.Host.
func (x *execution) Ended(record usage.Attempt, failure *provider.Failure, work chain.Work) {
	x.tolerate(x.journal.Add(entry{Settled: &settled{Record: record, Work: work, Lost: record.Reason == string(provider.SessionLost)}}))
	event := liveEvent(CLICompleted, record)
	event.Outcome, event.Reason, event.Turns, event.DurationMs = record.Outcome, record.Reason, record.Turns, record.DurationMs
	if failure != nil {
		event.Error = x.secrets.Text(failure.Message)
	}
	if x.previous == nil {
		x.previous = &event
	}
	if record.Outcome == usage.Skipped {
		x.log.Info("skipped "+record.Name+" ("+record.Reason+"): "+event.Error, zap.String("hop", record.Name), zap.String("reason", record.Reason))
		return
	}
	if !slices.ContainsFunc(record.Usage, func(row usage.ModelUsage) bool { return row.Unpriced }) {
		event.CostUSD = new(record.Cost())
	}
	x.emit(event)
}

// Waiting implements chain.Host.
func (x *execution) Waiting(until time.Time) {
	x.exhausted(until, true)
	x.previous = nil
}

func (x *execution) exhausted(retryAt time.Time, waiting bool) {
	event := LiveEvent{Type: ProviderExhausted, RetryAt: retryAt, Waiting: waiting}
	if last := x.previous; last != nil {
		event.Hop, event.Provider, event.Model, event.Reason = last.Hop, last.Provider, last.Model, last.Reason
	}
	x.emit(event)
}
