package modelapi

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/provider"
)

// conversation is one attempt's messages, in one API's terms. It does no I/O.
type conversation interface {
	// request returns the body of the next model call.
	request(parameters, []tool) any
	// read takes in the model's answer, unless that ended in an error. A reply
	// that cannot be read still has whatever usage could be.
	read(body []byte) (reply, error)
	// answer adds the results of the last reply's tool calls.
	answer([]toolResult)
	// say adds a message of the user's.
	say(text string)
}

type object = map[string]jsontext.Value

type toolCall struct {
	id, name string
	input    string // as the model wrote it, so not always JSON
}

type toolResult struct {
	id      string
	content string
	shown   string // the content, for a person
	failed  bool
	// dropped says what the model was not given of the tool's output.
	dropped []string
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

// decodeOrZero takes a value that is malformed in any part as absent.
func decodeOrZero[V any](data []byte) V {
	var value, zero V
	if decode(data, &value) != nil {
		return zero
	}
	return value
}

// encode sorts map keys, as a prompt is only cached while its bytes stay the same.
func encode(value any) ([]byte, error) {
	return json.Marshal(value, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), json.Deterministic(true))
}

// present returns a member's value, or nil if it is absent, null or empty.
func present(value jsontext.Value) []byte {
	switch string(value) {
	case "", "null", "false", `""`, "{}":
		return nil
	}
	return value
}

func quoted(text string) jsontext.Value {
	value, _ := encode(text) // any string encodes
	return value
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
