package modelapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

type chatMessage struct {
	Role       string         `json:"role"`
	Content    jsontext.Value `json:"content"` // a string, a list of parts, or null
	ToolCalls  []chatToolCall `json:"tool_calls,omitempty"`
	ToolCallID string         `json:"tool_call_id,omitzero"`
	// FunctionCall is the older form of a tool call. Some servers send both.
	FunctionCall chatFunctionCall `json:"function_call,omitzero"`
	// Extensions is all the rest. Servers keep a model's reasoning there, each
	// under a name of its own, and some refuse to go on without it.
	Extensions object `json:",embed"`
}

type chatToolCall struct {
	ID         string           `json:"id"`
	Type       string           `json:"type"`
	Function   chatFunctionCall `json:"function"`
	Extensions object           `json:",embed"`
}

type chatFunctionCall struct {
	Name       string         `json:"name"`
	Arguments  jsontext.Value `json:"arguments"` // JSON in a string; on some servers, an object
	Extensions object         `json:",embed"`
}

// asSentBack returns the model's message, changed only where a server would
// reject its own words, and gives the answer its tool calls. Position makes up
// the ids that a server left out.
func (m chatMessage) asSentBack(answer *reply, position int) chatMessage {
	if len(m.ToolCalls) == 0 && m.FunctionCall.Name != "" {
		m.ToolCalls = []chatToolCall{{Function: m.FunctionCall}}
	}
	// A gateway may put the calls in the content, or repeat them there.
	inContent := answer.toolCalls
	if len(m.ToolCalls) == 0 {
		for _, call := range inContent {
			m.ToolCalls = append(m.ToolCalls, chatToolCall{ID: call.id, Function: chatFunctionCall{Name: call.name, Arguments: quoted(call.input)}})
		}
	}
	if len(inContent) > 0 || len(m.ToolCalls) == 0 && present(m.Content) == nil {
		m.Content = quoted(answer.text)
	}
	m.Role, m.FunctionCall, answer.toolCalls = "assistant", chatFunctionCall{}, nil
	dropEmpty(m.Extensions)

	for i := range m.ToolCalls {
		call := &m.ToolCalls[i]
		call.ID, call.Type = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", position, i)), "function"
		dropEmpty(call.Extensions)
		input := plainText(call.Function.Arguments)
		answer.toolCalls = append(answer.toolCalls, toolCall{id: call.ID, name: call.Function.Name, input: input})
		// vLLM parses the arguments of earlier calls, and rejects the request if it cannot.
		if !isObject(input) {
			input = "{}"
		}
		call.Function.Arguments = quoted(input)
	}
	return m
}

// dropEmpty keeps an empty string: DeepSeek wants its reasoning_content back even then.
func dropEmpty(members object) {
	maps.DeleteFunc(members, func(_ string, value jsontext.Value) bool { return string(value) == "null" || string(value) == "[]" })
}

func (m chatMessage) isExtended() bool {
	return len(m.Extensions) > 0 || slices.ContainsFunc(m.ToolCalls, func(call chatToolCall) bool {
		return len(call.Extensions)+len(call.Function.Extensions) > 0
	})
}

// withoutExtensions is for the servers that write members which they do not take back.
func withoutExtensions(messages []chatMessage) []chatMessage {
	messages = slices.Clone(messages)
	for i := range messages {
		calls := slices.Clone(messages[i].ToolCalls)
		for j := range calls {
			calls[j].Extensions, calls[j].Function.Extensions = nil, nil
		}
		messages[i].ToolCalls, messages[i].Extensions = calls, nil
	}
	return messages
}
