package codex

import (
	"cmp"
	"slices"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// finish makes the result, once Codex has ended.
func (a *attempt) finish(exit proc.Exit, interruption *provider.Failure) provider.Result {
	stoppedBy := a.gaveUp // the last lines may show a limit that Codex was never stopped for
	a.catchUp(true)
	a.rollouts.warnings.Add(deadServers(exit.Stderr)...)
	a.noteUnfinishedWork(exit, stoppedBy)

	result := a.rollouts.result()
	result.Text, result.Failure = a.stream.reply(), a.failure(exit, stoppedBy, interruption)
	a.completeUsage(&result, stoppedBy)
	if result.Effort == "" && result.Model != "" {
		model, _ := a.request.Prices.Lookup(result.Model, a.rollouts.Started)
		result.Effort = model.DefaultEffort // Codex records only an effort that was set
	}
	switch {
	case result.Failure == nil:
		result.Session = a.stream.threadID
	case result.Failure.Reason == provider.SessionLost:
		result.Session = ""
	case a.stream.threadID == "" && a.rollouts.Offset > 0:
		result.Session = a.request.Resume
	}
	return result
}

func (a *attempt) failure(exit proc.Exit, stoppedBy, interruption *provider.Failure) *provider.Failure {
	switch {
	case stoppedBy != nil && stoppedBy.Reason == provider.SessionLost:
		return stoppedBy
	case a.stream.completed:
		return nil
	case a.stream.failed || a.rollouts.failure.Message != "":
		cause := a.rollouts.failure
		cause.Message = cmp.Or(cause.Message, a.stream.message)
		return classifyError(cause, a.rollouts.limits, a.now(), a.mask)
	case interruption != nil:
		return interruption
	}
	return classifyExit(exit, a.stream.started, a.mask)
}

func (a *attempt) completeUsage(result *provider.Result, stoppedBy *provider.Failure) {
	r := &a.rollouts
	// An attempt that gave up on an error did so between requests.
	retrying := stoppedBy != nil && !isLimit(stoppedBy)
	cutOffByStop := r.lostResponse() && !retrying
	result.Inexact = result.Inexact || a.retries.cutOff || cutOffByStop

	answeredUnrecorded := !r.found() && a.stream.replies+a.streamedTools > 0
	wasServed := a.stream.completed || answeredUnrecorded
	if len(r.calls) > 0 || !wasServed {
		return
	}
	result.Inexact = true
	r.warnings.Addf("Codex left no usage records under %s, so tokens may be missing", r.Home)
	result.Warnings = r.warnings.Lines
	if a.request.Resume == "" && a.stream.completed { // a resume's total includes earlier runs
		result.Calls = []usage.Call{{Model: a.request.Settings.Model, Tokens: a.stream.total.tokens(), Summed: true}}
	}
}

func isLimit(stoppedBy *provider.Failure) bool {
	return stoppedBy != nil && (stoppedBy.Reason == provider.MaxTurns || stoppedBy.Reason == provider.Budget)
}

func (a *attempt) noteUnfinishedWork(exit proc.Exit, stoppedBy *provider.Failure) {
	warn := a.rollouts.warnings.Addf
	if a.stream.skipped {
		warn("Codex's reply was over %d MiB, and was dropped", proc.DefaultMaxLine>>20)
	}
	if exit.SweepErr != nil {
		warn("%v", exit.SweepErr)
	}
	if !a.stream.completed {
		if isLimit(stoppedBy) {
			for _, call := range a.cutOff {
				warn("the limit came while %s ran, so it may not have finished: %s", call.Name, call.Input)
			}
		}
		return
	}
	if a.stream.running > 0 || a.rollouts.usedTools && len(exit.Leftovers) > 0 {
		warn("a background command outlasted the reply, and was stopped")
	}
	if slices.ContainsFunc(a.rollouts.subagents, func(th *thread) bool { return th.running || th.aborted }) {
		warn("a sub-agent outlasted the reply, and was stopped")
	}
}
