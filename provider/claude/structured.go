package claude

import (
	"bytes"

	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/skim"
)

// With --json-schema, the model replies by calling a tool, which checks the value.
const (
	replyTool     = "StructuredOutput"
	replyAccepted = "Structured output provided successfully"
	// replyReminder starts what the CLI says to a model that replied in words.
	replyReminder = "[structured-output-enforce]"
)

// tries follows a loop's attempts at a reply that meets the schema.
type tries struct {
	call     string // the id of the last call of replyTool
	missed   bool   // the last response was a reply, and the CLI has refused it
	sentBack int    // the misses that the model has gone on to answer
}

// begin starts a response.
func (t *tries) begin() {
	if t.missed {
		t.sentBack++
	}
	t.missed = false
}

// readPrompt takes the line of a message to the model that is no tool's result.
func (t *tries) readPrompt(line []byte) {
	t.missed = t.missed || bytes.Contains(line, []byte(replyReminder))
}

func (t *tries) readResult(b *block) {
	t.missed = t.missed || t.call != "" && b.Answers == t.call && b.Failed
}

// sendBacks is how many misses the attempt may send back.
func (l *launch) sendBacks() int { return max(0, replyschema.MaxSendBacks-l.SentBack) }

// outOfTries says that a miss may not be sent back. The CLI's own bound cannot
// say: it leaves out replies in words.
func (g *gate) outOfTries() bool {
	return g.toolSchema != "" && g.account.main.tries.sentBack >= g.sendBacks()
}

// limitAfterBatch is limitAfterTools, but a reply that the CLI has accepted stands at any limit.
func (g *gate) limitAfterBatch(h *hook) *provider.Failure {
	limit := g.limitAfterTools(h.AgentID, h.ToolCalls)
	for _, call := range h.ToolCalls {
		if call.Name != replyTool || h.AgentID != "" {
			continue
		}
		if skim.New(call.Response).Text() == replyAccepted {
			return nil
		}
		if g.outOfTries() {
			limit = missedSchema()
		}
	}
	return limit
}

// missedSchema leaves out the CLI's reason, which can quote the reply.
func missedSchema() *provider.Failure {
	return provider.Failf(provider.BadReply, "its reply does not match the replySchema")
}
