package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"rig.internal/launcher/test/harness"
)

const prompt, reply, effort = "Say that you are done.", "Done.", "high"

const opus, sol = "claude-opus-5-5", "gpt-6.1-sol"

// work is what a run must report to count.
type work struct {
	reply                                string
	input, output, cacheRead, cacheWrite int64
}

// vendor is a CLI, with the ways to run it.
type vendor struct {
	name, sdk       string
	program, script string
	provider, model string
	bare            []string
	// read takes the CLI's own lines, which the SDK's script passes on.
	read func(stdout string) (work, error)

	// The targets beside the SDK.
	cold, memory, stream, busyStream target
}

func vendors() []vendor {
	return []vendor{{
		name: "Claude Code", sdk: "Agent SDK", program: "claude", script: "agent.js", provider: "claude-cli", model: opus,
		bare: []string{
			"-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages",
			"--model", opus, "--effort", effort, "--permission-mode", "bypassPermissions",
		},
		read: readClaude, cold: asFast(12), memory: atMost(0.25), stream: asFast(4), busyStream: noTarget,
	}, {
		name: "Codex", sdk: "Codex SDK", program: "codex", script: "codex.js", provider: "codex-cli", model: sol,
		bare: []string{
			"exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-approvals-and-sandbox",
			"--model", sol, "-c", "model_reasoning_effort=" + effort, "-",
		},
		read: readCodex, cold: asFast(4), memory: atMost(0.5), stream: asFast(3), busyStream: asFast(2),
	}}
}

func readLauncher(stdout string) (work, error) {
	var result harness.Result
	if err := json.Unmarshal([]byte(stdout), &result); err != nil {
		return work{}, err
	}
	e := result.Event
	if !e.Exact || !e.Priced || len(result.Warnings) > 0 {
		return work{}, fmt.Errorf("exact is %t and priced %t, with the warnings %q", e.Exact, e.Priced, result.Warnings)
	}
	return work{result.Text, e.InputTokens, e.OutputTokens, e.CacheReadTokens, e.CacheCreationTokens}, nil
}

func readClaude(stdout string) (done work, err error) {
	for text := range strings.Lines(stdout) {
		var line struct {
			Type, Result string
			ModelUsage   map[string]struct{ InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64 }
		}
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			return work{}, err
		}
		for _, used := range line.ModelUsage {
			done = work{line.Result, used.InputTokens, used.OutputTokens, used.CacheReadInputTokens, used.CacheCreationInputTokens}
		}
	}
	return done, nil
}

func readCodex(stdout string) (done work, err error) {
	for text := range strings.Lines(stdout) {
		var line struct {
			Item  struct{ Type, Text string }
			Usage map[string]int64
		}
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			return work{}, err
		}
		if line.Item.Type == "agent_message" {
			done.reply = line.Item.Text
		}
		if used := line.Usage; used != nil {
			done.output, done.cacheRead, done.cacheWrite = used["output_tokens"], used["cached_input_tokens"], used["cache_write_input_tokens"]
			done.input = used["input_tokens"] - done.cacheRead - done.cacheWrite
		}
	}
	return done, nil
}
