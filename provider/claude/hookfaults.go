package claude

import (
	"bytes"
	"context"
	"strings"
)

const (
	stopHookCutOff = "the reply was given, but a Stop hook had not ended when the time ran out, and was cut off"
	stopHookLost   = "the launcher's Stop hook never reported, so the reply is the transcript's, and background shells were not waited for"
)

// hasFinalReply says that the main loop has ended its turn and no model is at work, so only a hook can be holding the CLI.
func (a *account) hasFinalReply() bool {
	main := a.main
	ended := main.last.stopReason == "end_turn" && !main.last.usedTools && main.call == 0
	return ended && a.debug.present && a.debug.sent[mainLoop] <= main.whole && !a.compaction.open && !a.hasOpenAgents()
}

func (a *account) hasOpenAgents() bool {
	for _, agent := range a.agents {
		if agent.open {
			return true
		}
	}
	return false
}

// ranOutAfterReply says that the attempt was stopped for its time when it had given its final reply.
func (a *account) ranOutAfterReply(ctx context.Context) bool {
	return stopFailure(ctx, false) != nil && stopFailure(ctx, true) == nil && a.hasFinalReply()
}

// readHook notes a hook that the CLI itself cut off, at the hook's own timeout. Its command comes before the news.
func (d *debugLog) readHook(text string, whole []byte) {
	if words := strings.Fields(text); len(words) > 2 && words[2][0] == '[' && bytes.Contains(whole, []byte("] timed out after ")) && len(d.lateHooks) < maxOpen {
		d.lateHooks = append(d.lateHooks, words[1])
	}
}

// noteHeld has the silence of a Stop hook count as idleness, as it does in print mode.
func (r *interactiveRun) noteHeld(held bool) {
	if held != r.held {
		r.held = held
		r.account.log.SetWaiting(!held && r.resting)
		r.account.log.Alive()
	}
}

// endWithoutStopHook ends a run whose CLI rests after its reply, though no hook said so.
// A hook is a process of its own, which can be killed, or find the disk full.
func (r *interactiveRun) endWithoutStopHook() {
	r.talk.warnings.Add(stopHookLost)
	r.talk.reply, r.resting = "", true
	r.stop(errFinished)
}
