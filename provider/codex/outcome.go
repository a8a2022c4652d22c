package codex

import (
	"cmp"
	"fmt"
	"slices"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// finish makes the result, once Codex has ended.
func (a *attempt) finish(exit proc.Exit, interruption *provider.Failure) provider.Result {
	stoppedBy := a.gaveUp // the last lines may show a limit that Codex was never stopped for
	a.catchUp(true)
	a.noteDeadServers(exit.Stderr)
	a.noteUnfinishedWork(exit, stoppedBy)

	result := a.rollouts.result()
	result.Text, result.Failure = a.stream.reply(), a.failure(exit, stoppedBy, interruption)
	a.completeUsage(&result, stoppedBy)
	if result.Effort == "" && result.Model != "" && a.request.Prices != nil {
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
		return classifyError(cause, a.rollouts.limits, a.now())
	case interruption != nil:
		return interruption
	}
	return classifyExit(exit, a.stream.started)
}

func (a *attempt) completeUsage(result *provider.Result, stoppedBy *provider.Failure) {
	r := &a.rollouts
	// An attempt that gave up on an error did so between requests.
	retrying := stoppedBy != nil && !isLimit(stoppedBy)
	result.Inexact = result.Inexact || a.retries.cutOff || r.cutShort() && !retrying
	if len(r.calls) > 0 || !a.stream.completed && (r.found() || a.stream.replies+a.streamedTools == 0) {
		return
	}
	result.Inexact = true
	result.Warnings = append(result.Warnings, "Codex left no usage records under "+r.Home+", so tokens may be missing")
	if a.request.Resume == "" && a.stream.completed { // a resume's total includes earlier runs
		result.Calls = []usage.Call{{Model: a.request.Settings.Model, Tokens: a.stream.total.tokens(), Summed: true}}
	}
}

func isLimit(stoppedBy *provider.Failure) bool {
	return stoppedBy != nil && (stoppedBy.Reason == provider.MaxTurns || stoppedBy.Reason == provider.Budget)
}

func (a *attempt) noteUnfinishedWork(exit proc.Exit, stoppedBy *provider.Failure) {
	warn := a.rollouts.warnings.add
	if a.stream.skipped {
		warn(fmt.Sprintf("Codex's reply was over %d MiB, and was dropped", proc.DefaultMaxLine>>20))
	}
	if exit.SweepErr != nil {
		warn(exit.SweepErr.Error())
	}
	if !a.stream.completed {
		if isLimit(stoppedBy) {
			for _, call := range a.cutOff {
				warn(fmt.Sprintf("the limit came while %s ran, so it may not have finished: %s", call.Name, call.Input))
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
