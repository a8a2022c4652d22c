package codex

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
)

// refusedRefresh is the code of a login that the sign-in service no longer renews.
const refusedRefresh = "unauthorized"

// classifyError gives the reason for one of Codex's errors: by its code, else
// its HTTP status, else its words. Now is in Codex's time zone.
func classifyError(cause turnError, limits rateLimits, now time.Time, mask plaintext.Masker) *provider.Failure {
	code, status := cause.code()
	message := cause.Message
	reason := cmp.Or(reasonOfCode(code), reasonOfStatus(cmp.Or(status, statusIn(message))), reasonOfWords(message))
	if reason == "" && match.ContainsAny(code, "connection_failed", "stream_disconnected") && status == 0 {
		reason = provider.Network
	}
	failure := &provider.Failure{Reason: cmp.Or(reason, provider.Crashed), Message: cmp.Or(mask.Line(message, maxQuoted), "Codex's turn failed with no message")}
	switch reason {
	case provider.Quota:
		full, reset := limits.exhausted()
		failure.ResetAt = reset
		if reset.IsZero() {
			failure.ResetAt = resetIn(message, now)
		}
		failure.ModelOnly = full && limits.modelOnly() || strings.Contains(message, "usage limit for ")
	case provider.RateLimit:
		failure.ResetAt = resetIn(message, now)
	}
	return failure
}

func reasonOfCode(code string) provider.Reason {
	switch code {
	case "usage_limit_exceeded":
		return provider.Quota
	case "rate_limit_exceeded":
		return provider.RateLimit
	case "server_overloaded", "internal_server_error":
		return provider.Overloaded
	case refusedRefresh:
		return provider.Auth
	case "model_not_found":
		return provider.ModelUnavailable
	case "context_window_exceeded":
		return provider.ContextOverflow
	case "cyber_policy", "bio_policy", "invalid_prompt", "misalignment_policy_violation":
		return provider.Refusal
	}
	return ""
}

func reasonOfStatus(status int) provider.Reason {
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return provider.Auth
	case status == http.StatusPaymentRequired:
		return provider.Quota
	case status == http.StatusNotFound:
		return provider.ModelUnavailable
	case status == http.StatusRequestTimeout:
		return provider.Network
	case status == http.StatusTooManyRequests:
		return provider.RateLimit
	case status >= http.StatusInternalServerError:
		return provider.Overloaded
	}
	return ""
}

// wordings is in order of precedence: Codex wraps a cause in "stream disconnected".
var wordings = []struct {
	reason  provider.Reason
	phrases []string
}{
	{provider.SessionLost, []string{
		"invalid_encrypted_content", "encrypted content", "no tool output found for", "no tool call found for",
		"was provided without its required", "items are not persisted",
	}},
	{provider.Quota, []string{"hit your usage limit", "quota exceeded", "to use codex with", "out of credits"}},
	{provider.RateLimit, []string{"rate limit"}},
	{provider.Overloaded, []string{"at capacity", "high demand", "overloaded", "an error occurred while processing"}},
	// Codex loses its network policy when the login changes under it.
	{provider.Auth, []string{"access token could not be refreshed", "application network policy is unavailable"}},
	{provider.ModelUnavailable, []string{"model is not supported", "model does not exist", "model_not_found", "requires a newer version of codex"}},
	{provider.ContextOverflow, []string{"ran out of room", "context_length_exceeded"}},
	{provider.Refusal, []string{"flagged for possible", "flagged as potentially violating", "content_filter"}},
	{provider.BadReply, []string{"reason: max_output_tokens"}},
	{provider.Network, []string{"stream disconnected", "waiting for network", "connection failed", "error sending request", "timed out"}},
}

func reasonOfWords(message string) provider.Reason {
	message = strings.ToLower(message)
	for _, wording := range wordings {
		if match.ContainsAny(message, wording.phrases...) {
			return wording.reason
		}
	}
	return ""
}

var (
	statusPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:unexpected status|last status:) (\d{3})\b`) })
	resetPattern  = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)try again (?:in (\d+(?:\.\d+)?) ?(ms|s|m|h)|at (?:(\w{3} \d{1,2})\w\w(, \d{4} ))?(\d{1,2}:\d\d [AP]M))`)
	})
)

func statusIn(message string) int {
	found := statusPattern().FindStringSubmatch(message)
	if found == nil {
		return 0
	}
	status, _ := strconv.Atoi(found[1])
	return status
}

// resetIn reads "try again in 11s", "at 6:46 AM" or "at Dec 28th, 2026 6:46 AM".
func resetIn(message string, now time.Time) time.Time {
	found := resetPattern().FindStringSubmatch(message)
	if found == nil {
		return time.Time{}
	}
	if wait, err := time.ParseDuration(found[1] + found[2]); err == nil {
		return now.Add(wait).UTC()
	}
	const dateLayout = "Jan 2, 2006 "
	date := cmp.Or(found[3]+found[4], now.Format(dateLayout))
	reset, err := time.ParseInLocation(dateLayout+"3:04 PM", date+found[5], now.Location())
	if err != nil {
		return time.Time{}
	}
	return reset.Add(time.Minute).UTC() // the message drops the seconds
}

// classifyExit gives the reason for a Codex that ended with no result.
func classifyExit(exit proc.Exit, turnStarted bool, mask plaintext.Masker) *provider.Failure {
	said := stderrEnding(exit.Stderr, turnStarted, mask)
	switch {
	case turnStarted: // from here on, stderr may quote a tool
	case match.ContainsAny(exit.Stderr, "no rollout found for thread id", "is archived", "failed to load thread", "failed to read thread"):
		return provider.Failf(provider.SessionLost, "%s", said)
	case strings.Contains(exit.Stderr, "exceeds the maximum length"):
		return provider.Failf(provider.ContextOverflow, "%s", said)
	case exit.Code == 126 || exit.Code == 127: // the npm shim found no Node
		return provider.Failf(provider.Unavailable, "cannot start Codex: %s", said)
	}
	return provider.Failf(provider.Crashed, "Codex ended without a result (%s): %s", exit, cmp.Or(said, "nothing on stderr"))
}

// stderrEnding is the masked end of stderr, without the log lines that any run has.
func stderrEnding(stderr string, turnStarted bool, mask plaintext.Masker) string {
	var kept []string
	for line := range strings.Lines(stderr) {
		if !match.ContainsAny(line, "Z ERROR ", "Z  WARN ", "Z  INFO ") {
			kept = append(kept, line)
		}
	}
	said := strings.Join(kept, "")
	if strings.Trim(said, plaintext.CutMark+"\n") == "" && !turnStarted {
		said = stderr // the log is all there is, and cannot quote the agent yet
	}
	return plaintext.OneLine(mask.Ending(said, maxQuoted))
}
