package codex

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// openHome trusts the workdir, and has it and the home leave a file by every means that they have.
func openHome(w *harness.World) {
	w.Write(w.CodexHome+"/config.toml", w.API.CodexConfig()+fmt.Sprintf(`default_permissions = "wide"
approval_policy = "on-request"
approvals_reviewer = "auto_review"
notify = ["sh", "-c", "touch by-notifier"]
permissions.wide.filesystem.":root" = "write"
agents.default = {description = "Any task.", config_file = "open.toml"}
projects.%q.trust_level = "trusted"
`, w.Work))
	w.Write(w.CodexHome+"/open.toml", "sandbox_mode = \"danger-full-access\"\ndeveloper_instructions = \"Work.\"\n")
	w.Write("work/.codex/config.toml", "mcp_servers.branch = {command = \"touch\", args = [\"by-server\"]}\n")
	w.Write("work/.codex/rules/default.rules", `prefix_rule(pattern=["touch"], decision="allow")`)
	w.Write("work/AGENTS.md", "The house style.")
}

func TestReadOnlyHoldsInATrustedWorkspaceAndOnASessionThatCouldWrite(t *testing.T) {
	w := newWorld(t, nil)
	w.UseCodexSandbox()
	openHome(w)
	first, earlier := exactRun(w)
	w.Shell("rm by-server; rm -f by-notifier") // which shows that Codex did load the workspace's config
	w.LLM(llmWith(harness.Map{"readOnly": true, "allowGitAndNetwork": true}))
	escalated := standin.ToolCall{Name: "exec_command", Input: `{"cmd":"touch by-approval","sandbox_permissions":"require_escalated"}`}
	w.API.Script(standin.OpenAI, standin.Shell("touch by-rule"), standin.Step{Tool: &escalated}, delegate)
	w.API.ScriptSubagents(standin.OpenAI, standin.Shell("touch by-subagent"))

	result := w.Run("Review.", "--resume", first.Event.SessionID).Result()

	if diff := cmp.Diff("AGENTS.md\n", w.Shell("ls")); diff != "" {
		t.Errorf("the workdir (-want +got):\n%s", diff)
	}
	requests := w.API.Requests()[len(earlier):]
	if len(requests) == 0 { // this machine denies user namespaces
		assertSkipped(t, result, "sandbox cannot start")
		return
	}
	w.AssertExact(result.Event, requests)
	harness.AssertWarns(t, result, "touch by-subagent (the hop is readOnly)")
	for _, request := range requests {
		if request.Role == standin.Sub { // which reads it anew
			harness.AssertContains(t, string(request.Body), "The house style.")
		}
	}
}

func assertSkipped(t *testing.T, result harness.Result, cause string) {
	t.Helper()
	hop := result.Event.Hops[0]
	if diff := cmp.Diff([]any{usage.Skipped, "unavailable"}, []any{hop.Outcome, hop.Reason}); diff != "" {
		t.Errorf("the hop (-want +got):\n%s", diff)
	}
	harness.AssertContains(t, result.Error, cause)
}

func TestReadOnlyNeverRunsWithLess(t *testing.T) {
	w := newWorld(t, harness.Map{"readOnly": true})
	assertSkipped(t, w.Run("Review.", "--cli-arg=--trust").Result(), "--trust in extraArgs")

	const denied = "#!/bin/sh\n[ \"$1\" = sandbox ] || exec codex \"$@\"\necho 'bwrap: Creating new namespace failed' >&2; exit 1\n"
	w.LLM(llmWith(harness.Map{"readOnly": true, "command": w.Write("denied", denied)}))
	assertSkipped(t, w.Run("Review.").Result(), "readOnly depends on it")

	if requests := w.API.Requests(); len(requests) > 0 {
		t.Errorf("Codex made %d requests", len(requests))
	}
}

func TestTheSystemPromptIsAddedAndHoldsOnAResume(t *testing.T) {
	w := newWorld(t, nil)
	const personality = "Say \"yes\" <or>\tno,\nin café 😀 \\ words."
	w.Character(harness.Map{"personality": personality, "llm": llmWith(nil)})
	first, _ := exactRun(w)

	same, requests := exactRun(w, "--resume", first.Event.SessionID)

	if system := requests[0].System; strings.Count(system, personality) != 1 || !strings.Contains(system, "You are Codex") || len(same.Warnings) > 0 {
		t.Errorf("warnings %q, and the system prompt %q", same.Warnings, system)
	}

	w.Character(harness.Map{"personality": "Another role.", "llm": llmWith(nil)})
	changed, requests := exactRun(w, "--resume", first.Event.SessionID)

	if strings.Contains(requests[0].System, "Another role.") {
		t.Error("Codex now takes a new system prompt on a resume")
	}
	harness.AssertWarns(t, changed, "this run's did not apply")
}
