package claude

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"rig.internal/launcher/provider/internal/match"
)

const (
	stopHookCutOff = "the reply stands, but the time ran out before Claude Code had ended its turn, so any Stop hook was cut off"
	stopHookLost   = "the launcher's Stop hook never reported, so the reply is the transcript's"
)

// hookAnswers are how the debug log says that a prompt hook's model call has ended.
var hookAnswers = []string{"Prompt hook condition ", "error parsing response as JSON", "model response does not conform", "prompt-hook evaluator API error"}

// hasFinalReply says that the main loop has ended its turn and no model is at work, so only a hook can be holding the CLI.
func (a *account) hasFinalReply() bool {
	main := a.main
	ended := slices.Contains([]string{"end_turn", "stop_sequence"}, main.last.stopReason) && !main.last.usedTools && main.call == 0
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

func (d *debugLog) readHook(text string, whole, stamp []byte) {
	news := strings.TrimPrefix(text, "Hooks: ")
	switch words := strings.Fields(text); {
	case strings.HasPrefix(news, "Querying model with "):
		d.undecidedHooks++
	case match.HasAnyPrefix(news, hookAnswers...):
		d.undecidedHooks, d.lastEnd = max(0, d.undecidedHooks-1), parseTime(stamp)
	// The CLI itself cut a hook off, at the hook's own timeout. Its command comes before the news.
	case len(words) > 2 && words[2][0] == '[' && bytes.Contains(whole, []byte("] timed out after ")) && len(d.lateHooks) < maxOpen:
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

// assumeStop stands in for the Stop hook of a CLI that rests after its reply, given its status.
// A hook is a process of its own, which can be killed, or find the disk full.
func (r *interactiveRun) assumeStop(status string) {
	stop := hook{Event: "Stop"}
	if status == "shell" {
		stop.Tasks = []hookTask{{Type: "shell", Description: "a shell"}}
	}
	r.talk.read(&stop)
	r.talk.warnings.Add(stopHookLost)
	r.account.log.SetWaiting(true)
}
