package reasons

import (
	"strconv"
	"testing"

	"rig.internal/launcher/provider"
)

// LiteLLM 1.82.6 puts the status where the code belongs, and a vendor's own error only in the message.
func TestLiteLLMsErrors(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		status        int
		kind, message string
		want          provider.Reason
	}{
		{400, "no_db_connection", "No connected db.", provider.Auth},
		{401, "auth_error", "Authentication Error, Key is blocked.", provider.Auth},
		{401, "project_model_access_denied", "", provider.ModelUnavailable},
		{400, "None", "{'error': '/responses: Invalid model name passed in model=x.'}", provider.ModelUnavailable},
		{400, "budget_exceeded", "LiteLLM End User: u, exceeded budget for model=x", provider.Quota},
		{429, "None", "No deployments available - crossed budget: Exceeded budget for provider openai", provider.Quota},
		{429, "None", "No deployments available for selected model, Try again in 5 seconds.", provider.RateLimit},
		{429, "throttling_error", `litellm.RateLimitError: OpenAIException - {"error":{"code":"insufficient_quota"}}`, provider.Quota},
		{400, "", `litellm.BadRequestError: AnthropicException - b'{"error":{"message":"Your credit balance is too low"}}'`, provider.Quota},
		{400, "", "litellm.ContextWindowExceededError: Input tokens exceed the configured limit", provider.ContextOverflow},
		{500, "", `litellm.InternalServerError: AnthropicError - b'{"error":{"type":"overloaded_error"}}'`, provider.Overloaded},
	} {
		for _, from := range []Source{API, ClaudeCode, Codex} {
			if got := Read(from, row.status, body(row.kind, strconv.Itoa(row.status), row.message)).Reason(); got != row.want {
				t.Errorf("source %d, %d %s %q: got %s, want %s", from, row.status, row.kind, row.message, got, row.want)
			}
		}
	}
}
