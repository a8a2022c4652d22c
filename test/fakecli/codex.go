package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"
)

const codexVersion = "0.177.3"

type codex struct {
	id, turn, model, effort string
	prompt                  string
	resumed                 bool
	rollout                 string
	calls                   int
	command                 string
	inTool                  bool
}

func newCodex(args []string, prompt string) *codex {
	c := &codex{
		id:      cmp.Or(after(args, "resume"), uuid.Must(uuid.NewV7()).String()),
		turn:    uuid.Must(uuid.NewV7()).String(),
		model:   after(args, "--model"),
		prompt:  prompt,
		resumed: after(args, "resume") != "",
	}
	for _, arg := range args {
		if effort, ok := strings.CutPrefix(arg, "model_reasoning_effort="); ok {
			c.effort = strings.Trim(effort, `"`)
		}
	}
	return c
}

func (c *codex) session() string { return c.id }

func (c *codex) begin() {
	sessions := filepath.Join(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(os.Getenv("HOME"), ".codex")), "sessions")
	c.rollout = filepath.Join(sessions, time.Now().Format("2006/01/02/rollout-2006-01-02T15-04-05-")+c.id+".jsonl")
	if c.resumed {
		found, _ := filepath.Glob(filepath.Join(sessions, "*", "*", "*", "rollout-*-"+c.id+".jsonl"))
		if len(found) == 0 {
			fail("Error: no rollout found for thread id " + c.id)
		}
		c.rollout = found[0]
	}
	emit(object{"type": "thread.started", "thread_id": c.id})
	workdir, _ := os.Getwd()
	if !c.resumed {
		c.record("session_meta", object{
			"session_id": c.id, "id": c.id, "timestamp": timestamp(), "cwd": workdir, "originator": "codex_exec",
			"source": "exec", "thread_source": "user", "cli_version": codexVersion,
		})
	}
	c.record("event_msg", object{"type": "task_started", "turn_id": c.turn, "root_turn_id": c.turn})
	settings := object{"turn_id": c.turn, "root_turn_id": c.turn, "cwd": workdir, "model": c.model}
	if c.effort != "" {
		settings["effort"] = c.effort
	}
	c.record("turn_context", settings)
	c.record("response_item", object{"type": "message", "role": "user", "content": []object{{"type": "input_text", "text": c.prompt}}})
	emit(object{"type": "turn.started"})
}

func (c *codex) record(kind string, payload object) {
	appendTo(c.rollout, encode(object{"type": kind, "timestamp": timestamp(), "payload": payload}))
}

func codexUsage(calls int) object {
	return object{
		"input_tokens": calls * (inputTokens + cacheReadTokens + cacheWriteTokens), "output_tokens": calls * outputTokens,
		"cached_input_tokens": calls * cacheReadTokens, "cache_write_input_tokens": calls * cacheWriteTokens, "reasoning_output_tokens": 0,
	}
}

func (c *codex) call() {
	c.calls++
	c.record("token_usage_record", object{
		"thread_id": c.id, "session_id": c.id, "turn_id": c.turn, "root_turn_id": c.turn,
		"response_id": "resp_" + uuid.NewString(), "model": c.model, "usage": codexUsage(1),
	})
}

func (c *codex) execution(phase, status, output string) object {
	return object{"type": phase, "item": object{
		"id": fmt.Sprint("item_", c.calls), "type": "command_execution", "command": c.command, "aggregated_output": output, "status": status,
	}}
}

func (c *codex) callTool(command string) {
	arguments, _ := json.Marshal(object{"cmd": command})
	c.record("response_item", object{"type": "function_call", "name": "exec_command", "arguments": string(arguments), "call_id": fmt.Sprint("call_", c.calls+1)})
	c.call()
	c.command, c.inTool = command, true
	emit(c.execution("item.started", "in_progress", ""))
}

func (c *codex) endTool(output string) {
	if c.inTool {
		c.inTool = false
		c.record("response_item", object{"type": "function_call_output", "call_id": fmt.Sprint("call_", c.calls), "output": output})
		c.reportLimit(1)
	}
}

func (c *codex) reportLimit(usedPercent int) {
	c.record("event_msg", object{"type": "token_count", "rate_limits": object{
		"limit_id": "codex", "primary": object{"used_percent": usedPercent, "window_minutes": 300, "resets_at": time.Now().Add(time.Hour).Unix()},
	}})
}

func (c *codex) toolResult(output string) object {
	c.endTool("done")
	return c.execution("item.completed", "completed", output)
}

func (c *codex) reply(text string) {
	c.record("response_item", object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": text}}})
	c.call()
	c.reportLimit(1)
	emit(object{"type": "item.completed", "item": object{"id": "item_text", "type": "agent_message", "text": text}})
	c.record("event_msg", object{"type": "task_complete", "turn_id": c.turn, "root_turn_id": c.turn, "last_agent_message": text})
	emit(object{"type": "turn.completed", "usage": codexUsage(c.calls)})
}

func (c *codex) hitQuota() {
	const notice = "You’ve hit your usage limit."
	c.reportLimit(100)
	c.record("event_msg", object{
		"type": "task_complete", "turn_id": c.turn, "root_turn_id": c.turn,
		"error": object{"message": notice, "codex_error_info": "usage_limit_exceeded"},
	})
	emit(object{"type": "error", "message": notice})
	emit(object{"type": "turn.failed", "error": object{"message": notice}})
}

func (c *codex) stop(syscall.Signal) int {
	if c.rollout != "" {
		c.endTool("aborted by user after 1.0s")
		c.record("event_msg", object{"type": "turn_aborted", "turn_id": c.turn, "reason": "interrupted"})
	}
	return 1
}
