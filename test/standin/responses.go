package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"rig.internal/launcher/pricing"
)

// responsesFullContext is a prompt beyond the window of every Codex model.
const responsesFullContext = 500_000

// responsesObject is a JSON object of the Responses protocol.
type responsesObject = map[string]any

func (a *API) routeResponses(mux *http.ServeMux) {
	// Any other refusal of its websocket costs Codex seven seconds of retries.
	mux.HandleFunc("GET /v1/responses", func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusUpgradeRequired)
	})
	mux.HandleFunc("POST /v1/responses", a.serveResponses)
	a.Accounts = newAccounts(mux)
}

func (a *API) serveResponses(w http.ResponseWriter, r *http.Request) {
	var request Request
	e, answer := a.begin(r, func(body []byte) Request {
		request = parseResponses(r.Header, body)
		return request
	})
	if !answer {
		return
	}
	if e.step.Fault != "" {
		failResponses(w, e.step, request)
		return
	}

	tokens := e.tokens
	tokens.CacheWriteLong = 0
	if e.step.FillContext {
		tokens.Input = responsesFullContext
	}
	reportResponsesQuota(w.Header(), e.step)
	// Ids differ from API to API, as a session may outlive one.
	id := fmt.Sprintf("%s_%d", r.Host[strings.LastIndex(r.Host, ":")+1:], e.index)
	stream := startResponsesStream(w, id)
	for i, item := range responsesOutput(e.step, request, id) {
		stream.send("response.output_item.done", responsesObject{"output_index": i, "item": item})
	}
	e.served(tokens)
	response := responsesObject{"id": "resp_" + id, "model": request.Model, "usage": responsesUsage(tokens)}
	if e.step.Truncated {
		response["incomplete_details"] = responsesObject{"reason": "max_output_tokens"}
		stream.send("response.incomplete", responsesObject{"response": response})
		return
	}
	stream.send("response.completed", responsesObject{"response": response})
}

func responsesUsage(tokens pricing.Tokens) responsesObject {
	return responsesObject{
		"input_tokens":          tokens.Prompt(),
		"input_tokens_details":  responsesObject{"cached_tokens": tokens.CacheRead, "cache_write_tokens": tokens.CacheWriteShort},
		"output_tokens":         tokens.Output,
		"output_tokens_details": responsesObject{"reasoning_tokens": tokens.Output / 4},
		"total_tokens":          tokens.Total(),
	}
}

type responsesStream struct{ w http.ResponseWriter }

func startResponsesStream(w http.ResponseWriter, id string) responsesStream {
	w.Header().Set("Content-Type", "text/event-stream")
	stream := responsesStream{w}
	stream.send("response.created", responsesObject{"response": responsesObject{"id": "resp_" + id}})
	return stream
}

func (s responsesStream) send(kind string, event responsesObject) {
	event["type"] = kind
	_, _ = fmt.Fprintf(s.w, "event: %s\ndata: %s\n\n", kind, responsesJSON(event))
}

func responsesJSON(object responsesObject) string {
	text, err := json.Marshal(object)
	if err != nil {
		panic(err) // the objects hold only strings, numbers and each other
	}
	return string(text)
}

func responsesOutput(step Step, request Request, id string) []responsesObject {
	if request.Role == Compaction {
		return []responsesObject{{"type": "compaction", "encrypted_content": "summary"}}
	}
	var items []responsesObject
	if step.Thinking != "" {
		items = append(items, responsesObject{
			"type": "reasoning", "id": "rs_" + id, "encrypted_content": "thought",
			"summary": []responsesObject{{"type": "summary_text", "text": step.Thinking}},
		})
	}
	if step.Text != "" {
		items = append(items, responsesObject{
			"type": "message", "id": "msg_" + id, "role": "assistant",
			"content": []responsesObject{{"type": "output_text", "text": step.Text}},
		})
	}
	for i, call := range responsesCalls(step, request, id) {
		call["call_id"] = fmt.Sprintf("call_%s_%d", id, i)
		items = append(items, call)
	}
	return items
}

func responsesCalls(step Step, request Request, id string) []responsesObject {
	var calls []responsesObject
	if step.Shell != "" {
		// Codex moves on from a command after its yield time; this is the longest.
		arguments := responsesObject{"cmd": step.Shell, "login": false, "yield_time_ms": 30_000}
		calls = append(calls, responsesFunction("", "exec_command", responsesJSON(arguments)))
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
func responsesTool(call ToolCall) responsesObject {
	if call.Name == "exec" || call.Name == "apply_patch" {
		return responsesObject{"type": "custom_tool_call", "name": call.Name, "input": call.Input}
	}
	arguments := cmp.Or(call.Input, "{}")
	if cut := strings.LastIndex(call.Name, "__"); cut > 0 {
		return responsesFunction(call.Name[:cut], call.Name[cut+len("__"):], arguments)
	}
	return responsesFunction("", call.Name, arguments)
}

func responsesFunction(namespace, name, arguments string) responsesObject {
	call := responsesObject{"type": "function_call", "name": name, "arguments": arguments}
	if namespace != "" {
		call["namespace"] = namespace
	}
	return call
}

// responsesSpawn starts a sub-agent and, in the same answer, waits for it.
// gpt-5.5 can only wait for an id, so its sub-agents run in the background.
func responsesSpawn(agent Subagent, request Request, id string) []responsesObject {
	arguments := responsesObject{"message": cmp.Or(agent.Prompt, "Help.")}
	if agent.Model != "" {
		arguments["model"] = agent.Model
	}
	if strings.HasPrefix(request.Model, "gpt-5.5") {
		arguments["fork_context"] = agent.Fork
		return []responsesObject{responsesFunction("multi_agent_v1", "spawn_agent", responsesJSON(arguments))}
	}
	arguments["task_name"], arguments["fork_turns"] = "task_"+id, "none"
	if agent.Fork {
		arguments["fork_turns"] = "all"
	}
	calls := []responsesObject{responsesFunction("collaboration", "spawn_agent", responsesJSON(arguments))}
	if !agent.Background {
		calls = append(calls, responsesFunction("collaboration", "wait_agent", `{"timeout_ms":600000}`))
	}
	return calls
}
