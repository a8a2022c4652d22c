package standin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// chatError is an error answer of Chat Completions.
type chatError struct {
	status              int
	kind, code, message string
}

func (b chatBody) fault(fault Fault) (chatError, bool) {
	noCredit := chatError{http.StatusTooManyRequests, "insufficient_quota", "insufficient_quota", "You exceeded your current quota, please check your plan and billing details."}
	overflow := chatError{http.StatusBadRequest, "", "context_length_exceeded", "Input tokens exceed the configured limit of 272000 tokens."}
	if b.onVLLM() {
		overflow.message = "This model's maximum context length is 32768 tokens. However, your request has 40211 input tokens. Please reduce the length of the input messages."
	}
	failure, fails := map[Fault]chatError{
		Unauthorized:    {http.StatusUnauthorized, "", "invalid_api_key", "Incorrect API key provided."},
		Quota:           noCredit, // an API key has no subscription windows
		ModelQuota:      noCredit,
		NoCredit:        noCredit,
		RateLimit:       {http.StatusTooManyRequests, "tokens", "rate_limit_exceeded", "Rate limit reached for " + b.Model + " on tokens per min."},
		Overloaded:      {http.StatusServiceUnavailable, "server_error", "server_is_overloaded", "The engine is currently overloaded."},
		ServerError:     {http.StatusInternalServerError, "server_error", "", "The server had an error while processing your request."},
		UnknownModel:    {http.StatusNotFound, "", "model_not_found", "The model `" + b.Model + "` does not exist."},
		ContextOverflow: overflow,
	}[fault]
	return failure, fails
}

// invalid finds what the real servers are known to reject in a request.
func (b chatBody) invalid() (chatError, bool) {
	reject := func(message string) (chatError, bool) {
		return chatError{status: http.StatusBadRequest, message: message}, true
	}
	reasons := strings.HasPrefix(b.Model, "gpt-5") || strings.HasPrefix(b.Model, "gpt-6")
	if reasons && b.MaxTokens > 0 {
		return reject("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.")
	}
	if reasons && b.Temperature != nil && b.Effort != "" && b.Effort != "none" {
		return reject("Unsupported value: 'temperature' does not support this value with this model.")
	}
	var unanswered []string
	for _, message := range b.Messages {
		unanswered = slices.DeleteFunc(unanswered, func(id string) bool { return id == message.ToolCallID })
		for _, call := range message.ToolCalls {
			if b.onVLLM() && !json.Valid([]byte(call.Function.Arguments)) {
				return reject("Expecting value: line 1 column 1 (char 0)")
			}
			unanswered = append(unanswered, call.ID)
		}
	}
	if len(unanswered) > 0 {
		return reject("An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'.")
	}
	return chatError{}, false
}

// object is the answer's body. vLLM has no error codes: it repeats the status.
func (e chatError) object(onVLLM bool) Object {
	record := Object{"message": e.message, "type": cmp.Or(e.kind, "invalid_request_error"), "param": nil, "code": nil}
	switch {
	case onVLLM:
		record["type"], record["code"] = strings.ReplaceAll(http.StatusText(e.status), " ", "")+"Error", e.status
	case e.code != "":
		record["code"] = e.code
	}
	return Object{"error": record}
}
