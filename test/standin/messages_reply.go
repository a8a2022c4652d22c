package standin

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// messagesReply is a Step in the terms of the Messages API.
func messagesReply(e exchange) Object {
	step, content, stopReason := e.step, []any{}, "end_turn"
	if step.Thinking != "" {
		content = append(content, Object{"type": "thinking", "thinking": step.Thinking, "signature": "c3RhbmQtaW4="})
	}
	for _, text := range step.texts() {
		content = append(content, Object{"type": "text", "text": text})
	}
	for _, call := range messagesToolCalls(step, e.request.Tools) {
		content, stopReason = append(content, messagesToolUse(call)), "tool_use"
	}
	switch {
	case step.Fault == Refusal:
		stopReason = "refusal"
	case step.Truncated:
		stopReason = "max_tokens"
	}
	return Object{
		"id": "msg_" + rand.Text(), "type": "message", "role": "assistant",
		"content": content, "stop_reason": cmp.Or(step.StopReason, stopReason), "stop_sequence": nil,
		"usage": messagesUsage(e),
	}
}

func messagesUsage(e exchange) Object {
	speed := "standard"
	if e.request.Fast {
		speed = "fast"
	}
	return Object{
		"input_tokens":                e.tokens.Input,
		"output_tokens":               e.tokens.Output,
		"cache_read_input_tokens":     e.tokens.CacheRead,
		"cache_creation_input_tokens": e.tokens.CacheWriteShort + e.tokens.CacheWriteLong,
		"cache_creation": Object{
			"ephemeral_5m_input_tokens": e.tokens.CacheWriteShort,
			"ephemeral_1h_input_tokens": e.tokens.CacheWriteLong,
		},
		"speed": speed,
	}
}

// messagesToolCalls names a step's tools as Claude Code does.
func messagesToolCalls(step Step, offered []string) []ToolCall {
	var calls []ToolCall
	add := func(name string, input Object) {
		encoded, _ := json.Marshal(input)
		calls = append(calls, ToolCall{Name: name, Input: string(encoded)})
	}
	switch shell := mcpShellCall(step, offered); {
	case shell == nil:
	case slices.Contains(offered, shell.Name) && !slices.Contains(offered, "Bash"):
		calls = append(calls, *shell)
	default:
		add("Bash", Object{"command": step.Shell})
	}
	if sub := step.Subagent; sub != nil {
		input := Object{"description": "sub-task", "prompt": sub.Prompt, "subagent_type": "general-purpose", "run_in_background": sub.Background}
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

func messagesToolUse(call ToolCall) Object {
	var input any = call.Input // a whole answer can carry broken input only as a string
	switch {
	case call.Input == "":
		input = Object{}
	case json.Valid([]byte(call.Input)):
		input = json.RawMessage(call.Input)
	}
	return Object{"type": "tool_use", "id": "toolu_" + rand.Text(), "name": call.Name, "input": input}
}

// messagesStream splits a whole message into the events that would bring it.
func messagesStream(message Object) stream {
	opening := maps.Clone(message)
	opening["content"], opening["stop_reason"] = []any{}, nil
	delete(opening, "stop_details")
	delta := Object{"stop_reason": message["stop_reason"], "stop_sequence": nil, "stop_details": message["stop_details"]}
	closing := Object{"type": "message_delta", "delta": delta}
	if usage, found := message["usage"].(Object); found {
		first, last := maps.Clone(usage), maps.Clone(usage)
		// As on the real API, the opening output count is not the final one.
		if output, _ := usage["output_tokens"].(int64); output > 1 {
			first["output_tokens"] = 1
		}
		delete(first, "iterations")
		delete(first, "server_tool_use")
		delete(last, "cache_creation")
		opening["usage"], closing["usage"] = first, last
	}

	s := stream{
		opening: []Object{{"type": "message_start", "message": opening}},
		closing: []Object{closing, {"type": "message_stop"}},
		failure: Object{"type": "error", "error": Object{"type": "api_error", "message": "Internal server error"}},
	}
	for index, block := range objects(message["content"]) {
		empty, deltas := messagesDeltas(block)
		events := []Object{{"type": "content_block_start", "index": index, "content_block": empty}}
		for _, delta := range deltas {
			events = append(events, Object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		if index == 0 {
			s.opening, events = append(s.opening, events...), nil
		}
		s.content = append(append(s.content, events...), Object{"type": "content_block_stop", "index": index})
	}
	return s
}

// messagesDeltas returns a block as a stream opens it, and what then fills it.
func messagesDeltas(block Object) (empty Object, deltas []Object) {
	empty = maps.Clone(block)
	switch block["type"] {
	case "text":
		empty["text"] = ""
		return empty, []Object{{"type": "text_delta", "text": block["text"]}}
	case "thinking":
		empty["thinking"], empty["signature"] = "", ""
		return empty, []Object{{"type": "thinking_delta", "thinking": block["thinking"]}, {"type": "signature_delta", "signature": block["signature"]}}
	case "tool_use", "server_tool_use":
		empty["input"] = Object{}
		input, broken := block["input"].(string)
		if !broken {
			input = encode(block["input"])
		}
		if input == "{}" {
			input = "" // the real API sends no JSON for a call without arguments
		}
		return empty, []Object{{"type": "input_json_delta", "partial_json": input}}
	}
	return empty, nil
}
