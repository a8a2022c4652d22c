package claude

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"rig.internal/launcher/provider"
	claudecode "rig.internal/launcher/provider/claude"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/test/standin"
)

func TestReadsBackASessionOfBothModesAndItsFork(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		history := func(id string) []string {
			lines, err := providertest.History(t, claudecode.Print(), provider.Request{Workdir: w.Work, Environ: w.Environ()}, id)
			expect(t, "the error", err, nil)
			return lines
		}
		w.script(standin.Step{Thinking: "Hm.", Text: "Looking.", Shell: "echo red; exit 3"}, standin.Shell("seq 100000"),
			standin.Step{Subagent: &standin.Subagent{Prompt: "Push it.", Background: true}}, standin.Reply("Waiting."), standin.Reply("Pushed, I hear."))
		w.holdSubagentUntilReply("Waiting.")
		id := w.Run("/Work.\n").Exits(0).Result().Event.SessionID

		w.provider = "claude-tmux"
		w.configure(nil)
		long := "<system-reminder> is a tag.\n" + strings.Repeat("  Mind each line.\n", 1000)
		w.script(standin.Shell("touch started; sleep 600"))
		run := w.StartRun(long, "--resume", id)
		run.Await("the command", func() bool { return w.Exists("work/started") })
		run.Signal(syscall.SIGTERM).Wait()

		const fork = "5ad0bd0e-7b6c-4b83-9d0a-3f1c2e4a6b70"
		w.API.ScriptRole(standin.Anthropic, standin.Compaction, standin.Reply("<summary>So far.</summary>"))
		w.Write("home/.claude/commands/fix.md", "Fix $ARGUMENTS now.")
		byHand := "TMPDIR=" + w.Dir + " claude -p --resume " + id // it leaves files there
		w.Shell(byHand + " --fork-session --session-id " + fork + " '/fix the cart'; " + byHand + " /compact")

		both := []string{
			"prompt: /Work.\n", "call: Looking.", "tool Bash(echo red; exit 3) failed: Exit code 3\nred", "tool Bash(seq 100000): …\n99999\n100000",
			"prompt: " + long, "tool Bash(touch started; sleep 600) unfinished…",
		}
		// Where a sub-agent in the background comes among the main loop's steps is a race.
		delegation := []string{
			"  call: Done.", "  tool Bash(until grep …", "agent general-purpose(sub-task\n\nPush it.): Done.",
			"call: Pushed, I hear.", "call: Waiting.", "tool Agent(…Push it.…",
		}
		for session, last := range map[string][]string{id: {"compaction: So far."}, fork: {"prompt: /fix the cart", "call: Done."}} {
			lines := history(session)
			slices.Sort(lines[min(4, len(lines)):min(4+len(delegation), len(lines))])
			providertest.AssertLines(t, lines, slices.Concat(both[:4], delegation, both[4:], last)...)
		}
	})
}
