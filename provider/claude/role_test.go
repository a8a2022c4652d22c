package claude

import (
	"bytes"
	"encoding/json"
	"image/jpeg"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/test/standin"
)

func readOnlyRequest(t *testing.T) provider.Request {
	request := newRequest(t, envOAuthToken+"=token")
	request.Settings.ReadOnly = true
	return request
}

func TestWhatWouldLoosenReadOnlyIsRefused(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		args              []string
		settings, managed string
		cause             string // empty if the hop may run
	}{
		{args: []string{"--allowedTools", "WebFetch(domain:a.test), mcp__a__b", "--tools=Read,Bash", "--disallowedTools", "Bash(git log *)"}},
		{args: []string{"--agents", `{"a":{"prompt":"Review."}}`, "--agent", "a"}},
		{settings: `{"permissions":{"defaultMode":"bypassPermissions","allow":["Read"]},"hooks":{"Stop":[{}]},"enabledPlugins":{"a@b":false}}`},
		{managed: `{"permissions":{"allow":["WebSearch"],"deny":["Bash(curl *)"]}}`},
		{args: []string{"--allowedTools", "Read", "Bash(git diff *)"}, cause: "--allowedTools Bash(git diff *) in extraArgs"},
		{args: []string{"--allowed-tools=Read,Edit"}, cause: "--allowed-tools Edit"},
		{args: []string{"--tools", "default"}, cause: "--tools default"},
		{args: []string{"--setting-sources", "user"}, cause: "--setting-sources"},
		{args: []string{"-w"}, cause: "-w in extraArgs"},
		{args: []string{"--agents", `{"a":{"permissionMode":"acceptEdits"}}`}, cause: `"permissionMode" of the agent "a"`},
		{args: []string{"--agents", "agents.json"}, cause: "inline JSON"},
		{args: []string{"--agent=filed"}, cause: `define "filed" with --agents`},
		{settings: `{"permissions":{"allow":["*"]}}`, cause: `the allow rule * in "settings"`},
		{settings: `{"hooks":{"PreToolUse":[{}]}}`, cause: "a PreToolUse hook"},
		{settings: `{"enabledPlugins":{"a@b":["1.0"]}}`, cause: "the plugin a@b"},
		{managed: `{"sandbox":{"autoAllowBashIfSandboxed":true}}`, cause: "autoAllowBashIfSandboxed"},
		{managed: `{"permissions":{"allow":["Bash(make *)"]}}`, cause: "managed-settings.d/a.json"},
	} {
		request, managedDir := readOnlyRequest(t), t.TempDir()
		if request.Settings.ExtraArgs = row.args; row.settings != "" {
			must(t, json.Unmarshal([]byte(row.settings), &request.Settings.CLISettings))
		}
		appendLines(t, filepath.Join(managedDir, "managed-settings.d", "a.json"), row.managed)

		err := launchOf(t, request).checkReadOnly(managedDir)

		if (err != nil) != (row.cause != "") || err != nil && !strings.Contains(err.Error(), row.cause) {
			t.Errorf("%+v: got %v", row, err)
		}
	}
}

func TestALoosenedHopIsNeitherReadyNorRun(t *testing.T) {
	t.Parallel()
	request := readOnlyRequest(t)
	request.Settings.Command = "/bin/sh"
	appendLines(t, filepath.Join(homeOf(request).configDir, "remote-settings.json"), `{"permissions":{"allow":["Bash"]}}`)

	for _, failure := range []*provider.Failure{cli{}.Screen(request).Obstacle, cli{}.Run(t.Context(), request).Failure} {
		if reasonOf(failure) != provider.Unavailable || !strings.Contains(failure.Message, "remote-settings.json") {
			t.Errorf("got %v", failure)
		}
	}
}

func TestReadOnlyPassesOnTheInstructions(t *testing.T) {
	t.Parallel()
	request := readOnlyRequest(t)
	outer, configDir := request.Workdir, homeOf(request).configDir
	request.Workdir = filepath.Join(outer, "repo", "part")
	appendLines(t, filepath.Join(configDir, "CLAUDE.md"), "<user> @~/own.md")
	appendLines(t, filepath.Join(configDir, "..", "own.md"), "<user-import>")
	for name, content := range map[string]string{
		"secret": "<secret>", "AGENTS.md": "<outer>", "repo/.git": "",
		"repo/CLAUDE.md": "<root> @notes/a.md#top @../secret @missing", "repo/AGENTS.md": "<unused>", "repo/notes/a.md": "<import> @../CLAUDE.md",
		"repo/part/CLAUDE.local.md": "<local>", "repo/part/.claude/rules/go/style.md": "<rule>",
	} {
		appendLines(t, filepath.Join(outer, name), content)
	}
	must(t, os.Symlink("../../secret", filepath.Join(request.Workdir, "CLAUDE.md")))

	_, a := newAttempt(t, cli{}, request)

	text, err := os.ReadFile(a.path(systemPromptFile))
	must(t, err)
	marks := slices.DeleteFunc(strings.Fields(string(text)), func(word string) bool { return word[0] != '<' })
	same(t, "files", marks, []string{"<user>", "<user-import>", "<outer>", "<root>", "<import>", "<local>", "<rule>"})
}

