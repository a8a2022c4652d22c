package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func codexWarns(result harness.Result, words string) bool {
	return slices.ContainsFunc(result.Warnings, func(warning string) bool { return strings.Contains(warning, words) })
}

func codexProfiles(w *harness.World) []string {
	links, _ := filepath.Glob(w.CodexHome + "/launcher-*.config.toml")
	return links
}

func TestCodexIsSkippedWhereItsSandboxCannotStart(t *testing.T) {
	w := codexWorld(t, harness.Map{"command": harness.Program(t, "test/fakecli"), "dangerouslyBypassApprovalsAndSandbox": false})
	w.Env["FAKE_CLI"], w.Env["FAKE_SANDBOX_FAILS"] = "codex", "1"

	result := w.Run("Work.").Exits(1).Result()

	if result.Event.Reason != "unavailable" || result.Event.Hops[0].Outcome != usage.Skipped || !strings.Contains(result.Error, "dangerouslyBypassApprovalsAndSandbox") {
		t.Errorf("got %+v", result)
	}
	delete(w.Env, "FAKE_SANDBOX_FAILS")
	w.Run("Work.").Exits(0)
}

func TestCodexTakesLargePromptsWhole(t *testing.T) {
	for mode, keepsOwn := range map[string]bool{"append": true, "replace": false} {
		t.Run(mode, func(t *testing.T) {
			w := codexWorld(t, harness.Map{"systemPromptMode": mode})
			prompt, system := strings.Repeat("--a \"prompt\" 😀\n", 12_000), strings.Repeat("A \\rule'''\"\"\" ø.\n", 12_000)+"End."

			w.Run(prompt, "--system-prompt-file", w.Write("system", system)).Exits(0)

			request := w.API.Requests()[0]
			if !slices.Contains(request.UserTexts, prompt) || strings.Count(request.System, system) != 1 || strings.Contains(request.System, "You are Codex") != keepsOwn {
				t.Errorf("the API got %d bytes of system text and %d user texts", len(request.System), len(request.UserTexts))
			}
			if left := codexProfiles(w); len(left) > 0 {
				t.Errorf("left %q", left)
			}
		})
	}
}

func TestCodexMCPServers(t *testing.T) {
	w := codexWorld(t, nil)
	w.Env["SERVER_TOKEN"], w.Env["INHERITED"] = "mcp-secret-value", "inherited-value"
	slow := w.Write("slow", "#!/bin/sh\nsleep 1.5\nexec "+harness.Program(t, "test/mcpserver")+"\n")
	w.Character(harness.Map{"llm": codexLLM(harness.Map{"passMcpToCli": true}), "mcpServers": harness.Map{
		"tools": harness.Map{"command": slow, "env": harness.Map{"GIVEN": "${SERVER_TOKEN}"}},
		"dead":  harness.Map{"command": "false"},
	}})
	w.API.Script(standin.OpenAI, standin.Step{Tool: &standin.ToolCall{Name: "mcp__tools__shell", Input: `{"command":"echo $GIVEN $INHERITED"}`}})

	result, requests := codexExactRun(w)

	if !strings.Contains(string(requests[1].Body), "mcp-secret-value inherited-value") {
		t.Error("the tool's answer did not reach the model")
	}
	if len(result.Warnings) != 1 || !codexWarns(result, `MCP server "dead"`) {
		t.Errorf("warnings are %q", result.Warnings)
	}
}

func TestCodexProfileIsRemovedAfterAKilledLauncher(t *testing.T) {
	w := codexWorld(t, nil)
	w.API.Script(standin.OpenAI, standin.Fail(standin.Stall))
	run := w.StartRun("Work.", "--system-prompt-file", w.Write("system", "Private words."))
	w.AwaitRequests(1)
	for _, argv := range w.Strays() {
		if strings.Contains(argv, "Private words.") {
			t.Errorf("the system prompt is in %q", argv)
		}
	}
	run.Signal(syscall.SIGKILL).Wait()
	during := codexProfiles(w)

	w.Launcher("flush").Exits(0)

	if after := codexProfiles(w); len(during) != 1 || len(after) != 0 {
		t.Errorf("profiles before the flush: %q; after it: %q", during, after)
	}
}

func TestCodexWarnsOfBackgroundWorkThatItStopped(t *testing.T) {
	w := codexWorld(t, nil)
	w.API.ScriptSubagents(standin.OpenAI, standin.Fail(standin.Stall))
	w.API.Script(standin.OpenAI,
		standin.Step{Subagent: &standin.Subagent{Background: true}},
		standin.Step{Tool: &standin.ToolCall{Name: "exec_command", Input: `{"cmd":"sleep 600","yield_time_ms":500}`}})

	result := w.Run("Work.").Exits(0).Result()

	if !codexWarns(result, "background command") || !codexWarns(result, "sub-agent") || result.Event.Exact {
		t.Errorf("warnings are %q, and exact %t", result.Warnings, result.Event.Exact)
	}
}

func TestCodexSpendsTheCredentialThatAuthModeAllows(t *testing.T) {
	w := codexWorld(t, nil)
	w.UseAPIKeys()
	w.Env["CODEX_API_KEY"] = "sk-dummy-ambient-codex-key"
	result, requests := codexExactRun(w)
	if requests[0].Credential != standin.ChatGPTToken(harness.CodexAccount) || result.Event.Billing != usage.Subscription {
		t.Errorf("auto spent %q as %s", requests[0].Credential, result.Event.Billing)
	}

	delete(w.Env, "CODEX_API_KEY")
	w.LLM(codexLLM(harness.Map{"authMode": "api-key"}))
	result, requests = codexExactRun(w)
	if requests[0].Credential != harness.OpenAIKey || result.Event.Billing != usage.Metered {
		t.Errorf("api-key spent %q as %s", requests[0].Credential, result.Event.Billing)
	}
}

func TestCodexRefreshesItsLoginInPlace(t *testing.T) {
	w := codexWorld(t, nil)
	w.API.Script(standin.OpenAI, standin.Step{Fault: standin.Unauthorized}, standin.Step{Fault: standin.Unauthorized})

	codexExactRun(w)

	if login := w.Read(w.CodexHome + "/auth.json"); !strings.Contains(login, "refresh-1") {
		t.Errorf("after %+v the login is %s", w.API.Accounts.Counts(), login)
	}
}
