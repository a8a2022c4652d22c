//go:build system

package system

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// sandboxWorld has one Codex hop in its real sandbox, which needs user namespaces.
func sandboxWorld(t *testing.T) *harness.World {
	t.Helper()
	t.Parallel()
	w := harness.New(t)
	w.UseCodexSandbox()
	t.Cleanup(w.AssertNothingLeft)
	w.LLM(sandboxLLM(nil))
	return w
}

func sandboxLLM(settings harness.Map) harness.Map {
	llm := harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol"}
	maps.Copy(llm, settings)
	return llm
}

// sandboxRun does a run of one tool call that completes, and checks its event.
func sandboxRun(w *harness.World, step standin.Step, flags ...string) harness.Result {
	w.T.Helper()
	before := len(w.API.Requests())
	w.API.Script(standin.OpenAI, step)
	result := w.Run("Work.", flags...).Exits(0).Result()
	w.AssertExact(result.Event, w.API.Requests()[before:])
	return result
}

func TestCodexSandboxEditsAndCommitsOnlyWhenAllowed(t *testing.T) {
	w := sandboxWorld(t)
	w.Shell("git init -q && git commit -q --allow-empty -m first && git worktree add -q ../linked")
	commit := standin.Shell("echo text >file && git add file && git commit -qm second")

	warnings := strings.Join(sandboxRun(w, commit).Warnings, "\n")

	if w.Read("work/file") != "text\n" || w.Shell("git log -1 --format=%s") != "first\n" || !strings.Contains(warnings, "sandbox denied exec_command: echo text") {
		t.Errorf("want an edit, no commit and a warning; the warnings are %q", warnings)
	}
	harness.AssertContains(t, warnings, "allowGitAndNetwork allows it")

	w.LLM(sandboxLLM(harness.Map{"allowGitAndNetwork": true}))
	for _, dir := range []string{"work", "linked"} {
		result := sandboxRun(w, commit, "--workdir", w.Path(dir))
		if last := w.Shell("git -C ../" + dir + " log -1 --format=%s"); last != "second\n" || len(result.Warnings) > 0 {
			t.Errorf("in %s the last commit is %q, with warnings %q", dir, last, result.Warnings)
		}
	}
}

func TestCodexSandboxOfAResumeIsTodays(t *testing.T) {
	w := sandboxWorld(t)
	w.LLM(sandboxLLM(harness.Map{"dangerouslyBypassApprovalsAndSandbox": true}))
	first := sandboxRun(w, standin.Shell("touch ../bypassed"))
	if tools := w.API.Requests()[0].Tools; !w.Exists("bypassed") || slices.Contains(tools, "web_search") {
		t.Errorf("bypassed: %t; tools %q", w.Exists("bypassed"), tools)
	}

	w.LLM(sandboxLLM(nil))
	sandboxRun(w, standin.Shell("touch inside ../outside"), "--resume", first.Event.SessionID, "--workdir", filepath.Dir(w.Write("other/file", "")))

	if !w.Exists("other/inside") || w.Exists("outside") {
		t.Errorf("wrote inside the workdir: %t; outside it: %t", w.Exists("other/inside"), w.Exists("outside"))
	}
}

func TestCodexSandboxIsProbedOnce(t *testing.T) {
	w := sandboxWorld(t)
	w.LLM(sandboxLLM(harness.Map{"command": w.Write("counted", "#!/bin/sh\necho \"$1\" >>\"$0.log\"\nexec codex \"$@\"\n")}))

	w.Run("Work.").Exits(0)
	w.Run("Work.").Exits(0)

	if got := slices.Sorted(strings.FieldsSeq(w.Read("counted.log"))); !slices.Equal(got, []string{"--version", "exec", "exec", "sandbox"}) {
		t.Errorf("Codex was started as %q", got)
	}
}

func TestCodexSandboxLetsMCPToolsRun(t *testing.T) {
	w := sandboxWorld(t)
	w.Character(harness.Map{
		"llm":        sandboxLLM(harness.Map{"passMcpToCli": true}),
		"mcpServers": harness.Map{"tools": harness.Map{"command": harness.Program(t, "test/mcpserver")}},
	})

	sandboxRun(w, standin.Step{Tool: &standin.ToolCall{Name: "mcp__tools__echo", Input: `{"text":"approved"}`}})

	if !strings.Contains(string(w.API.Requests()[1].Body), "echo: approved") {
		t.Error("the tool's answer did not reach the model")
	}
}

func TestCodexSandboxLeavesNoMountPoints(t *testing.T) {
	w := sandboxWorld(t)
	w.Shell("mkdir .aws && ln -s work ../link") // empty, but the user's own
	w.API.Script(standin.OpenAI, standin.Step{Shell: "touch began; sleep 600", Forever: true})
	start := func() *harness.Process {
		run := w.StartRun("Work.", "--workdir", w.Path("link"))
		run.Await("the tool", func() bool { return w.Exists("work/began") })
		w.Shell("rm began")
		return run
	}

	first, second := start(), start()
	first.Signal(syscall.SIGTERM).Wait()
	if !w.Exists("work/.git") {
		t.Error("a mount point was taken from under a sandbox that still runs")
	}
	second.Signal(syscall.SIGTERM).Wait()
	if left := w.Shell("ls -A"); left != ".aws\n" {
		t.Errorf("after SIGTERM the workdir has %q", left)
	}

	start().Signal(syscall.SIGKILL).Wait()
	w.Launcher("flush").Exits(0)
	if left := w.Shell("ls -A"); left != ".aws\n" {
		t.Errorf("after SIGKILL and a flush the workdir has %q", left)
	}
}
