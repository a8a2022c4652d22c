package standin

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"rig.internal/launcher/pricing"
)

type messagesObject = map[string]any

// messagesReply is a Step in the terms of the Messages API.
type messagesReply struct {
	id, model, speed, stopReason string
	blocks                       []messagesBlock
	tokens                       pricing.Tokens
}

// messagesBlock is one content block, whole and as a stream sends it.
type messagesBlock struct {
	whole, opening messagesObject
	deltas         []messagesObject
}

func newMessagesReply(e exchange, body messagesBody) messagesReply {
	reply := messagesReply{id: "msg_" + rand.Text(), model: body.Model, speed: "standard", stopReason: "end_turn", tokens: e.tokens}
	if body.Speed == "fast" {
		reply.speed = "fast"
	}
	step := e.step
	if step.Thinking != "" {
		reply.blocks = append(reply.blocks, messagesThinking(step.Thinking))
	}
	if step.Text != "" {
		reply.blocks = append(reply.blocks, messagesText(step.Text))
	}
	for _, call := range messagesToolCalls(step, body.toolNames()) {
		reply.blocks, reply.stopReason = append(reply.blocks, messagesToolUse(call)), "tool_use"
	}
	switch {
	case step.Fault == Refusal:
		reply.stopReason = "refusal"
	case step.Truncated:
		reply.stopReason = "max_tokens"
	}
	return reply
}

// messagesToolCalls names a step's tools as Claude Code does.
func messagesToolCalls(step Step, offered []string) []ToolCall {
	var calls []ToolCall
	add := func(name string, input messagesObject) {
		encoded, _ := json.Marshal(input)
		calls = append(calls, ToolCall{Name: name, Input: string(encoded)})
	}
	switch shell := mcpShellCall(step, offered); {
	case shell == nil:
	case slices.Contains(offered, shell.Name) && !slices.Contains(offered, "Bash"):
		calls = append(calls, *shell)
	default:
		add("Bash", messagesObject{"command": step.Shell})
	}
	if sub := step.Subagent; sub != nil {
		input := messagesObject{"description": "sub-task", "prompt": sub.Prompt, "subagent_type": "general-purpose", "run_in_background": sub.Background}
		if sub.Fork {
			input["subagent_type"] = "fork"
		}
		// The tool takes a family, which the CLI resolves to a model of its choice.
		for _, family := range []string{"opus", "sonnet", "haiku", "fable"} {
			if strings.Contains(sub.Model, family) {
				input["model"] = family
			}
		}
		add("Agent", input)
	}
	if step.Tool != nil {
		calls = append(calls, *step.Tool)
	}
	return calls
}

func messagesText(text string) messagesBlock {
	return messagesBlock{
		whole:   messagesObject{"type": "text", "text": text},
		opening: messagesObject{"type": "text", "text": ""},
		deltas:  []messagesObject{{"type": "text_delta", "text": text}},
	}
}

func messagesThinking(thinking string) messagesBlock {
	const signature = "c3RhbmQtaW4="
	return messagesBlock{
		whole:   messagesObject{"type": "thinking", "thinking": thinking, "signature": signature},
		opening: messagesObject{"type": "thinking", "thinking": "", "signature": ""},
		deltas:  []messagesObject{{"type": "thinking_delta", "thinking": thinking}, {"type": "signature_delta", "signature": signature}},
	}
}

func messagesToolUse(call ToolCall) messagesBlock {
	id := "toolu_" + rand.Text()
	var input any = call.Input // a whole answer can carry broken input only as a string
	switch {
	case call.Input == "":
		input = messagesObject{}
	case json.Valid([]byte(call.Input)):
		input = json.RawMessage(call.Input)
	}
	return messagesBlock{
		whole:   messagesObject{"type": "tool_use", "id": id, "name": call.Name, "input": input},
		opening: messagesObject{"type": "tool_use", "id": id, "name": call.Name, "input": messagesObject{}},
		deltas:  []messagesObject{{"type": "input_json_delta", "partial_json": call.Input}},
	}
}

func (m messagesReply) message(content []messagesObject, stopReason any, output int64) messagesObject {
	return messagesObject{
		"id": m.id, "type": "message", "role": "assistant", "model": m.model,
		"content": content, "stop_reason": stopReason, "stop_sequence": nil,
		"usage": messagesObject{
			"input_tokens":                m.tokens.Input,
			"output_tokens":               output,
			"cache_read_input_tokens":     m.tokens.CacheRead,
			"cache_creation_input_tokens": m.tokens.CacheWriteShort + m.tokens.CacheWriteLong,
			"cache_creation": messagesObject{
				"ephemeral_5m_input_tokens": m.tokens.CacheWriteShort,
				"ephemeral_1h_input_tokens": m.tokens.CacheWriteLong,
			},
			"speed": m.speed,
		},
	}
}

func (m messagesReply) write(w http.ResponseWriter) {
	content := []messagesObject{}
	for _, block := range m.blocks {
		content = append(content, block.whole)
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Request-Id", "req_"+rand.Text())
	_ = json.NewEncoder(w).Encode(m.message(content, m.stopReason, m.tokens.Output))
}

func (m messagesReply) stream(w http.ResponseWriter, breakOff bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Request-Id", "req_"+rand.Text())
	send := func(kind string, event messagesObject) {
		event["type"] = kind
		data, _ := json.Marshal(event)
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, data)
	}
	// As on the real API, the opening output count is not the final one.
	send("message_start", messagesObject{"message": m.message([]messagesObject{}, nil, min(1, m.tokens.Output))})
	for index, block := range m.blocks {
		send("content_block_start", messagesObject{"index": index, "content_block": block.opening})
		for _, delta := range block.deltas {
			send("content_block_delta", messagesObject{"index": index, "delta": delta})
		}
		if breakOff {
			send("error", messagesObject{"error": messagesObject{"type": "api_error", "message": "Internal server error"}})
			return
		}
		send("content_block_stop", messagesObject{"index": index})
	}
	send("message_delta", messagesObject{
		"delta": messagesObject{"stop_reason": m.stopReason, "stop_sequence": nil},
		"usage": messagesObject{"output_tokens": m.tokens.Output},
	})
	send("message_stop", messagesObject{})
}
