package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"
)

const claudeVersion = "2.1.358"

type claude struct {
	id, model, effort string
	transcript        string
	resumed           bool
	earlier           map[string]int // calls by model, as the last cost-state has them
	calls             int
	lastMessage       string
	lastTool          string
}

func newClaude(args []string) *claude {
	c := &claude{
		id:          cmp.Or(after(args, "--resume"), after(args, "--session-id"), uuid.NewString()),
		model:       after(args, "--model"),
		effort:      cmp.Or(after(args, "--effort"), "medium"),
		resumed:     after(args, "--resume") != "",
		lastMessage: "msg_none",
		lastTool:    "toolu_none",
	}
	config := cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), filepath.Join(os.Getenv("HOME"), ".claude"))
	c.transcript = filepath.Join(config, "projects", "fake", c.id+".jsonl")
	return c
}

func (c *claude) session() string { return c.id }

func (c *claude) begin() {
	if c.resumed {
		c.resume()
	}
	appendTo(c.transcript, encode(object{"type": "user", "sessionId": c.id, "message": object{"role": "user", "content": "the prompt"}}))
	keySource := "none"
	if os.Getenv("ANTHROPIC_API_KEY") != "" {
		keySource = "ANTHROPIC_API_KEY"
	}
	emit(object{
		"type": "system", "subtype": "init", "session_id": c.id, "model": c.model, "mcp_servers": []any{},
		"apiKeySource": keySource, "claude_code_version": claudeVersion,
	})
}

func (c *claude) resume() {
	text, err := os.ReadFile(c.transcript)
	if err != nil {
		emit(object{
			"type": "result", "subtype": "error_during_execution", "is_error": true, "session_id": c.id,
			"errors": []string{"No conversation found with session ID: " + c.id}, "startup_failure_reason": "resume_target_not_found",
		})
		os.Exit(1)
	}
	for line := range bytes.Lines(text) {
		var state struct {
			Type       string
			ModelUsage map[string]struct{ InputTokens int }
		}
		if json.Unmarshal(line, &state) == nil && state.Type == "cost-state" {
			c.earlier = map[string]int{}
			for model, used := range state.ModelUsage {
				c.earlier[model] = used.InputTokens / inputTokens
			}
		}
	}
}

func (c *claude) message(block object, output int) object {
	return object{
		"id": c.lastMessage, "type": "message", "role": "assistant", "model": strings.TrimSuffix(c.model, "[1m]"), "content": []object{block},
		"usage": object{
			"input_tokens": inputTokens, "output_tokens": output,
			"cache_read_input_tokens": cacheReadTokens, "cache_creation_input_tokens": cacheWriteTokens,
			"cache_creation": object{"ephemeral_5m_input_tokens": cacheWriteTokens, "ephemeral_1h_input_tokens": 0},
		},
	}
}

// streamed is an assistant line of the stream, whose output count is the opening one.
func (c *claude) streamed(block object) object {
	return object{"type": "assistant", "message": c.message(block, 1), "parent_tool_use_id": nil, "session_id": c.id}
}

func (c *claude) call(block object) {
	c.calls++
	c.lastMessage = "msg_" + uuid.NewString()
	appendTo(c.transcript, encode(object{
		"type": "assistant", "isSidechain": false, "message": c.message(block, outputTokens),
		"effort": c.effort, "sessionId": c.id, "timestamp": timestamp(),
	}))
	emit(c.streamed(block))
}

func (c *claude) callTool(command string) {
	c.lastTool = "toolu_" + uuid.NewString()
	c.call(object{"type": "tool_use", "id": c.lastTool, "name": "Bash", "input": object{"command": command}})
}

func (c *claude) toolResult(output string) object {
	block := object{"tool_use_id": c.lastTool, "type": "tool_result", "content": output, "is_error": false}
	return object{"type": "user", "message": object{"role": "user", "content": []object{block}}, "parent_tool_use_id": nil, "session_id": c.id}
}

func (c *claude) reply(text string) {
	c.call(object{"type": "text", "text": text})
	c.finish(object{"is_error": false, "result": text, "terminal_reason": "completed", "stop_reason": "end_turn"})
}

func (c *claude) hitQuota() {
	const notice = "You've hit your limit"
	emit(object{"type": "rate_limit_event", "session_id": c.id, "rate_limit_info": object{
		"status": "rejected", "resetsAt": time.Now().Add(time.Hour).Unix(), "rateLimitType": "five_hour", "isUsingOverage": false,
	}})
	emit(object{
		"type": "assistant", "error": "rate_limit", "parent_tool_use_id": nil, "session_id": c.id,
		"message": object{"id": uuid.NewString(), "model": "<synthetic>", "content": []object{{"type": "text", "text": notice}}},
	})
	c.finish(object{"is_error": true, "result": notice, "terminal_reason": "api_error", "api_error_status": 429, "api_error": "usage_limit_reached"})
}

func (c *claude) finish(result object) {
	result["type"], result["subtype"], result["session_id"] = "result", "success", c.id
	result["num_turns"], result["permission_denials"] = c.calls, []any{}
	result["modelUsage"], result["model_usage_since_last_result"] = c.modelUsage(c.earlier), c.modelUsage(nil)
	emit(result)
	c.writeTotals()
}

func (c *claude) stop(signal syscall.Signal) int {
	c.writeTotals()
	if signal == syscall.SIGINT {
		return 0
	}
	return 128 + int(signal)
}

func (c *claude) writeTotals() {
	appendTo(c.transcript, encode(object{"type": "cost-state", "sessionId": c.id, "modelUsage": c.modelUsage(c.earlier)}))
}

// modelUsage is this run's usage on top of some earlier calls.
func (c *claude) modelUsage(earlier map[string]int) object {
	usage := object{}
	add := func(model string, calls int) {
		usage[model] = object{
			"inputTokens": calls * inputTokens, "outputTokens": calls * outputTokens,
			"cacheReadInputTokens": calls * cacheReadTokens, "cacheCreationInputTokens": calls * cacheWriteTokens,
			"cacheCreationEphemeral5mInputTokens": calls * cacheWriteTokens, "cacheCreationEphemeral1hInputTokens": 0,
			"canonicalModel": strings.TrimSuffix(model, "[1m]"),
		}
	}
	for model, calls := range earlier {
		add(model, calls)
	}
	if c.calls > 0 {
		add(c.model, earlier[c.model]+c.calls)
	}
	return usage
}
