package codex

import (
	"testing"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
)

func TestErrorsWithNoRecording(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		info, message string
		want          provider.Reason
	}{
		{`"usage_limit_exceeded"`, "To use Codex with your ChatGPT plan, upgrade to Plus.", provider.Quota},
		{`"rate_limit_exceeded"`, "rate limit exceeded: slow down", provider.RateLimit},
		{`"other"`, "stream disconnected before completion: stream closed before response.completed", provider.Network},
		{`{"http_connection_failed":{"http_status_code":null}}`, "a new wording", provider.Network},
		{`{"http_connection_failed":{"http_status_code":502}}`, "a new wording", provider.Overloaded},
		{`"other"`, `{"error":{"message":"Unsupported value: 'max'","param":"reasoning.effort"}}`, provider.Crashed},
		{`"other"`, `{"error":{"code":"invalid_encrypted_content"}}`, provider.SessionLost},
		{`"other"`, `{"error":{"message":"No tool output found for function call call_1."}}`, provider.SessionLost},
		{`"other"`, "Fatal error: application network policy is unavailable", provider.Auth},
		{`"bio_policy"`, "a rate limit is mentioned, but the code decides", provider.Refusal},
		{`"invalid_prompt"`, "", provider.Refusal},
		{``, "You’ve hit your usage limit.", provider.Quota},
		{``, "unexpected status 503 Service Unavailable", provider.Overloaded},
	} {
		got := classifyError(turnError{Message: row.message, Info: []byte(row.info)}, rateLimits{}, time.Now(), nil)
		if got.Reason != row.want || got.Message == "" {
			t.Errorf("%s %q gives %v, want %s", row.info, row.message, got, row.want)
		}
	}
}

func TestResetInAMessage(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, 12, 25, 5, 0, 0, 0, time.FixedZone("", 2*60*60))
	for message, want := range map[string]string{
		"… or try again at 6:46 AM.":                "2026-12-25T04:47:00Z",
		"Try again at Jan 2nd, 2027 11:59 PM.":      "2027-01-02T22:00:00Z",
		"Rate limit reached. Try again in 11.5s.":   "2026-12-25T03:00:11Z",
		"try again at 66:99 AM, or try again later": "0001-01-01T00:00:00Z",
	} {
		if got := resetIn(message, now).Format(time.RFC3339); got != want {
			t.Errorf("%q resets at %s, want %s", message, got, want)
		}
	}
}

func TestExitWithNoResult(t *testing.T) {
	t.Parallel()
	const lost = "no rollout found for thread id 1"
	for _, row := range []struct {
		exit    proc.Exit
		started bool
		want    provider.Reason
	}{
		{proc.Exit{Code: 1, Stderr: "Error: thread 1 already has an active writer"}, false, provider.Crashed},
		{proc.Exit{Code: 1, Stderr: "thread/resume failed: list_turns is not supported yet (code -32601)"}, false, provider.SessionLost},
		{proc.Exit{Code: 1, Stderr: lost}, false, provider.SessionLost},
		{proc.Exit{Code: 1, Stderr: "a tool printed: " + lost}, true, provider.Crashed},
		{proc.Exit{Code: 127, Stderr: "env: node: No such file or directory"}, false, provider.Unavailable},
		{proc.Exit{}, true, provider.Crashed},
	} {
		if got := classifyExit(row.exit, row.started, nil); got.Reason != row.want {
			t.Errorf("%+v gives %v", row, got)
		}
	}
}
