package claude

import (
	"net/http"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// Claude Code asks again unstreamed, and LiteLLM passes on the half of that answer that it got.
func TestAGatewaysMalformedAnswerIsNoCrash(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5", "maxRetries": 0})
	half := standin.Error{Status: http.StatusOK, Body: `{"content":[{"text":"Ha`}
	w.API.Script(standin.Anthropic, standin.Step{Text: "Half.", Fault: standin.BreakOff}, standin.Step{Error: &half, Forever: true})

	if event := w.Run("Go.").Exits(75).Result().Event; event.Reason != "network" || event.Exact {
		t.Errorf("the reason is %q and exact %t, want an inexact network failure", event.Reason, event.Exact)
	}
}
