package codex

import (
	"maps"
	"strings"
	"syscall"
	"testing"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// newWorld has one hop, the real Codex, with settings on top.
func newWorld(t *testing.T, settings harness.Map) *harness.World {
	t.Helper()
	t.Parallel()
	w := harness.New(t)
	t.Cleanup(w.AssertNothingLeft)
	w.LLM(llmWith(settings))
	return w
}

// llmWith has no sandbox, which needs user namespaces; test/system has its tests.
func llmWith(settings harness.Map) harness.Map {
	llm := harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol", "dangerouslyBypassApprovalsAndSandbox": true}
	maps.Copy(llm, settings)
	return llm
}

// exactRun does a run that completes, and checks its event against its own requests.
func exactRun(w *harness.World, flags ...string) (harness.Result, []standin.Request) {
	w.T.Helper()
	before := len(w.API.Requests())
	result := w.Run("Work.", flags...).Exits(0).Result()
	requests := w.API.Requests()[before:]
	w.AssertExact(result.Event, requests)
	return result, requests
}

func countRole(requests []standin.Request, role standin.Role) (count int) {
	for _, request := range requests {
		if request.Role == role {
			count++
		}
	}
	return count
}

func TestCountsSubagents(t *testing.T) {
	w := newWorld(t, nil)
	delegate := func(agent standin.Subagent) standin.Step { return standin.Step{Subagent: &agent} }
	w.API.Script(standin.OpenAI, delegate(standin.Subagent{Model: "gpt-6-sol"}), delegate(standin.Subagent{Fork: true}))
	w.API.ScriptSubagents(standin.OpenAI, delegate(standin.Subagent{Model: "gpt-6-luna"}))

	result, requests := exactRun(w)

	if subs, rows := countRole(requests, standin.Sub), len(result.Event.Hops[0].Usage); subs != 4 || rows != 3 || result.Event.Turns != 3 {
		t.Errorf("%d sub-agent requests, %d models and %d turns; want 4, 3 and 3", subs, rows, result.Event.Turns)
	}

	// A resume wakes the first sub-agent, which goes on in its old rollout.
	_, task, _ := strings.Cut(string(requests[len(requests)-1].Body), `\"task_name\":\"`)
	task, _, _ = strings.Cut(task, `\"`)
	w.API.Script(standin.OpenAI,
		standin.Step{Tool: &standin.ToolCall{Name: "collaboration__followup_task", Input: `{"target":"` + task + `","message":"More."}`}},
		standin.Step{Tool: &standin.ToolCall{Name: "collaboration__wait_agent", Input: `{"timeout_ms":600000}`}})

	if _, requests = exactRun(w, "--resume", result.Event.SessionID); countRole(requests, standin.Sub) != 1 {
		t.Errorf("the resume made %d sub-agent requests, want 1", countRole(requests, standin.Sub))
	}
}

func TestCountsCompactionOnTheModelAndTierThatServedIt(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.OpenAI, standin.Step{Shell: "true", FillContext: true}, standin.Step{Text: "Full.", FillContext: true})

	result, requests := exactRun(w, "--cli-arg=-c", "--cli-arg=service_tier=fast")

	if countRole(requests, standin.Compaction) != 1 || !requests[0].Fast || result.Event.Turns != 2 || result.Event.Effort != requests[0].Effort {
		t.Errorf("%d requests, fast %t, effort %q; the event is %+v", len(requests), requests[0].Fast, requests[0].Effort, result.Event)
	}

	// Codex compacts on the old model first. It also keeps the tier, and in the end stops recording it.
	resume := []string{"--resume", result.Event.SessionID, "--model", "gpt-6-luna"}
	if _, requests = exactRun(w, resume...); requests[0].Role != standin.Compaction || requests[0].Model != "gpt-6.1-sol" {
		t.Errorf("the resume began with a %s request on %s", requests[0].Role, requests[0].Model)
	}
	exactRun(w, resume...)
}

func TestPricesEachRequestByItsOwnSize(t *testing.T) {
	w := newWorld(t, nil)
	small := standin.Step{Shell: "true", Tokens: &pricing.Tokens{Input: 150_000, Output: 1000}}
	w.API.Script(standin.OpenAI, small, small, small, standin.Step{Text: "Done.", Tokens: &pricing.Tokens{Input: 300_000, Output: 1000}})

	result, _ := exactRun(w)

	// Three times 0.30 + 0.01, then 1.20 + 0.015.
	if got := result.Event.CostUSD.Decimal(); got != "2.145" {
		t.Errorf("cost is %s, want 2.145", got)
	}
}

func TestPaidOverageIsMetered(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.OpenAI, standin.Step{Text: "Done.", Overage: true})

	if result, _ := exactRun(w); result.Event.Billing != usage.Metered {
		t.Errorf("billing is %q", result.Event.Billing)
	}
}

func TestIsExactWhenStoppedInATool(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.OpenAI, standin.Shell("true"), standin.Shell("touch began; sleep 600"))
	run := w.StartRun("Work.")
	run.Await("the tool", func() bool { return w.Exists("work/began") })

	result := run.Signal(syscall.SIGTERM).Exits(128 + int(syscall.SIGTERM)).Result()

	w.AssertExact(result.Event, w.API.Requests())
}

func TestNamesTheToolThatALimitCutOff(t *testing.T) {
	w := newWorld(t, harness.Map{"maxTurns": 1})
	w.API.Script(standin.OpenAI, standin.Shell("sleep 600"))

	result := w.Run("Work.").Exits(3).Result()

	w.AssertExact(result.Event, w.API.Requests())
	harness.AssertWarns(t, result, "may not have finished: sleep 600")
}

func TestWithNoEffortRecordsTheOneThatItSent(t *testing.T) {
	w := newWorld(t, nil)
	for _, model := range []string{"gpt-6.1-sol", "gpt-6-luna", "gpt-unlisted"} {
		event := w.Run("Work.", "--model", model).Exits(0).Result().Event
		if sent := w.API.Requests(); event.Effort != sent[len(sent)-1].Effort || event.RequestedEffort != "" {
			t.Errorf("%s was sent effort %q, and the event has %q", model, sent[len(sent)-1].Effort, event.Effort)
		}
	}
}

func TestSaysInexactWhenAResponseLeftNoRecord(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.OpenAI, standin.Step{Text: "Cut", Truncated: true})

	if event := w.Run("Work.").Exits(1).Result().Event; event.Exact || event.Reason != "bad_reply" {
		t.Errorf("the event is %+v", event)
	}
}

func TestBudgetStopsAnEndlessLoop(t *testing.T) {
	for name, delegated := range map[string]bool{"main loop": false, "sub-agent": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, harness.Map{"maxBudgetUsd": 0.045})
			cent := standin.Step{Shell: "true", Tokens: &pricing.Tokens{Input: 1, Output: 1000}, Forever: true, Delay: 200 * time.Millisecond}
			w.API.Script(standin.OpenAI, cent)
			if delegated {
				w.API.Script(standin.OpenAI, standin.Step{Subagent: &standin.Subagent{}, Tokens: cent.Tokens})
				w.API.ScriptSubagents(standin.OpenAI, cent)
			}

			event := w.Run("Loop.").Exits(3).Result().Event

			// The fifth call crosses the budget. On a busy machine a sixth may leave as Codex is stopped.
			if calls := len(w.API.Requests()); event.Reason != "budget" || calls < 5 || calls > 6 {
				t.Errorf("stopped by %q after %d calls", event.Reason, calls)
			} else if calls == 5 {
				w.AssertTokens(event, w.API.Requests())
			}
		})
	}
}
