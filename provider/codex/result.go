package codex

import (
	"cmp"
	"slices"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/usage"
)

// finish makes the result, once Codex has ended.
func (a *attempt) finish(exit proc.Exit, interruption *provider.Failure) provider.Result {
	stoppedBy := a.gaveUp // the last lines may show a limit that Codex was never stopped for
	a.catchUp(true)
	a.rollouts.endRollouts()
	a.keepReplyBeforeHook(interruption)
	a.addStream(stoppedBy)
	a.noteUnfinishedWork(exit, stoppedBy)

	result := a.rollouts.result(a.failure(exit, stoppedBy, interruption))
	if stated := a.request.Settings.Billing; stated != "" && result.Billing != usage.Metered {
		result.Billing = stated
	}
	if result.Effort == "" && a.rollouts.applied.Model != "" {
		model, _ := a.request.Prices.Lookup(a.rollouts.applied.Model, a.rollouts.Started)
		result.Effort = model.DefaultEffort // Codex records only an effort that was set
	}
	switch {
	case a.stream.completed && (result.Failure == nil || result.Failure.Reason == provider.BadReply):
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
		failure := classifyError(cause, a.rollouts.quota.limits, a.now(), a.mask)
		failure.Unretried = a.retries.skipped(failure.Reason)
		return failure
	case interruption != nil:
		return interruption
	}
	return classifyExit(exit, a.stream.started, a.mask)
}

// addStream gives the log what only the stream shows: why Codex was stopped, and what the rollouts lack.
func (a *attempt) addStream(stoppedBy *provider.Failure) {
	r := a.rollouts
	switch {
	case a.stream.completed:
		if !r.itemized || r.main.running {
			r.reply = a.stream.reply()
			r.log.Replied(steps.Reply{Text: r.reply.text()})
		}
	case a.stream.failed:
		r.log.Rested()
	case a.stoppedBeforeRetry(stoppedBy):
		r.log.Retract(r.main.compaction)
		r.log.Rested()
	case a.stream.started && len(r.roots) == 0:
		r.log.Prompted()
	}

	answeredUnrecorded := a.streamedTools || !r.found() && a.stream.replies > 0
	completedUnrecorded := a.stream.completed && (r.responses == 0 || r.main.running)
	if !answeredUnrecorded && !completedUnrecorded {
		return
	}
	r.log.Doubt(usage.RecordsMissing)
	if r.responses > 0 {
		return
	}
	r.warnings.Addf("Codex left no usage records under %s, so tokens may be missing", r.Home)
	if a.request.Resume == "" && a.stream.completed { // a resume's total includes earlier runs
		r.log.Unattributed(usage.Call{Model: a.request.Settings.Model, Tokens: a.stream.total.tokens(), Summed: true}, time.Time{})
	}
}

// stoppedBeforeRetry says that the attempt gave up at an error, while Codex still waited to try again.
func (a *attempt) stoppedBeforeRetry(stoppedBy *provider.Failure) bool {
	if stoppedBy == nil || isLimit(stoppedBy) || stoppedBy.Reason == provider.SessionLost {
		return false
	}
	return a.rollouts.log.Turns() == a.turnsThen && !a.rollouts.Notes.retriedBy(a.gaveUpAt)
}

func isLimit(stoppedBy *provider.Failure) bool {
	return stoppedBy != nil && (stoppedBy.Reason == provider.MaxTurns || stoppedBy.Reason == provider.Budget)
}

func (a *attempt) noteUnfinishedWork(exit proc.Exit, stoppedBy *provider.Failure) {
	warn := a.rollouts.warnings.Addf
	if a.rollouts.reply.tooLong {
		warn("Codex's reply was over %d MiB, and was dropped", proc.DefaultMaxLine>>20)
	}
	if a.rollouts.unseenPrompt != nil && a.rollouts.responses > 0 {
		warn("Codex keeps the system prompt that a session began with until it compacts, so this run's did not apply; start a new session to change it")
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
