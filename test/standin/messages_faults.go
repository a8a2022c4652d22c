package standin

import (
	"encoding/json"
	"math"
	"net/http"
	"strconv"
)

// messagesError is an error answer of the Messages API.
type messagesError struct {
	status        int
	kind, message string
}

func messagesFault(fault Fault, model string) (messagesError, bool) {
	const statusOverloaded = 529
	failure, fails := map[Fault]messagesError{
		Unauthorized:    {http.StatusUnauthorized, "authentication_error", "Invalid authentication credentials"},
		Quota:           {http.StatusTooManyRequests, "rate_limit_error", "This request would exceed your account's rate limit."},
		ModelQuota:      {http.StatusTooManyRequests, "rate_limit_error", "This request would exceed your account's rate limit."},
		NoCredit:        {http.StatusBadRequest, "invalid_request_error", "Your credit balance is too low to access the Anthropic API."},
		RateLimit:       {http.StatusTooManyRequests, "rate_limit_error", "Rate limited"},
		Overloaded:      {statusOverloaded, "overloaded_error", "Overloaded"},
		ServerError:     {http.StatusInternalServerError, "api_error", "Internal server error"},
		UnknownModel:    {http.StatusNotFound, "not_found_error", "model: " + model},
		ContextOverflow: {http.StatusBadRequest, "invalid_request_error", "prompt is too long: 1200000 tokens > 1000000 maximum"},
		RejectHistory:   {http.StatusBadRequest, "invalid_request_error", "messages.1.content.0: Invalid `signature` in `thinking` block"},
	}[fault]
	return failure, fails
}

func (e messagesError) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.status)
	_ = json.NewEncoder(w).Encode(Object{"type": "error", "error": Object{"type": e.kind, "message": e.message}})
}

// setMessagesLimits writes the headers that tell a subscriber about its quota.
func setMessagesLimits(header http.Header, step Step) {
	if step.RetryAfter > 0 {
		header.Set("Retry-After", strconv.Itoa(int(math.Ceil(step.RetryAfter.Seconds()))))
	}
	reset := strconv.FormatInt(step.reset().Unix(), 10)
	set := func(name, value string) { header.Set("anthropic-ratelimit-unified-"+name, value) }
	claim := func(status, window string) {
		set("status", status)
		set("representative-claim", window)
		set("reset", reset)
	}
	used := func(ratio float64) {
		set("5h-utilization", strconv.FormatFloat(ratio, 'f', -1, 64))
		set("5h-reset", reset)
	}
	if step.WeekUsed > 0 {
		set("7d-utilization", strconv.FormatFloat(step.WeekUsed, 'f', -1, 64))
		set("7d-reset", strconv.FormatInt(step.WeekReset().Unix(), 10))
	}
	switch {
	case step.Fault == Quota:
		claim("rejected", "five_hour")
		used(1)
		set("overage-status", "rejected")
	case step.Fault == ModelQuota:
		claim("rejected", "seven_day_opus")
		set("overage-status", "rejected")
	case step.Overage:
		claim("rejected", "five_hour")
		used(1)
		set("overage-status", "allowed")
	case step.QuotaUsed > 0:
		claim("allowed", "five_hour")
		used(step.QuotaUsed)
	}
}
