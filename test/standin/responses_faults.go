package standin

import (
	"io"
	"math"
	"net/http"
	"strconv"
	"time"
)

const responsesWindowMinutes, responsesWeekMinutes = 5 * 60, 7 * 24 * 60

func failResponses(w http.ResponseWriter, step Step, request Request) {
	if step.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(step.RetryAfter.Seconds()))))
	}
	refuse := func(status int, kind, code, message string) {
		writeResponsesJSON(w, status, Object{"error": Object{"type": kind, "code": code, "message": message}})
	}
	breakOff := func(code, message string) {
		w.Header().Set("Content-Type", "text/event-stream")
		writeEvent(w, Object{"type": "response.created", "response": Object{"id": "resp_failed"}})
		writeEvent(w, responsesFailure(code, message))
	}
	const invalid = "invalid_request_error"
	switch step.Fault {
	case Unauthorized:
		refuse(http.StatusUnauthorized, invalid, "invalid_api_key", "Incorrect API key provided.")
	case Quota, ModelQuota:
		exhaustResponsesQuota(w, step, request.Model)
	case NoCredit:
		refuse(http.StatusTooManyRequests, "insufficient_quota", "insufficient_quota", "You exceeded your current quota.")
	case RateLimit:
		refuse(http.StatusTooManyRequests, "requests", "rate_limit_exceeded", "Rate limit reached.")
	case Overloaded:
		refuse(http.StatusServiceUnavailable, "server_error", "server_is_overloaded", "The server is overloaded.")
	case NoCapacity:
		breakOff("server_is_overloaded", "The server is overloaded.")
	case UnknownModel:
		refuse(http.StatusNotFound, invalid, "model_not_found", "The model does not exist or you do not have access to it.")
	case RejectHistory:
		refuse(http.StatusBadRequest, invalid, "invalid_encrypted_content", "The encrypted content could not be verified.")
	case ContextOverflow:
		breakOff("context_length_exceeded", "Your input exceeds the context window of this model.")
	case Refusal:
		breakOff("cyber_policy", "This request was flagged for possible cybersecurity risk.")
	default:
		refuse(http.StatusInternalServerError, "server_error", "server_error", "The server had an error.")
	}
}

func exhaustResponsesQuota(w http.ResponseWriter, step Step, model string) {
	limit := "x-codex"
	if step.Fault == ModelQuota {
		limit = "x-codex-other"
		w.Header().Set("X-Codex-Active-Limit", "codex_other")
		w.Header().Set(limit+"-limit-name", model)
	}
	reset := setResponsesWindow(w.Header(), limit, 1, step)
	writeResponsesJSON(w, http.StatusTooManyRequests, Object{"error": Object{
		"type": "usage_limit_reached", "message": "The usage limit has been reached", "plan_type": "pro", "resets_at": reset.Unix(),
	}})
}

func reportResponsesQuota(header http.Header, step Step, chatGPT bool) {
	switch {
	case step.Overage:
		setResponsesWindow(header, "x-codex", 1, step)
		header.Set("X-Codex-Credits-Has-Credits", "true")
		header.Set("X-Codex-Credits-Unlimited", "false")
		header.Set("X-Codex-Credits-Balance", "100")
	case step.QuotaUsed > 0:
		setResponsesWindow(header, "x-codex", step.QuotaUsed, step)
	case chatGPT: // whose every response has the plan's windows
		setResponsesWindow(header, "x-codex", 0.01, step)
	}
}

func setResponsesWindow(header http.Header, limit string, used float64, step Step) (reset time.Time) {
	set := func(window string, used float64, minutes int, reset time.Time) {
		header.Set(limit+window+"-used-percent", strconv.FormatFloat(used*100, 'f', 2, 64))
		header.Set(limit+window+"-window-minutes", strconv.Itoa(minutes))
		header.Set(limit+window+"-reset-at", strconv.FormatInt(reset.Unix(), 10))
	}
	reset = step.reset()
	set("-primary", used, responsesWindowMinutes, reset)
	if step.WeekUsed > 0 {
		set("-secondary", step.WeekUsed, responsesWeekMinutes, step.WeekReset())
	}
	return reset
}

func writeResponsesJSON(w http.ResponseWriter, status int, body Object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, encode(body))
}
