package claude

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// The search's side call is there because without it the totals would show that one is missing.
func TestPromptHookThatIsCutOffIsInexact(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"settings": stopHookOf(harness.Map{"type": "prompt", "timeout": 1})})
		w.script(search, standin.Reply("Done."))
		w.scriptRole(standin.Side, standin.Reply("Found."), standin.Step{Text: `{"ok":true}`, MidHold: make(chan struct{})})

		expectCause(t, w.Run("Work.").Exits(0).Result().Event, usage.BrokenResponse)
	})
}

func TestAgentHookWhoseCountsNeverComeIsInexact(t *testing.T) {
	inEachMode(t, printModes[:1], func(t *testing.T, w world) {
		w.configure(harness.Map{"settings": stopHookOf(harness.Map{"type": "agent"})})
		verdict := &standin.ToolCall{Name: "StructuredOutput", Input: `{"ok":true,"reason":"Yes."}`}
		w.script(standin.Reply("Done."), standin.Step{Tool: verdict, Late: true, MidHold: make(chan struct{})})

		expectCause(t, w.Run("Work.").Exits(0).Result().Event, usage.BrokenResponse)
	})
}

// callAboutAgent is a tool call whose input has the id of the run's one sub-agent in place of AGENT.
func (w world) callAboutAgent(tool, input string) standin.Step {
	step := call(tool, input)
	step.Edit = func(response standin.Object) {
		files, _ := filepath.Glob(w.Path("home/.claude/projects/*/*/subagents/agent-*.jsonl"))
		id := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(strings.Join(files, "")), "agent-"), ".jsonl")
		response["content"].([]any)[0].(standin.Object)["input"] = json.RawMessage(strings.ReplaceAll(input, "AGENT", id))
	}
	return step
}

func TestSubagentThatIsStoppedInACallStaysInDoubtOnceItHasCompleted(t *testing.T) {
	const (
		untilItHasAFile = `until ls "$HOME"/.claude/projects/*/*/subagents/agent-*.jsonl; do sleep 0.1; done`
		untilItHasEnded = `until grep -q 'Stall. agent_completion agentId' "$CLAUDE_CODE_TMPDIR/../debug.log"; do sleep 0.1; done`
	)
	inEachMode(t, printModes[:1], func(t *testing.T, w world) {
		inCall := make(chan struct{})
		w.script(delegate, standin.Step{Shell: untilItHasAFile, Hold: inCall},
			w.callAboutAgent("TaskStop", `{"task_id":"AGENT"}`), standin.Shell(untilItHasEnded),
			w.callAboutAgent("SendMessage", `{"to":"AGENT","message":"Go on.","summary":"go on"}`), standin.Step{Text: "Done.", Forever: true})
		w.scriptRole(standin.Sub, standin.Shell("true"), standin.Step{Text: "Half.", MidHold: make(chan struct{})}, standin.Reply("Whole."))
		run := w.StartRun("Work.")
		run.Await("the response's start", func() bool {
			requests := w.requestsOf(standin.Sub)
			return len(requests) == 2 && requests[1].Midway
		})
		close(inCall)

		event := run.Exits(0).Result().Event

		expect(t, "the sub-agent's calls", len(w.requestsOf(standin.Sub)), 3)
		expect(t, "exact", event.Exact, false)
	})
}
