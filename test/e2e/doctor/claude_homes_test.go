package doctor

import (
	"rig.internal/launcher/test/harness"
)

const (
	claudeState    = "home/.claude.json"
	claudeSettings = "home/.claude/settings.json"
	claudeLogin    = "home/.claude/.credentials.json"
	tornState      = `{"primaryApiKey": "dummy-console-key", "projects": {"/a`
)

var (
	inPrintMode       = harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"}
	inInteractiveMode = harness.Map{"provider": "claude-tmux", "model": "claude-opus-5-5"}
)

var claudeHomes = []home{
	{
		name: "the older claude with a torn .claude.json", llm: inPrintMode, arrange: withClaudeFile(harness.ClaudeFleet, claudeState, tornState),
		reason: "unavailable", says: []string{".claude.json is not valid JSON"},
		after: func(w *harness.World, _ harness.Result) { harness.AssertContains(w.T, w.Read(claudeState), tornState) },
	},
	{
		name: "interactive claude with a torn .claude.json", llm: inInteractiveMode, arrange: withClaudeFile(harness.Claude, claudeState, tornState),
		reason: "unavailable", says: []string{".claude.json is not valid JSON"},
	},
	{name: "the older claude with an empty .claude.json", llm: inPrintMode, arrange: withClaudeFile(harness.ClaudeFleet, claudeState, "")},
	{
		name: "claude with a directory for .claude.json", llm: inPrintMode, arrange: withClaudeFile(harness.Claude, claudeState+"/file", ""),
		reason: "unavailable", says: []string{".claude.json is not a file"},
	},
	{
		name: "claude with torn settings", llm: inPrintMode, arrange: withClaudeFile(harness.Claude, claudeSettings, `{"env": {`),
		says: []string{"settings.json is not valid JSON"},
		after: func(w *harness.World, result harness.Result) {
			harness.AssertWarns(w.T, result, "settings.json", "ignored")
		},
	},
	{
		name: "interactive claude with torn local settings", llm: inInteractiveMode,
		arrange: withClaudeFile(harness.Claude, "work/.claude/settings.local.json", `{"env": {`),
		reason:  "unavailable", says: []string{"settings.local.json", "repair it"},
	},
	{
		name: "claude with a setting of the wrong type", llm: inPrintMode, arrange: withClaudeFile(harness.Claude, claudeSettings, `{"cleanupPeriodDays": "9"}`),
		says: []string{"cleanupPeriodDays"},
	},
	{
		name: "interactive claude with a malformed rule", llm: inInteractiveMode,
		arrange: withClaudeFile(harness.Claude, claudeSettings, `{"permissions": {"allow": ["Bash(("]}}`),
		reason:  "unavailable", says: []string{"Invalid permission rule", "repair it"},
	},
	{
		name: "interactive claude with a login and a forced method", llm: inInteractiveMode,
		arrange: func(w *harness.World) {
			w.LogOutClaude()
			w.Write(claudeLogin, `{"claudeAiOauth": {"accessToken": "dummy-login", "expiresAt": 4398046511104, "scopes": ["user:inference"]}}`)
			w.Write(claudeSettings, `{"forceLoginMethod": "console", "fastMode": true, "env": {"ANTHROPIC_MODEL": "haiku"}}`)
		},
		says: []string{"fastMode", "ANTHROPIC_MODEL"},
	},
	{
		name: "interactive claude that loads no torn settings", llm: harness.Map{"provider": "claude-tmux", "model": "claude-opus-5-5", "readOnly": true},
		arrange: withClaudeFile(harness.Claude, "work/.claude/settings.json", `{"env": {`),
	},
	{
		name: "claude whose user forbids bypassing", llm: inPrintMode,
		arrange: withClaudeFile(harness.Claude, claudeSettings, `{"permissions": {"disableBypassPermissionsMode": "disable"}}`),
		reason:  "unavailable", says: []string{"disableBypassPermissionsMode"},
	},
	{
		name: "claude with a key helper", llm: inPrintMode,
		arrange: func(w *harness.World) {
			w.LogOutClaude()
			w.Write(claudeSettings, `{"apiKeyHelper": "echo dummy-helper-key"}`)
		},
		says: []string{"billed to apiKeyHelper"},
	},
	{
		name: "claude with a torn login", llm: inPrintMode,
		arrange: func(w *harness.World) {
			w.LogOutClaude()
			w.Write(claudeLogin, `{"claudeAiOauth": {"acc`)
		},
		reason: "no_credential", says: []string{".credentials.json is not valid JSON"},
	},
	{
		name: "claude in a workspace with hooks and servers", llm: inPrintMode,
		arrange: func(w *harness.World) {
			w.Write("work/.claude/settings.json", `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo hook >>ran"}]}]}}`)
			w.Write("work/.mcp.json", `{"mcpServers": {"a": {"command": "/bin/sh", "args": ["-c", "touch started"]}}}`)
			w.Launcher("doctor").Exits(0)
			if w.Exists("work/ran") || w.Exists("work/started") || len(w.API.Requests()) > 0 {
				w.T.Errorf("doctor ran a program of the workspace, or called a model")
			}
		},
		after: func(w *harness.World, _ harness.Result) { harness.AssertContains(w.T, w.Read("work/ran"), "hook") },
	},
}

func withClaudeFile(version harness.CLI, name, content string) func(*harness.World) {
	return func(w *harness.World) {
		w.UseClaude(version)
		w.Write(name, content)
	}
}
