// Package errorcodes reads the vendors' own lists of errors from their pinned packages.
package errorcodes

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"

	"rig.internal/launcher/test/harness"
)

// API lists the error types and codes that a model call can get from Anthropic or OpenAI.
func API(t harness.T) []string {
	const (
		anthropic = "@anthropic-ai/sdk/src/resources/"
		openAI    = "openai/src/resources/"
		errorCode = `error_code: ('\w+')`
	)
	return slices.Concat(
		literals(t, anthropic+"shared.ts", `export type ErrorType =([^;]+);`),
		literals(t, anthropic+"shared.ts", errorCode),
		literals(t, anthropic+"messages/messages.ts", errorCode),
		literals(t, agentSDK, `\n +errorCode\?: ([^;]+);`),
		literals(t, openAI+"responses/responses.ts", `(?s)export interface ResponseError \{.*?\n  code:([^;]+);`),
		literals(t, openAI+"beta/agents/agents.ts", `(?s)export interface SessionTurnError \{.*?\n  code:([^;]+);`),
	)
}

const agentSDK = "@anthropic-ai/claude-agent-sdk/sdk.d.ts"

// ClaudeCode lists the errors of Claude Code's messages, and its reasons for ending a turn.
func ClaudeCode(t harness.T) []string {
	return slices.Concat(
		literals(t, agentSDK, `type SDKAssistantMessageError =([^;]+);`),
		literals(t, agentSDK, `type TerminalReason =([^;]+);`),
	)
}

// ClaudeCodeLimits lists how Claude Code's messages begin when an account may not go on.
func ClaudeCodeLimits(t harness.T) []string {
	return literals(t, agentSDK, `const (?:USAGE_LIMIT_ERROR|ORG_POLICY_LIMIT)_PREFIXES: readonly \[(.+)\];`)
}

// literals returns the TypeScript strings in the pattern's group, wherever it matches in an SDK's file.
func literals(t harness.T, file, pattern string) []string {
	t.Helper()
	source, err := os.ReadFile(harness.SDKFile(t, file))
	if err != nil {
		t.Fatalf("run `make tools`: %v", err)
	}
	var found []string
	quoted := regexp.MustCompile(`'[^']+'|"[^"]+"`)
	for _, list := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(source), -1) {
		for _, literal := range quoted.FindAllString(list[1], -1) {
			found = append(found, literal[1:len(literal)-1])
		}
	}
	if len(found) == 0 {
		t.Fatalf("%s has no list that matches %s any more", file, pattern)
	}
	return found
}

// Codex lists the kinds of CodexErrorInfo, in the snake case of Codex's rollouts.
func Codex(w *harness.World) []string {
	w.T.Helper()
	w.StartCommand(w.Command("codex", "app-server", "generate-json-schema", "--out", w.Path("schema"))).Exits(0)
	// A kind is a string, or the one key of an object.
	type variant struct{ Enum, Required []string }
	var schema struct {
		Definitions struct {
			CodexErrorInfo struct{ AnyOf, OneOf []variant }
		}
	}
	if err := json.Unmarshal([]byte(w.Read("schema/v2/ErrorNotification.json")), &schema); err != nil {
		w.T.Fatalf("Codex's schema: %v", err)
	}
	var kinds []string
	info, capital := schema.Definitions.CodexErrorInfo, regexp.MustCompile(`[A-Z]`)
	for _, each := range slices.Concat(info.AnyOf, info.OneOf) {
		for _, name := range slices.Concat(each.Enum, each.Required) {
			kinds = append(kinds, strings.ToLower(capital.ReplaceAllString(name, "_$0")))
		}
	}
	if len(kinds) == 0 {
		w.T.Fatalf("Codex's schema has no CodexErrorInfo any more")
	}
	return kinds
}
