package claude

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/provider/internal/reasons"
	"rig.internal/launcher/provider/internal/windows"
)

const maxMessage = 1000

// outputLimit is the CLI's error when it has given up on continuing a reply that keeps reaching the token limit.
const outputLimit = "max_output_tokens"

// apiError is the CLI's own record of a failed model call, from the stream or the
// transcript. It never holds the agent's words or a tool's output.
type apiError struct {
	kind       string // coarse, such as "server_error"
	code       string // finer; newer versions only
	apiCode    string // the API's own
	apiType    string
	status     int // 0 if there was no answer
	stopReason string
	message    string
	details    string
	limit      limitInfo
	answer     reasons.Error // the last that the debug log quoted, which has what the CLI drops
}

// limitInfo is the state of a subscription's quota.
type limitInfo struct {
	Status       string   `json:"status"`
	Window       string   `json:"rateLimitType"`
	ResetsAt     float64  `json:"resetsAt"`
	Used         *float64 `json:"utilization"`
	UsingOverage bool     `json:"isUsingOverage"`
	OverageInUse bool     `json:"overageInUse"`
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
	var readings []provider.QuotaWindow
	for _, name := range slices.Sorted(maps.Keys(l.Windows)) {
		window := l.Windows[name]
		readings = append(readings, provider.QuotaWindow{Name: name, UsedRatio: window.Used, ResetsAt: epoch(window.ResetsAt)})
	}
	switch _, listed := l.Windows[l.Window]; {
	case l.Window == "":
	case l.exhausted():
		return windows.WithFull(readings, l.Window, epoch(l.ResetsAt))
	case !listed && l.Used != nil:
		return append(readings, provider.QuotaWindow{Name: l.Window, UsedRatio: *l.Used, ResetsAt: epoch(l.ResetsAt)})
	}
	return readings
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
	cause := e.decode(hasCredential)
	failure := &provider.Failure{Reason: cause.Reason(), Message: mask.Excerpt(message, maxMessage) + cause.Advice()}
	if failure.Reason == provider.Quota && e.kind != "billing_error" && e.limit.exhausted() {
		failure.ResetAt = epoch(e.limit.ResetsAt)
		failure.ModelOnly = strings.HasPrefix(e.limit.Window, "seven_day_") || slices.Contains(cause.Codes, reasons.CreditsRequired)
	}
	return failure
}

func (e *apiError) decode(hasCredential bool) reasons.Error {
	cause := reasons.Error{
		From: reasons.ClaudeCode, Codes: []string{e.apiCode, e.apiType}, Kinds: []string{e.stopReason, e.code, e.kind},
		Status: e.status, Message: e.message + " " + e.details,
	}
	// A hook's record has its status only in its words.
	if status := e.answer.Status; status != 0 && (status == e.status || strings.Contains(e.message, "API Error: "+strconv.Itoa(status))) {
		cause.Codes = append(cause.Codes, e.answer.Codes...)
		cause.Message += " " + e.answer.Message
	}
	if limited := e.kind == "rate_limit" || e.status == http.StatusTooManyRequests; limited && e.limit.exhausted() {
		cause.Codes = slices.Insert(cause.Codes, 0, reasons.UsageLimit)
	}
	if e.kind == "authentication_failed" && e.status == 0 && !hasCredential {
		cause.Kinds = []string{"no_credential"}
	}
	return cause
}

// askedInVain is the failure of a CLI that retries an account's trouble as if it could pass.
// A refused credential is left to refusedCredential, as the CLI may renew it.
func (d *debugLog) askedInVain(mask plaintext.Masker) *provider.Failure {
	if !d.retried || d.refusals > 0 {
		return nil
	}
	if reason := d.answer.Reason(); reasons.OfAccount(reason) {
		return provider.Failf(reason, "the API answered %d: %s", d.answer.Status, mask.Line(d.answer.Message, maxMessage))
	}
	return nil
}

// refusesSession says whether the CLI's words at start-up are about a session that
// it does not have, or that another account began.
func refusesSession(words string) bool {
	return match.ContainsAny(words, "No conversation found", "--allow-account-switch")
}

const notAsked = "Claude Code did not give the prompt to the model"
