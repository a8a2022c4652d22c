package modelapi

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/internal/text/retryafter"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
)

const (
	maxErrorMessage = 1000
	// maxResetDistance keeps an absurd header from overflowing a Duration.
	maxResetDistance = 366 * 24 * time.Hour

	subscriptionHeader = "Anthropic-Ratelimit-Unified-"
)

// apiError is an error answer of OpenAI, Anthropic, vLLM or a gateway.
type apiError struct {
	status  int
	header  http.Header
	codes   []string // every machine-readable name that it gave
	param   string
	message string
	// inAnswer says that the error took the place of the rest of a model's answer.
	inAnswer bool
}

type errorRecord struct {
	Type    string         `json:"type"`
	Code    jsontext.Value `json:"code"` // a name, or vLLM's copy of the status
	Param   jsontext.Value `json:"param"`
	Message string         `json:"message"`
	Details struct {
		Code string `json:"error_code"`
	} `json:"details"`
}

// parseError reads an error's record from under "error" or, as older vLLM has
// it, from the top level. Failing that, the body is the message.
func parseError(status int, header http.Header, body []byte, mask plaintext.Masker) *apiError {
	var envelope struct {
		Error jsontext.Value `json:"error"`
	}
	if decode(body, &envelope) == nil && len(envelope.Error) > 0 {
		body = envelope.Error
	}
	var record errorRecord
	_ = decode(body, &record) // keep the fields that were read
	code := plainText(record.Code)
	// A gateway that has already sent 200 can only put the status in the record.
	if stated, err := strconv.Atoi(code); err == nil && status == http.StatusOK {
		status = stated
	}
	message := cmp.Or(record.Message, plainText(body), http.StatusText(status))
	return &apiError{
		status:  status,
		header:  header,
		codes:   []string{record.Type, code, record.Details.Code},
		param:   plainText(record.Param),
		message: mask.Line(message, maxErrorMessage),
	}
}

func (e *apiError) has(codes ...string) bool {
	return slices.ContainsFunc(codes, func(code string) bool { return slices.Contains(e.codes, code) })
}

func (e *apiError) says(phrases ...string) bool {
	return match.ContainsAny(strings.ToLower(e.message), phrases...)
}

// reason goes by codes, then by status, and by wording only where a vendor has
// nothing else.
func (e *apiError) reason() provider.Reason {
	switch {
	case e.status >= http.StatusInternalServerError, e.has("overloaded_error"):
		return provider.Overloaded
	case e.isQuota():
		return provider.Quota
	case e.has("model_not_found"), e.status == http.StatusNotFound:
		return provider.ModelUnavailable
	case e.has("content_filter", "content_policy_violation", "invalid_prompt", "cyber_policy"):
		return provider.Refusal
	case e.status == http.StatusUnauthorized, e.status == http.StatusForbidden:
		return provider.Auth
	case e.status == http.StatusTooManyRequests:
		return provider.RateLimit
	case e.status == http.StatusRequestTimeout:
		return provider.Network
	case e.isOverflow():
		return provider.ContextOverflow
	case e.says("not a chat model", "only supported in v1/responses", "function tools with reasoning_effort", "tool-call-parser"):
		return provider.ModelUnavailable
	case e.inAnswer && e.status == http.StatusOK:
		return provider.Overloaded
	}
	return provider.Crashed
}

// spentNothing says that the request was turned away. A gateway that lost the
// model's server, or failed after it had sent 200, may have left a model at work.
func (e *apiError) spentNothing() bool {
	if e.status/100 != 5 {
		return turnsAway(e.status)
	}
	lostUpstream := e.says("timeout", "timed out", "prematurely", "disconnected", "connection termination", "connection reset")
	return turnsAway(e.status) && !e.inAnswer && !lostUpstream
}

// turnsAway says whether a status is one by which a server declines a request.
func turnsAway(status int) bool {
	const clientClosed, overloaded = 499, 529
	switch status {
	case http.StatusRequestTimeout, clientClosed:
		return false
	case http.StatusInternalServerError, http.StatusNotImplemented, http.StatusServiceUnavailable, overloaded:
		return true
	}
	return status/100 == 3 || status/100 == 4
}

func (e *apiError) isQuota() bool {
	return e.status == http.StatusPaymentRequired ||
		e.has("insufficient_quota", "usage_limit_reached", "billing_hard_limit_reached", "billing_error", "enforced_spend_limit_reached") ||
		(e.status == http.StatusTooManyRequests && e.header.Get(subscriptionHeader+"Status") == "rejected") ||
		(e.status == http.StatusBadRequest && e.says("credit balance is too low", "api usage limits"))
}

func (e *apiError) isOverflow() bool {
	return e.status == http.StatusRequestEntityTooLarge ||
		e.has("context_length_exceeded", "exceed_context_size_error") ||
		e.says("context length", "context window", "context limit", "prompt is too long", "maximum model length", "max_tokens must be at least 1")
}

func (e *apiError) failure(to target, now time.Time) *provider.Failure {
	failure := &provider.Failure{
		Reason:  e.reason(),
		Message: fmt.Sprintf("%s answered %d: %s", to.address(), e.status, e.message),
	}
	if wait, asked := retryafter.Parse(e.header, now, maxResetDistance); asked {
		failure.ResetAt = now.Add(wait)
	}
	switch {
	case failure.Reason == provider.Auth && to.credential.secret == "":
		failure.Reason, failure.Message = provider.NoCredential, to.keyAdvice()
	case failure.Reason == provider.Auth:
		failure.Message += "; check " + to.credential.variable
	case failure.Reason == provider.Quota:
		if reset, err := strconv.ParseUint(e.header.Get(subscriptionHeader+"Reset"), 10, 33); err == nil {
			failure.ResetAt = time.Unix(int64(reset), 0) //nolint:gosec // 33 bits fit
		}
		failure.ModelOnly = match.ContainsAny(e.header.Get(subscriptionHeader+"Representative-Claim"), "opus", "sonnet")
	case e.status/100 == 3:
		failure.Reason = provider.Unavailable
		failure.Message += "; a key does not follow a redirect, so set baseUrl to the final address"
	}
	return failure
}
