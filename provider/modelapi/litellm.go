package modelapi

import (
	"errors"
	"net/http"
)

// When the model's server hangs up in mid-answer, LiteLLM still ends its Chat
// Completions stream with "stop" and a usage. Only that usage gives it away.

const (
	// maxOpeningCount is above the output count with which Anthropic opens a stream.
	maxOpeningCount = 16
	// maxBytesPerToken is four times that of prose or code.
	maxBytesPerToken = 16

	mayBeCutOff = "LiteLLM sent counts that may be its own estimate, as it does when the model's server hangs up, so an answer may be cut short"
)

var errLostUpstream = errors.New("LiteLLM ended the stream without the model's final counts, so it had lost the model's server")

// checkRelayedEnding returns an error if LiteLLM surely made up the end of a
// stream. If it only may have, the stream is marked as doubtful.
func (s *assembly) checkRelayedEnding(header http.Header) error {
	if !hasHeader(header, "x-litellm-") || s.answer.members["choices"] == nil {
		return nil
	}
	body := s.body()
	answer, err := new(chat).read(body)
	if err != nil || answer.ending() == endedInError || answer.ending() == endedRefused {
		return nil //nolint:nilerr // the answer's reader reports it
	}
	written, output := answer.bytesWritten(), answer.used.Tokens.Output
	switch estimated := looksEstimated(body); {
	case estimated && hasHeader(header, "llm_provider-openai-"): // whose own counts never look so
		delete(s.answer.members, "usage")
		return errLostUpstream
	case estimated:
		s.counted, s.doubtful = false, true
	case written == 0 && !s.counted, output > 0 && output < maxOpeningCount && written > output*maxBytesPerToken:
		return errLostUpstream
	}
	return nil
}

// looksEstimated is also true of the real counts of a server that gives no details of the prompt.
// Details of the output say nothing: an estimate has them for text, but not for a tool call alone.
func looksEstimated(body []byte) bool {
	counts := decodeOrZero[object](decodeOrZero[chatResponse](body).Usage)
	return len(counts) > 0 && present(counts["prompt_tokens_details"]) == nil
}

func (r reply) bytesWritten() int64 {
	size := len(r.text)
	for _, call := range r.toolCalls {
		size += len(call.name) + len(call.input)
	}
	return int64(size)
}
