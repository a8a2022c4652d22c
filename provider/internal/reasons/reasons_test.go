package reasons

import (
	"fmt"
	"strings"
	"testing"

	"rig.internal/launcher/provider"
)

var (
	sources  = []Source{API, ClaudeCode, Codex}
	statuses = []int{0, 200, 400, 401, 402, 403, 404, 429, 500, 503}
)

func body(kind, code, message string) []byte {
	return fmt.Appendf(nil, `{"error":{"type":%q,"code":%q,"message":%q}}`, kind, code, message)
}

func TestAccountTroubleIsTheSameWithAnyStatus(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]provider.Reason{
		`{"error":{"type":"rate_limit_error","details":{"error_code":"contract_spend_limit_reached"}}}`: provider.Quota,
		`{"error":{"type":"invalid_request_error","details":{"error_code":"organization_on_hold"}}}`:    provider.Auth,
		`{"error":{"type":"insufficient_quota","code":"a_code_of_tomorrow"}}`:                           provider.Quota,
		`{"error":{"type":"budget_exceeded","code":"400"}}`:                                             provider.Quota,
		`{"error":{"type":null,"message":"litellm.RateLimitError: You exceeded your current quota."}}`:  provider.Quota,
		`{"error":{"type":"invalid_request_error","message":"You’re out of extra usage."}}`:             provider.Quota,
		`{"error":{"type":"api_error","message":"Your credit balance is too low."}}`:                    provider.Quota,
		`{"error":{"type":"invalid_request_error","message":"This organization has been disabled."}}`:   provider.Auth,
	} {
		for _, from := range sources {
			for _, status := range statuses {
				if got := Read(from, status, []byte(answer)).Reason(); got != want {
					t.Errorf("source %d, %d %s: got %s, want %s", from, status, answer, got, want)
				}
			}
		}
	}
}

func TestAProxysAnswerSaysNothingOfTheAccount(t *testing.T) {
	t.Parallel()
	for _, answer := range []string{
		"<!DOCTYPE html>\n<html><title>Sign in</title>You are out of credits. The model content_filter</html>",
		"<h1>This organization has been disabled</h1>",
		string(body("", "", "litellm.APIError: <html><body>Forbidden</body></html>")),
		"RBAC: access denied",
		"error code: 1020",
	} {
		for _, from := range sources {
			for _, status := range statuses {
				want := byStatus(status)
				if OfAccount(want) {
					want = provider.Network
				} else if want == "" {
					want = provider.Crashed
				}
				cause := Read(from, status, []byte(answer))
				if got := cause.Reason(); got != want || (cause.Advice() != "") != (want == provider.Network) {
					t.Errorf("source %d, %d %q: got %s%s, want %s", from, status, answer, got, cause.Advice(), want)
				}
			}
		}
	}
}

func TestCodeThenStatusThenWords(t *testing.T) {
	t.Parallel()
	const gemini = "You exceeded your current quota. See https://ai.google.dev/gemini-api/docs/rate-limits. Please retry in 20s."
	for name, row := range map[string]struct {
		cause Error
		want  provider.Reason
	}{
		"a code before its status":     {Read(API, 500, body("", "context_length_exceeded", "")), provider.ContextOverflow},
		"a code before plain words":    {Read(API, 429, body("", "credits_required", "You're out of usage credits")), provider.ModelUnavailable},
		"a code beside a quoted page":  {Read(API, 429, body("insufficient_quota", "", "<html>")), provider.Quota},
		"a status before a broad code": {Read(API, 429, body("api_error", "", "")), provider.RateLimit},
		"a status before loose words":  {Read(API, 429, body("", "", "too many for the context window")), provider.RateLimit},
		"a broad code in a stream":     {Read(API, 200, body("rate_limit_error", "", "")), provider.RateLimit},
		"a broad code on a 400":        {Read(API, 400, body("api_error", "", "no such field")), provider.Crashed},
		"no capacity as a 429":         {Read(API, 429, body("resource_unavailable", "flex_unavailable", "")), provider.Overloaded},
		"Gemini's limit per minute":    {Read(API, 429, body("", "", gemini)), provider.RateLimit},
		"Vertex's limit per minute":    {Read(ClaudeCode, 429, body("", "", "Quota exceeded for aiplatform.googleapis.com")), provider.RateLimit},
		"not your usage limit":         {Read(ClaudeCode, 429, []byte("Server is limiting requests (not your usage limit)")), provider.RateLimit},
		"LiteLLM's unknown model":      {Read(Codex, 400, body("None", "400", "Invalid model name passed in model=x")), provider.ModelUnavailable},
		"LiteLLM's forbidden model":    {Read(API, 401, body("key_model_access_denied", "401", "")), provider.ModelUnavailable},
		"a bare 401":                   {Error{From: API, Status: 401, Message: "unauthorized", NotJSON: true}, provider.Auth},
		"a bare 403":                   {Error{From: API, Status: 403, Message: "denied", NotJSON: true}, provider.Network},
		"a history on a CLI":           {Read(Codex, 400, body("", "invalid_encrypted_content", "")), provider.SessionLost},
		"a history on an API":          {Read(API, 400, body("", "invalid_encrypted_content", "")), provider.Crashed},
		"one CLI's words on an API":    {Read(API, 400, body("", "", "messages.0: this model timed out")), provider.Crashed},
		"one CLI's kind as a code":     {Read(ClaudeCode, 400, body("budget_exhausted", "", "")), provider.Crashed},
	} {
		if got := row.cause.Reason(); got != row.want {
			t.Errorf("%s: got %s, want %s", name, got, row.want)
		}
	}
}

func TestPhrasesAreInLowerCase(t *testing.T) {
	t.Parallel()
	for _, table := range [][]wording{plainWords, looseWords, {{phrases: briefLimitWords}, {phrases: proxyWords}}} {
		for _, row := range table {
			if all := strings.Join(row.phrases, "|"); all != strings.ToLower(all) {
				t.Errorf("one of %q can never match", row.phrases)
			}
		}
	}
}
