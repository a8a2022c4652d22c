package codex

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

func profileFiles(w *harness.World) []string {
	links, _ := filepath.Glob(w.CodexHome + "/launcher-*.config.toml")
	return links
}

func TestIsSkippedWhereItsSandboxCannotStart(t *testing.T) {
	w := newWorld(t, harness.Map{"command": harness.Program(t, "test/fakecli"), "dangerouslyBypassApprovalsAndSandbox": false})
	w.Env["FAKE_CLI"], w.Env["FAKE_SANDBOX_FAILS"] = "codex", "1"

	result := w.Run("Work.").Exits(1).Result()

	if result.Event.Reason != "unavailable" || result.Event.Hops[0].Outcome != usage.Skipped || !strings.Contains(result.Error, "dangerouslyBypassApprovalsAndSandbox") {
		t.Errorf("got %+v", result)
	}
	delete(w.Env, "FAKE_SANDBOX_FAILS")
	w.Run("Work.").Exits(0)
}

func TestTakesLargePromptsWhole(t *testing.T) {
	for mode, keepsOwn := range map[string]bool{"append": true, "replace": false} {
		t.Run(mode, func(t *testing.T) {
			w := newWorld(t, harness.Map{"systemPromptMode": mode})
			prompt, system := strings.Repeat("--a \"prompt\" 😀\n", 12_000), strings.Repeat("A \\rule'''\"\"\" ø.\n", 12_000)+"End."

			w.Run(prompt, "--system-prompt-file", w.Write("system", system)).Exits(0)

			request := w.API.Requests()[0]
			if !slices.Contains(request.UserTexts, prompt) || strings.Count(request.System, system) != 1 || strings.Contains(request.System, "You are Codex") != keepsOwn {
				t.Errorf("the API got %d bytes of system text and %d user texts", len(request.System), len(request.UserTexts))
			}
			if left := profileFiles(w); len(left) > 0 {
				t.Errorf("left %q", left)
			}
		})
	}
}

func TestMCPServers(t *testing.T) {
	w := newWorld(t, nil)
	w.Env["SERVER_TOKEN"], w.Env["INHERITED"] = "mcp-secret-value", "inherited-value"
	slow := w.Write("slow", "#!/bin/sh\nsleep 1.5\nexec "+harness.Program(t, "test/mcpserver")+"\n")
	w.Character(harness.Map{"llm": llmWith(harness.Map{"passMcpToCli": true}), "mcpServers": harness.Map{
		"tools": harness.Map{"command": slow, "env": harness.Map{"GIVEN": "${SERVER_TOKEN}"}},
		"dead":  harness.Map{"command": "false"},
	}})
	w.API.Script(standin.OpenAI, standin.Step{Tool: &standin.ToolCall{Name: "mcp__tools__shell", Input: `{"command":"echo $GIVEN $INHERITED"}`}})

	result, requests := exactRun(w)

	if !strings.Contains(string(requests[1].Body), "mcp-secret-value inherited-value") {
		t.Error("the tool's answer did not reach the model")
	}
	harness.AssertWarns(t, result, `MCP server "dead"`)
	if len(result.Warnings) != 1 {
		t.Errorf("warnings are %q", result.Warnings)
	}
}

func TestProfileIsRemovedAfterAKilledLauncher(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.OpenAI, standin.Fail(standin.Stall))
	run := w.StartRun("Work.", "--system-prompt-file", w.Write("system", "Private words."))
	w.AwaitRequests(1)
	for _, argv := range w.Strays() {
		if strings.Contains(argv, "Private words.") {
			t.Errorf("the system prompt is in %q", argv)
		}
	}
	run.Signal(syscall.SIGKILL).Wait()
	during := profileFiles(w)

	w.Launcher("flush").Exits(0)

	if after := profileFiles(w); len(during) != 1 || len(after) != 0 {
		t.Errorf("profiles before the flush: %q; after it: %q", during, after)
	}
}

func TestWarnsOfBackgroundWorkThatItStopped(t *testing.T) {
	w := newWorld(t, nil)
	w.API.ScriptSubagents(standin.OpenAI, standin.Fail(standin.Stall))
	w.API.Script(standin.OpenAI,
		standin.Step{Subagent: &standin.Subagent{Background: true}},
		standin.Step{Tool: &standin.ToolCall{Name: "exec_command", Input: `{"cmd":"sleep 600","yield_time_ms":500}`}})

	result := w.Run("Work.").Exits(0).Result()

	harness.AssertWarns(t, result, "background command")
	harness.AssertWarns(t, result, "sub-agent")
	if result.Event.Exact {
		t.Errorf("the event is exact, though work was cut off")
	}
}

func TestSpendsTheCredentialThatAuthModeAllows(t *testing.T) {
	w := newWorld(t, nil)
	w.UseAPIKeys()
	w.Env["CODEX_API_KEY"] = "sk-dummy-ambient-codex-key"
	result, requests := exactRun(w)
	if requests[0].Credential != standin.ChatGPTToken(harness.CodexAccount) || result.Event.Billing != usage.Subscription {
		t.Errorf("auto spent %q as %s", requests[0].Credential, result.Event.Billing)
	}

	delete(w.Env, "CODEX_API_KEY")
	w.LLM(llmWith(harness.Map{"authMode": "api-key"}))
	result, requests = exactRun(w)
	if requests[0].Credential != harness.OpenAIKey || result.Event.Billing != usage.Metered {
		t.Errorf("api-key spent %q as %s", requests[0].Credential, result.Event.Billing)
	}
}

func TestRefreshesItsLoginInPlace(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.OpenAI, standin.Step{Fault: standin.Unauthorized}, standin.Step{Fault: standin.Unauthorized})

	exactRun(w)

	if login := w.Read(w.CodexHome + "/auth.json"); !strings.Contains(login, "refresh-1") {
		t.Errorf("after %+v the login is %s", w.API.Accounts.Counts(), login)
	}
}
