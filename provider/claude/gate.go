package claude

import (
	"time"

	"rig.internal/launcher/provider"
)

const (
	pollInterval = 20 * time.Millisecond
	// transcriptLag bounds the wait for a line that the CLI has yet to write.
	transcriptLag = 3 * time.Second
)

// gate enforces maxTurns and the budget from hooks, each of which comes between
// two model calls. The CLI's own limits cannot: it ignores them in interactive
// mode, counts turns anew when a task wakes it, and has prices of its own.
type gate struct {
	*attempt
	turns  int // finished calls of the main loop
	halted bool
}

// answer decides whether the call that would follow a hook may be made.
func (g *gate) answer(h *hook) string {
	main := h.AgentID == ""
	var limit *provider.Failure
	switch h.Event {
	case "UserPromptSubmit":
		if g.turns > 0 {
			limit = g.limitReached(h, true)
		}
	case "PostToolBatch":
		if main {
			g.turns++
		}
		limit = g.limitReached(h, true)
	case "Stop":
		// The reply is given, so the attempt stands; but no other Stop hook may go on past a limit.
		g.turns++
		if g.limitReached(h, h.AfterStopHook) != nil {
			return halt
		}
	}
	if limit == nil {
		return goOn
	}
	g.halted = true
	g.stop(limit)
	return halt
}

func (g *gate) limitReached(h *hook, waitForUsage bool) *provider.Failure {
	if limit := g.Settings.MaxTurns; limit > 0 && g.turns >= limit && h.AgentID == "" {
		return turnLimit(limit)
	}
	if g.OverBudget == nil {
		return nil
	}
	g.awaitTranscript(func() bool {
		if len(h.ToolCalls) > 0 {
			return g.records.toolUses[h.ToolCalls[len(h.ToolCalls)-1].ID]
		}
		return !waitForUsage || g.records.tally.turns >= g.turns
	})
	if g.OverBudget(g.records.tally.calls()) {
		return budgetSpent()
	}
	return nil
}

// awaitTranscript reads on until the transcript has what is wanted, or should have.
func (a *attempt) awaitTranscript(has func() bool) {
	for deadline := time.Now().Add(transcriptLag); ; time.Sleep(pollInterval) {
		if a.records.refresh(); has() || time.Now().After(deadline) {
			return
		}
	}
}
