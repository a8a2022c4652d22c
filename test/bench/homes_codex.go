package main

import "fmt"

// rollout is one thread's file.
type rollout struct {
	*homes
	session, thread, turn string
	lines                 []string
	// recorded is the thread's usage by its records, and counted by its token_count lines, which leave out compactions.
	recorded, counted counts
}

func (h *homes) codexSession() {
	id := h.id()
	(&rollout{homes: h, session: id, thread: id}).run(h.around(4))
}

func (r *rollout) run(turns int) {
	path := r.begin()
	for turn := range turns {
		r.work(turn)
		if r.thread == r.session && r.oneIn(5) {
			(&rollout{homes: r.homes, session: r.session, thread: r.id()}).run(1)
		}
	}
	r.write(path, r.lines)
}

func (r *rollout) begin() (path string) {
	path = r.CodexHome + r.now.Format("/sessions/2006/01/02/rollout-2006-01-02T15-04-05-") + r.thread + ".jsonl"
	r.line("session_meta", `"session_id":%q,"id":%q,"cwd":"/src/shop","originator":"codex-tui","cli_version":"0.177.3","model_provider":"openai",`+
		`"history_mode":"paginated","base_instructions":{"text":"%s"}`, r.session, r.thread, r.text(15_000))
	return path
}

// work is a prompt and the calls that answer it.
func (r *rollout) work(turn int) {
	r.turn = r.id()
	r.line("event_msg", `"type":"task_started","turn_id":%q,"root_turn_id":%[1]q,"model_context_window":475000`, r.turn)
	r.line("turn_context", `"turn_id":%q,"cwd":"/src/shop","approval_policy":"never","model":%q,"effort":"high"`, r.turn, sol)
	words := r.text(200)
	r.item(`"type":"message","role":"user","content":[{"type":"input_text","text":"%s"}]`, words)
	r.completed(`"type":"UserMessage","id":%q,"content":[{"type":"text","text":"%s"}]`, r.id(), words)
	if turn%8 == 7 {
		r.compactions.add(r.record(99))
		r.line("compacted", `"message":"%s"`, r.text(20_000))
		r.count(counts{})
	}
	for call := range r.around(8) {
		r.tool(call)
	}
	r.item(`"type":"message","role":"assistant","content":[{"type":"output_text","text":"%s"}]`, r.text(600))
	r.count(r.record(turn))
	r.line("event_msg", `"type":"task_complete","turn_id":%q,"last_agent_message":"%s"`, r.turn, r.text(600))
}

func (r *rollout) tool(call int) {
	id, command, output := r.id(), r.text(250), r.text(1500)
	r.item(`"type":"reasoning","summary":[],"content":null,"encrypted_content":%q`, r.opaque(1200))
	r.item(`"type":"custom_tool_call","name":"exec","input":"%s","call_id":%q`, command, id)
	used := r.record(call)
	r.completed(`"type":"CommandExecution","id":%q,"command":["/bin/bash","-c","%s"],"status":"completed","aggregated_output":"%s","exit_code":0`,
		r.id(), command, output)
	r.item(`"type":"custom_tool_call_output","call_id":%q,"output":"%s"`, id, output)
	r.count(used)
}

func (r *rollout) record(call int) counts {
	used := r.serve(call)
	r.recorded.add(used)
	r.line("token_usage_record", `"thread_id":%q,"turn_id":%q,"session_id":%q,"root_turn_id":%[2]q,"response_id":"resp_%[4]x","model":%q,`+
		`"usage":%s,"turn_token_usage":%s,"thread_token_usage":%[7]s`, r.thread, r.turn, r.session, r.random.Uint64(), sol, asOpenAI(used), asOpenAI(r.recorded))
	return used
}

func (r *rollout) count(last counts) {
	r.counted.add(last)
	r.line("event_msg", `"type":"token_count","info":{"total_token_usage":%s,"last_token_usage":%s,"model_context_window":475000},`+
		`"rate_limits":{"limit_id":"codex","limit_name":null,"primary":{"used_percent":%d.0,"window_minutes":300,"resets_at":1798181750},`+
		`"secondary":{"used_percent":34.0,"window_minutes":10080,"resets_at":1798440950},"credits":null,"plan_type":null}`,
		asOpenAI(r.counted), asOpenAI(last), len(r.lines)/40%90)
}

func asOpenAI(c counts) string {
	return fmt.Sprintf(`{"input_tokens":%d,"cached_input_tokens":%d,"cache_write_input_tokens":%d,"output_tokens":%d,"reasoning_output_tokens":0,"total_tokens":%d}`,
		c.total()-c.OutputTokens, c.CacheReadTokens, c.CacheCreationTokens, c.OutputTokens, c.total())
}

func (r *rollout) completed(format string, args ...any) {
	r.line("event_msg", `"type":"item_completed","thread_id":%q,"turn_id":%q,"item":{%s}`, r.thread, r.turn, fmt.Sprintf(format, args...))
}

func (r *rollout) item(format string, args ...any) {
	r.line("response_item", format+`,"internal_chat_message_metadata_passthrough":{"turn_id":%q}`, append(args, r.turn)...)
}

func (r *rollout) line(kind, format string, args ...any) {
	r.lines = append(r.lines, fmt.Sprintf(`{"timestamp":%q,"ordinal":%d,"type":%q,"payload":{%s}}`, r.tick(), len(r.lines), kind, fmt.Sprintf(format, args...)))
}
