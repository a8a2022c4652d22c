package modelapi

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
)

// conversation is one attempt's messages, in one API's terms. It does no I/O.
type conversation interface {
	// request returns the body of the next model call.
	request(parameters, []tool) any
	// read takes in the model's answer. A reply that comes with an error still
	// has whatever usage could be read.
	read(body []byte) (reply, error)
	// answer adds the results of the last reply's tool calls.
	answer([]toolResult)
}

// reply is one answer of a model.
type reply struct {
	model     string
	text      string
	toolCalls []toolCall
	cutOff    bool
	refused   bool

	tokens  pricing.Tokens
	counted bool // the server reported usage, and it adds up
	fast    bool
}

type toolCall struct {
	id, name string
	input    string // as the model wrote it, so not always JSON
}

type toolResult struct {
	id      string
	content string
	failed  bool
}

// maxTokenCount is far above any real request, and keeps sums from overflowing.
const maxTokenCount = 1 << 32

// count records the usage, unless it is impossible.
func (r *reply) count(tokens pricing.Tokens) {
	if plausible(tokens) {
		r.tokens, r.counted = tokens, true
	}
}

func plausible(tokens pricing.Tokens) bool {
	counts := []int64{tokens.Input, tokens.Output, tokens.CacheRead, tokens.CacheWriteShort, tokens.CacheWriteLong}
	return slices.Min(counts) >= 0 && slices.Max(counts) <= maxTokenCount && tokens.Total() > 0
}

// dialogue is the history and the prompt, less blank messages, which the APIs reject.
func dialogue(request provider.Request) []provider.Message {
	said := slices.DeleteFunc(slices.Clone(request.History), func(message provider.Message) bool {
		return strings.TrimSpace(message.Content) == ""
	})
	return append(said, provider.Message{Role: "user", Content: request.Prompt})
}

func decode(data []byte, into any) error {
	return json.Unmarshal(data, into, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

// encode sorts map keys, as a prompt is only cached while its bytes stay the same.
func encode(value any) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))
}

// plainText returns a JSON string's contents, nothing for null, and any other
// value as it was written.
func plainText(value jsontext.Value) string {
	var text string
	if len(value) > 0 && decode(value, &text) != nil {
		return string(value)
	}
	return text
}
