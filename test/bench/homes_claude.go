package main

import (
	"fmt"
	"strings"
)

// transcript is a session's main file or a sub-agent's.
type transcript struct {
	*homes
	dir, session string
	sidechain    bool
	lines        []string
	began        int64
	totals       *counts
}

// claudeSession has sub-agents and compactions, and may be resumed or forked.
func (h *homes) claudeSession() {
	t := &transcript{homes: h, dir: fmt.Sprint(h.Home, "/.claude/projects/-src-", h.random.IntN(12)), session: h.id(), began: h.now.UnixMilli(), totals: &counts{}}
	t.process()
	if h.oneIn(4) {
		t.process()
	}
	h.write(t.dir+"/"+t.session+".jsonl", t.lines)
	if h.oneIn(10) {
		fork := &transcript{homes: h, dir: t.dir, session: h.id(), began: t.began, totals: t.totals}
		for _, line := range t.lines {
			if strings.HasPrefix(line, `{"parentUuid"`) {
				fork.lines = append(fork.lines, strings.Replace(line, t.session, fork.session, 1))
			}
		}
		fork.work(h.around(10))
		fork.exit()
		h.write(t.dir+"/"+fork.session+".jsonl", fork.lines)
	}
}

func (t *transcript) process() {
	for call := range t.around(4) {
		t.work(t.around(8))
		if t.oneIn(5) {
			agent := &transcript{homes: t.homes, session: t.session, sidechain: true, totals: t.totals}
			agent.work(t.around(10))
			t.write(fmt.Sprintf("%s/%s/subagents/agent-a%016x.jsonl", t.dir, t.session, t.random.Uint64()), agent.lines)
		}
		if call%8 == 7 {
			used := t.serve(99)
			t.totals.add(used)
			t.compactions.add(used)
			t.message(`"type":"system","subtype":"compact_boundary","content":"Conversation compacted"`, "")
		}
	}
	t.exit()
}

func (t *transcript) exit() {
	c := t.totals
	t.lines = append(t.lines, fmt.Sprintf(`{"type":"cost-state","sessionId":%q,"startTime":%d,"modelUsage":{%q:{"inputTokens":%d,"outputTokens":%d,`+
		`"cacheReadInputTokens":%d,"cacheCreationInputTokens":%d,"cacheCreationEphemeral5mInputTokens":0,"cacheCreationEphemeral1hInputTokens":%[7]d}}}`,
		t.session, t.began, opus, c.InputTokens, c.OutputTokens, c.CacheReadTokens, c.CacheCreationTokens))
}

// work is a prompt and the calls that answer it.
func (t *transcript) work(calls int) {
	content := `"` + t.text(200) + `"`
	if t.oneIn(60) {
		content = `[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + t.opaque(200_000) + `"}}]`
	}
	t.message(`"type":"user","message":{"role":"user","content":`+content+`}`, "")
	for call := range calls {
		blocks := []string{`{"type":"thinking","thinking":"","signature":"` + t.opaque(800) + `"}`, `{"type":"text","text":"` + t.text(150) + `"}`}
		if call == calls-1 {
			t.respond(call, "end_turn", blocks)
			break
		}
		tool, output := fmt.Sprintf("toolu_%024x", t.random.Uint64()), t.text(1500)
		t.respond(call, "tool_use", append(blocks[:t.random.IntN(3)], `{"type":"tool_use","id":"`+tool+`","name":"Bash","input":{"command":"`+t.text(250)+`"}}`))
		t.message(`"type":"user","message":{"role":"user","content":[{"tool_use_id":"`+tool+`","type":"tool_result","content":"`+output+`","is_error":false}]}`,
			`"toolUseResult":{"stdout":"`+output+`","stderr":"","interrupted":false,"isImage":false},`)
		if t.oneIn(3) {
			t.message(`"attachment":{"type":"todo_reminder","content":"`+t.text(300)+`"},"type":"attachment"`, "")
		}
	}
}

func (t *transcript) respond(call int, stop string, blocks []string) {
	used, id := t.serve(call), t.random.Uint64()
	t.totals.add(used)
	for i, block := range blocks {
		t.message(fmt.Sprintf(`"message":{"model":%q,"id":"msg_%024x","type":"message","role":"assistant","content":[%s],"stop_reason":%q,"stop_sequence":null,`+
			`"usage":{"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":%d,`+
			`"server_tool_use":{"web_search_requests":0,"web_fetch_requests":0},"service_tier":"standard",`+
			`"cache_creation":{"ephemeral_1h_input_tokens":%[6]d,"ephemeral_5m_input_tokens":0},"inference_geo":"","iterations":[],"speed":"standard"}},`+
			`"apiBlockIndex":%[9]d,"requestId":"req_%024[2]x","requestedModel":%[1]q,"type":"assistant"`,
			opus, id, block, stop, used.InputTokens, used.CacheCreationTokens, used.CacheReadTokens, used.OutputTokens, i), `"effort":"high",`)
	}
}

func (t *transcript) message(before, after string) {
	t.lines = append(t.lines, fmt.Sprintf(`{"parentUuid":%q,"isSidechain":%t,%s,"uuid":%q,"timestamp":%q,%s"userType":"external","entrypoint":"cli",`+
		`"cwd":"/src/shop","sessionId":%q,"version":"2.1.358","gitBranch":"main"}`, t.id(), t.sidechain, before, t.id(), t.tick(), after, t.session))
}
