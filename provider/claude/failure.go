package claude

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
)

const maxMessage = 1000

// outputLimit is the CLI's error when it has given up on continuing a reply that keeps reaching the token limit.
const outputLimit = "max_output_tokens"

// apiError is the CLI's own record of a failed model call, from the stream or the
// transcript. It never holds the agent's words or a tool's output.
type apiError struct {
	kind       string // coarse, such as "server_error"
	code       string // finer; newer versions only
	status     int    // 0 if there was no answer
	stopReason string
	message    string
	details    string
	limit      limitInfo
}

// limitInfo is the state of a subscription's quota.
type limitInfo struct {
	Status       string  `json:"status"`
	Window       string  `json:"rateLimitType"`
	ResetsAt     float64 `json:"resetsAt"`
	UsingOverage bool    `json:"isUsingOverage"`
	OverageInUse bool    `json:"overageInUse"`
	Windows      map[string]struct {
		Used     float64 `json:"utilization"`
		ResetsAt float64 `json:"resetsAt"`
	} `json:"unifiedWindows"`
}

// exhausted tells a quota from a plain 429, which is "rejected" too.
func (l limitInfo) exhausted() bool {
	return l.Status == "rejected" && (l.Window != "" || l.ResetsAt > 0)
}

func (l limitInfo) windows() []provider.QuotaWindow {
	var windows []provider.QuotaWindow
	for _, name := range slices.Sorted(maps.Keys(l.Windows)) {
		window := l.Windows[name]
		windows = append(windows, provider.QuotaWindow{Name: name, UsedRatio: window.Used, ResetsAt: epoch(window.ResetsAt)})
	}
	if _, listed := l.Windows[l.Window]; l.exhausted() && l.Window != "" && !listed {
		windows = append(windows, provider.QuotaWindow{Name: l.Window, UsedRatio: 1, ResetsAt: epoch(l.ResetsAt)})
	}
	return windows
}

// epoch is zero for a time that is absent or too far off to be written down.
func epoch(seconds float64) time.Time {
	const year9999 = 253_370_764_800
	if seconds <= 0 || seconds > year9999 {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0).UTC()
}

// failure classifies the error. hasCredential tells a login that could not be
// renewed from none at all: neither sends a request.
func (e *apiError) failure(hasCredential bool, mask plaintext.Masker) *provider.Failure {
	message := cmp.Or(e.message, e.details, e.code, e.kind, "Claude Code reported an error and gave no cause")
	failure := &provider.Failure{Reason: e.reason(hasCredential), Message: mask.Excerpt(message, maxMessage)}
	if failure.Reason == provider.Quota && e.kind != "billing_error" && e.limit.exhausted() {
		failure.ResetAt = epoch(e.limit.ResetsAt)
		failure.ModelOnly = strings.HasPrefix(e.limit.Window, "seven_day_")
	}
	return failure
}

func (e *apiError) reason(hasCredential bool) provider.Reason {
	limited := e.kind == "rate_limit" || e.status == http.StatusTooManyRequests
	switch {
	case e.stopReason == "refusal":
		return provider.Refusal
	case e.code == "no_credential", e.kind == "authentication_failed" && e.status == 0 && !hasCredential:
		return provider.NoCredential
	case e.kind == "billing_error", e.status == http.StatusPaymentRequired, e.code == "usage_limit_reached", limited && e.limit.exhausted():
		return provider.Quota
	case limited:
		return provider.RateLimit
	case e.kind == "authentication_failed", e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
		return provider.Auth
	case e.kind == "model_not_found", e.status == http.StatusNotFound:
		return provider.ModelUnavailable
	case e.status >= http.StatusInternalServerError, e.kind == "overloaded":
		return provider.Overloaded
	case e.kind == "server_error", e.status == http.StatusRequestTimeout, e.code == "connection_failed", e.code == "request_timeout":
		return provider.Network
	case e.code == "prompt_too_long", e.code == "blocking_limit", e.status == http.StatusRequestEntityTooLarge:
		return provider.ContextOverflow
	}
	return e.reasonByWords()
}

// reasonByWords is for a bad request, whose codes say no more than that.
func (e *apiError) reasonByWords() provider.Reason {
	words := strings.ToLower(e.message + " " + e.details)
	says := func(phrases ...string) bool { return match.ContainsAny(words, phrases...) }
	switch {
	case says("prompt is too long", "context window", "context limit"):
		return provider.ContextOverflow
	case says("credit balance", "usage limit"):
		return provider.Quota
	case e.status != http.StatusBadRequest:
		return provider.Crashed
	case says("messages.", "signature", "tool_use", "tool use concurrency", "thinking` block"):
		return provider.SessionLost
	case says("model"):
		return provider.ModelUnavailable
	}
	return provider.Crashed
}

// refusesSession says whether the CLI's words at start-up are about a session that
// it does not have, or that another account began.
func refusesSession(words string) bool {
	return match.ContainsAny(words, "No conversation found", "--allow-account-switch")
}

const notAsked = "Claude Code did not give the prompt to the model"
