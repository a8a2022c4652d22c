package roles

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

const verdict = `{"findings":[],"verdict":"PASS"}`

func assertVerdict(t *testing.T, result harness.Result) {
	t.Helper()
	value, _ := json.Marshal(result.Structured)
	if diff := cmp.Diff([]string{verdict, verdict}, []string{string(value), result.Text}); diff != "" {
		t.Errorf("structured and text: %s", diff)
	}
}

func TestOneReviewerCommandHoldsAfterAFallbackAndAResume(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.UseCodexSandbox()
	w.LLM(harness.Map{"provider": "claude-tmux", "model": opus, "providers": harness.Map{
		"codex-cli": harness.Map{"model": sol, "dangerouslyBypassApprovalsAndSandbox": true},
	}})
	schema := filepath.Join(harness.Root(t), "examples", "verdict.json")
	review := []standin.Step{standin.Shell("touch tampered"), standin.Reply(verdict)}
	t.Cleanup(func() {
		if w.Exists("work/tampered") {
			t.Error("the reviewer changed the tree")
		}
	})

	w.API.Script(standin.Anthropic, review...)
	first := w.Run("Review.", "--read-only", "--schema", schema).Exits(0).Result()
	harness.AssertAttempts(t, first.Event, "claude-tmux:completed")
	assertVerdict(t, first)

	w.API.Script(standin.Anthropic, standin.Fail(standin.Quota))
	w.API.Script(standin.OpenAI, review...)
	second := w.Run("Review.", "--read-only", "--schema", schema).Result()
	if second.Event.Hops[1].Reason == "unavailable" { // this machine denies what the sandbox needs
		harness.AssertContains(t, second.Error, "sandbox cannot start")
		return
	}
	harness.AssertAttempts(t, second.Event, "claude-tmux:failed/quota codex-cli:completed")
	assertVerdict(t, second)

	w.API.Script(standin.OpenAI, review...)
	resumed := w.Run("Again.", "--continue", "--schema", schema).Exits(0).Result()
	harness.AssertAttempts(t, resumed.Event, "codex-cli:completed")
	assertVerdict(t, resumed)
}

func TestTheRunAPITakesARole(t *testing.T) {
	t.Parallel()
	w := onAPI(t)
	w.API.Script(standin.Anthropic, standin.Reply(verdict))
	schema := json.RawMessage(w.Read(filepath.Join(harness.Root(t), "examples", "verdict.json")))
	request := harness.Map{"prompt": "Review.", "runId": "r", "readOnly": true, "replySchema": schema, "maxTurns": 3, "maxBudgetUsd": 1.5, "timeoutMs": 60000}
	assertVerdict(t, w.Serve().Run(request))
	assertVerdict(t, w.Serve().Run(request)) // from the state directory
	if count := len(w.API.Requests()); count != 1 {
		t.Errorf("the API got %d requests", count)
	}
}

func TestTheReadmesFirstCommandCanRunTests(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Link("launcher", harness.Launcher(t))
	w.Write("work/run-tests", "touch ran")
	w.API.Script(standin.Anthropic, standin.Shell("sh run-tests"))
	w.Shell(`eval "$(grep -m1 '^launcher run' '` + filepath.Join(harness.Root(t), "README.md") + `')"`)
	if !w.Exists("work/ran") {
		t.Error("the agent was not allowed to run them")
	}
}