func TestAppendedPromptJoinsWhateverTheHopHas(t *testing.T) {
	t.Parallel()
	for _, row := range []struct{ personality, mode, flag, text string }{
		{"", "replace", "--append-system-prompt-file", "More."},
		{"Terse.", "replace", "--system-prompt-file", "Terse.\n\nMore."},
		{"Terse.", "append", "--append-system-prompt-file", "Terse.\n\nMore."},
	} {
		request := newRequest(t)
		request.Agent.SystemPrompt, request.Settings.SystemPromptMode, request.Settings.AppendSystemPrompt = row.personality, row.mode, "More."

		_, a := newAttempt(t, cli{}, request)

		text, err := os.ReadFile(strings.Join(flagValues(a.argv)[row.flag], ""))
		must(t, err)
		same(t, row.flag, string(text), row.text)
	}
}

func TestAStructuredReplyIsNoToolCall(t *testing.T) {
	t.Parallel()
	try := func(id, failed string) []string {
		return []string{
			`{"type":"assistant","message":{"id":"` + id + `","stop_reason":"tool_use","usage":{"input_tokens":9,"output_tokens":9},` +
				`"content":[{"type":"text","text":"Here."},{"type":"tool_use","id":"` + id + `","name":"StructuredOutput","input":{}}]}}`,
			`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"` + id + `","is_error":` + failed + `}]}}`,
		}
	}
	request := newRequest(t)

	met := replay(t, request, 0, slices.Concat(try("a", "true"), try("b", "false"), []string{`{"type":"result","structured_output":{"a":1}}`})...)
	usedUp := replay(t, newRequest(t), 1, append(try("a", "true"), `{"type":"result","subtype":"error_max_structured_output_retries"}`)...)

	same(t, "met", []any{met.Text, met.SentBack}, []any{`{"a":1}`, 1})
	same(t, "tool calls", len(request.Observer.(*providertest.Observer).Tools), 0)
	same(t, "used up", []any{reasonOf(usedUp.Failure), usedUp.SentBack}, []any{provider.BadReply, 0})
}

func TestALargeImageIsMadeToFitAMention(t *testing.T) {
	t.Parallel()
	data, size, err := shrink(standin.Picture(900))
	must(t, err)
	header, err := jpeg.DecodeConfig(bytes.NewReader(data))
	must(t, err)
	if len(data) > maxMentioned || size.X >= 900 || header.Width != size.X || header.Height != size.X {
		t.Errorf("got %d bytes of %v, said to be %v", len(data), header, size)
	}
	if _, _, err := shrink(standin.Picture(9)[:60]); err == nil {
		t.Error("half a picture was taken")
	}
}

func TestImagesAreNotDroppedInSilence(t *testing.T) {
	t.Parallel()
	request := newRequest(t, "CLAUDE_CODE_DISABLE_ATTACHMENTS=1")
	request.Images = []provider.Image{{Path: "/a.png", MediaType: "image/png"}}

	failure := cli{interactive: true}.Run(t.Context(), request).Failure

	if reasonOf(failure) != provider.Unavailable || !strings.Contains(failure.Message, "DISABLE_ATTACHMENTS") {
		t.Errorf("got %v", failure)
	}
}

func TestWhatARoleDoesNotHoldIsAWarning(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		settings provider.Settings
		want     string
	}{
		{provider.Settings{SystemPromptMode: "replace"}, `the body of the agent "verifier"`},
		{provider.Settings{SystemPromptMode: "append", ExtraArgs: []string{"--mcp-config=a.json"}}, ""},
		{provider.Settings{SystemPromptMode: "replace", ReadOnly: true}, ""},
		{provider.Settings{ReadOnly: true, ExtraArgs: []string{"--mcp-config=a.json"}}, "readOnly does not cover"},
	} {
		request := readOnlyRequest(t)
		request.Settings, request.Agent.SystemPrompt = row.settings, "Terse."
		request.Settings.Command = "/bin/sh"
		appendLines(t, filepath.Join(request.Workdir, ".claude", "settings.json"), `{"agent":"verifier"}`)

		got := strings.Join(cli{}.Screen(request).Warnings, "\n")

		if (got == "") != (row.want == "") || !strings.Contains(got, row.want) {
			t.Errorf("%+v: got %q", row.settings, got)
		}
	}
}
