package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"rig.internal/launcher/pricing"
)

// Unstreamed is a query that has Chat Completions and Messages answer in one
// piece, as a server does that ignores "stream".
const Unstreamed = "unstreamed"

func (a *API) routeChat(mux *http.ServeMux) {
	mux.HandleFunc("POST /v1/chat/completions", a.serveChat)
}

// serveChat answers Chat Completions: as vLLM does for a model named
// like "owner/model", else as OpenAI does.
func (a *API) serveChat(w http.ResponseWriter, r *http.Request) {
	var body chatBody
	var malformed error
	parse := func(raw []byte) Request {
		malformed = json.Unmarshal(raw, &body)
		body.Stream = body.Stream && !r.URL.Query().Has(Unstreamed)
		return body.request(r.Header)
	}
	a.serve(w, r, parse, func(e exchange) { answerChat(e, body, malformed) })
}

func answerChat(e exchange, body chatBody, malformed error) {
	if e.step.RetryAfter > 0 {
		e.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(e.step.RetryAfter.Seconds()))))
	}
	failure, fails := body.fault(e.step.Fault)
	if malformed != nil {
		failure, fails = chatError{status: http.StatusBadRequest, message: malformed.Error()}, true
	} else if !fails {
		failure, fails = body.invalid()
	}
	if fails {
		writeResponsesJSON(e.w, failure.status, failure.object(body.onVLLM()))
		return
	}

	e.tokens.CacheWriteLong = 0
	if body.onVLLM() {
		e.tokens = pricing.Tokens{Input: e.tokens.Input, Output: e.tokens.Output}
	}
	completion := e.finish(Object{
		"id":      fmt.Sprintf("chatcmpl-%d", e.index),
		"object":  "chat.completion",
		"choices": []any{chatChoice(e)},
		"usage":   chatUsage(e.tokens, body.onVLLM()),
	})
	if body.Stream {
		e.stream(chatStream(completion, body.StreamOptions.IncludeUsage))
	} else {
		e.write(completion)
	}
}

// chatBody is what the stand-in reads of a request.
type chatBody struct {
	Model         string
	Effort        string `json:"reasoning_effort"`
	Stream        bool
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Temperature *float64
	MaxTokens   int `json:"max_tokens"`
	Tools       []struct{ Function struct{ Name string } }
	Messages    []struct {
		Role       string
		Content    messagesTexts
		ToolCallID string `json:"tool_call_id"`
		ToolCalls  []struct {
			ID       string
			Function struct{ Arguments string }
		} `json:"tool_calls"`
	}
}

func (b chatBody) onVLLM() bool { return strings.Contains(b.Model, "/") }

func (b chatBody) request(header http.Header) Request {
	request := Request{
		Vendor:     OpenAI,
		Role:       Main,
		Model:      b.Model,
		Effort:     b.Effort,
		Credential: strings.TrimPrefix(header.Get("Authorization"), "Bearer "),
	}
	for _, message := range b.Messages {
		switch message.Role {
		case "user":
			request.UserTexts = append(request.UserTexts, message.Content...)
		case "system", "developer":
			request.System += strings.Join(message.Content, "\n")
		}
	}
	for _, tool := range b.Tools {
		request.Tools = append(request.Tools, tool.Function.Name)
	}
	return request
}

func chatChoice(e exchange) Object {
	message, finish := Object{"role": "assistant", "content": nil}, "stop"
	if e.step.Text != "" {
		message["content"] = e.step.Text
	}
	if len(e.step.Parts) > 0 {
		var parts []any
		for _, text := range e.step.texts() {
			parts = append(parts, Object{"type": "text", "text": text})
		}
		message["content"] = parts
	}
	var calls []any
	for _, call := range []*ToolCall{mcpShellCall(e.step, e.request.Tools), e.step.Tool} {
		if call != nil {
			id := fmt.Sprintf("call_%d_%d", e.index, len(calls))
			calls = append(calls, Object{"id": id, "type": "function", "function": Object{"name": call.Name, "arguments": call.Input}})
			message["tool_calls"], finish = calls, "tool_calls"
		}
	}
	if e.step.Truncated {
		finish = "length"
	}
	if e.step.Fault == Refusal {
		message["content"], message["refusal"] = nil, "I cannot help with that."
	}
	return Object{"index": 0, "message": message, "finish_reason": cmp.Or(e.step.StopReason, finish)}
}

// mcpShellCall renders a step's command for a client whose only shell is that
// of test/mcpserver. It is nil if the step has no command.
func mcpShellCall(step Step, offered []string) *ToolCall {
	if step.Shell == "" {
		return nil
	}
	call := &ToolCall{Name: "shell", Input: encode(Object{"command": step.Shell})}
	if i := slices.IndexFunc(offered, func(name string) bool { return strings.HasSuffix(name, "_shell") }); i >= 0 {
		call.Name = offered[i]
	}
	return call
}

func chatUsage(tokens pricing.Tokens, onVLLM bool) Object {
	used := Object{"prompt_tokens": tokens.Prompt(), "completion_tokens": tokens.Output, "total_tokens": tokens.Total(), "prompt_tokens_details": nil}
	if !onVLLM {
		used["prompt_tokens_details"] = Object{"cached_tokens": tokens.CacheRead, "cache_write_tokens": tokens.CacheWriteShort}
		used["completion_tokens_details"] = Object{"reasoning_tokens": tokens.Output / 2}
	}
	return used
}
