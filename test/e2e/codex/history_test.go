package codex

import (
	"regexp"
	"slices"
	"syscall"
	"testing"

	"rig.internal/launcher/provider"
	codexcli "rig.internal/launcher/provider/codex"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/test/standin"
)

func TestReadsBackASessionAndItsFork(t *testing.T) {
	w := newWorld(t, nil)
	assertHistory := func(id string, want ...string) {
		t.Helper()
		lines, err := providertest.History(t, codexcli.New(), provider.Request{Workdir: w.Work, Environ: w.Environ()}, id)
		if err != nil {
			t.Error(err)
		}
		providertest.AssertLines(t, lines, want...)
	}
	tool := func(name, input string) standin.Step {
		return standin.Step{Tool: &standin.ToolCall{Name: name, Input: input}}
	}
	w.Write("work/AGENTS.md", "Be brief.")
	w.API.Script(standin.OpenAI,
		standin.Step{Thinking: "Hm.", Text: "Looking.", Shell: "echo red; exit 3"},
		tool("exec", `for (const cmd of ["echo one", "echo two; false"]) await tools.exec_command({cmd, login: false})`),
		tool("apply_patch", "*** Begin Patch\n*** Add File: a.txt\n+hi\n*** End Patch"),
		standin.Step{Subagent: &standin.Subagent{Prompt: "Push it.", Fork: true}},
		standin.Step{Shell: "true", FillContext: true})
	w.API.ScriptSubagents(standin.OpenAI, standin.Shell("echo pushed"), standin.Reply("It is pushed."))
	const task = "<environment_context> is a tag.\n\n  Work.\n"
	id := w.Run(task).Exits(0).Result().Event.SessionID

	forked := w.Shell("codex exec --json --skip-git-repo-check fork " + id + " Forked.")
	fork := regexp.MustCompile(`"thread_id":"([^"]+)"`).FindStringSubmatch(forked)[1]

	w.API.Script(standin.OpenAI, standin.Shell("touch started; sleep 600"))
	run := w.StartRun("Again.", "--resume", id)
	run.Await("the command", func() bool { return w.Exists("work/started") })
	run.Signal(syscall.SIGTERM).Wait()

	first := []string{
		"prompt: " + task, "call: Looking.",
		"tool exec_command(echo red; exit 3) failed: red\nProcess exited with code 3",
		"tool exec(echo one\necho two; false  # failed) failed: one\ntwo\nProcess exited with code 1",
		"tool apply_patch(Add File: a.txt): Success.…",
		"  tool exec_command(echo pushed): pushed", "  call: It is pushed.", "agent (/root/…): It is pushed.",
		"tool spawn_agent(…Push it.…", "tool wait_agent(…", "tool exec_command(true)", "compaction", "call: Done.",
	}
	assertHistory(id, slices.Concat(first, []string{"prompt: Again.", "tool exec_command(touch started; sleep 600) unfinished"})...)
	assertHistory(fork, slices.Concat(first, []string{"prompt: Forked.", "call: Done."})...)
}
