package standin

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"rig.internal/launcher/pricing"
)

// responsesFullContext is a prompt beyond the window of every Codex model.
const responsesFullContext = 500_000

func (a *API) routeResponses(mux *http.ServeMux) {
	mux.HandleFunc("GET /v1/responses", a.serveSocket)
	mux.HandleFunc("POST /v1/responses", a.serveResponses)
	a.Accounts = newAccounts(mux)
}

func (a *API) serveResponses(w http.ResponseWriter, r *http.Request) {
	// Ids differ from API to API, as a session may outlive one.
	port := r.Host[strings.LastIndex(r.Host, ":")+1:]
	parse := func(body []byte) Request { return parseResponses(r.Header, body) }
	a.serve(w, r, parse, func(e exchange) { answerResponses(e, fmt.Sprintf("%s_%d", port, e.index)) })
}

func answerResponses(e exchange, id string) {
	if e.step.Fault != "" && !e.step.breaks() {
		failResponses(e.w, e.step, e.request)
		return
	}
	e.tokens.CacheWriteLong = 0
	if e.step.FillContext {
		e.tokens.Input = responsesFullContext
	}
	reportResponsesQuota(e.w.Header(), e.step, e.request.Header.Get("Chatgpt-Account-Id") != "")
	if e.step.Model != "" {
		e.w.Header().Set("Openai-Model", e.step.Model) // Codex reads this, and not the response's own field
	}
	response := Object{"id": "resp_" + id, "status": "completed", "output": responsesOutput(e.step, e.request, id), "usage": responsesUsage(e.tokens)}
	if e.step.Truncated || e.step.StopReason != "" {
		response["status"], response["incomplete_details"] = "incomplete", Object{"reason": cmp.Or(e.step.StopReason, "max_output_tokens")}
	}
	e.stream(responsesStream(e.finish(response)))
}

// responsesStream splits a whole response into the events that would bring it.
func responsesStream(response Object) stream {
	opening := maps.Clone(response)
	opening["status"], opening["output"] = "in_progress", []any{}
	delete(opening, "usage")
	delete(opening, "incomplete_details")
	s := stream{
		opening: []Object{{"type": "response.created", "response": opening}},
		closing: []Object{{"type": fmt.Sprint("response.", response["status"]), "response": response}},
		failure: responsesFailure("server_error", "The server had an error."),
	}
	for i, item := range objects(response["output"]) {
		s.content = append(s.content, Object{"type": "response.output_item.done", "output_index": i, "item": item})
	}
	return s
}

func responsesFailure(code, message string) Object {
	return Object{"type": "response.failed", "response": Object{"status": "failed", "error": Object{"code": code, "message": message}}}
}

func responsesUsage(tokens pricing.Tokens) Object {
	return Object{
		"input_tokens":          tokens.Prompt(),
		"input_tokens_details":  Object{"cached_tokens": tokens.CacheRead, "cache_write_tokens": tokens.CacheWriteShort},
		"output_tokens":         tokens.Output,
		"output_tokens_details": Object{"reasoning_tokens": tokens.Output / 4},
		"total_tokens":          tokens.Total(),
	}
}

func responsesOutput(step Step, request Request, id string) []any {
	if request.Role == Compaction {
		return []any{Object{"type": "compaction", "encrypted_content": "summary"}}
	}
	items := []any{}
	if step.Thinking != "" {
		items = append(items, Object{
			"type": "reasoning", "id": "rs_" + id, "encrypted_content": "thought",
			"summary": []Object{{"type": "summary_text", "text": step.Thinking}},
		})
	}
	for i, text := range step.texts() {
		items = append(items, Object{
			"type": "message", "id": fmt.Sprintf("msg_%s_%d", id, i), "role": "assistant",
			"content": []any{Object{"type": "output_text", "text": text}},
		})
	}
	for i, call := range responsesCalls(step, request, id) {
		call["call_id"] = fmt.Sprintf("call_%s_%d", id, i)
		items = append(items, call)
	}
	return items
}

func responsesCalls(step Step, request Request, id string) []Object {
	var calls []Object
	if step.Shell != "" {
		// Codex moves on from a command after its yield time; this is the longest.
		arguments := Object{"cmd": step.Shell, "login": false, "yield_time_ms": 30_000}
		calls = append(calls, responsesFunction("", "exec_command", encode(arguments)))
	}
	if step.Tool != nil {
		calls = append(calls, responsesTool(*step.Tool))
	}
	if step.Subagent != nil {
		calls = append(calls, responsesSpawn(*step.Subagent, request, id)...)
	}
	return calls
}

// responsesTool takes an MCP tool's name in the form mcp__SERVER__TOOL.
func responsesTool(call ToolCall) Object {
	if call.Name == "exec" || call.Name == "apply_patch" {
		return Object{"type": "custom_tool_call", "name": call.Name, "input": call.Input}
	}
	arguments := cmp.Or(call.Input, "{}")
	if cut := strings.LastIndex(call.Name, "__"); cut > 0 {
		return responsesFunction(call.Name[:cut], call.Name[cut+len("__"):], arguments)
	}
	return responsesFunction("", call.Name, arguments)
}

func responsesFunction(namespace, name, arguments string) Object {
	call := Object{"type": "function_call", "name": name, "arguments": arguments}
	if namespace != "" {
		call["namespace"] = namespace
	}
	return call
}

// responsesSpawn starts a sub-agent and, in the same answer, waits for it.
// gpt-5.5 can only wait for an id, so its sub-agents run in the background.
func responsesSpawn(agent Subagent, request Request, id string) []Object {
	arguments := Object{"message": cmp.Or(agent.Prompt, "Help.")}
	if agent.Model != "" {
		arguments["model"] = agent.Model
	}
	if strings.HasPrefix(request.Model, "gpt-5.5") {
		arguments["fork_context"] = agent.Fork
		return []Object{responsesFunction("multi_agent_v1", "spawn_agent", encode(arguments))}
	}
	arguments["task_name"], arguments["fork_turns"] = "task_"+id, "none"
	if agent.Fork {
		arguments["fork_turns"] = "all"
	}
	calls := []Object{responsesFunction("collaboration", "spawn_agent", encode(arguments))}
	if !agent.Background {
		calls = append(calls, responsesFunction("collaboration", "wait_agent", `{"timeout_ms":600000}`))
	}
	return calls
}
