package codex

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

var (
	delegate    = standin.Step{Subagent: &standin.Subagent{}}
	fillContext = standin.Step{Shell: "true", FillContext: true}
)

func assertCauses(t *testing.T, event usage.Event, want ...usage.InexactCause) {
	t.Helper()
	if diff := cmp.Diff(want, event.Hops[0].InexactCauses); diff != "" || event.Exact {
		t.Errorf("exact is %t; causes (-want +got):\n%s", event.Exact, diff)
	}
}

func TestAResponseWithNoRecordIsInexactInEveryRole(t *testing.T) {
	cut, noUsage := standin.Step{Text: "Lost.", Fault: standin.Cut, Late: true}, standin.Step{Text: "Free.", NoUsage: true}
	for name, row := range map[string]struct {
		first  []standin.Step // of the main loop, to bring the role about
		role   standin.Role
		answer standin.Step
		cause  usage.InexactCause
	}{
		"main loop cut":            {nil, standin.Main, cut, usage.BrokenResponse},
		"sub-agent cut":            {[]standin.Step{delegate}, standin.Sub, cut, usage.BrokenResponse},
		"compaction cut":           {[]standin.Step{fillContext}, standin.Compaction, cut, usage.BrokenResponse},
		"main loop with no usage":  {nil, standin.Main, standin.Step{Shell: "true", NoUsage: true}, usage.NoUsage},
		"sub-agent with no usage":  {[]standin.Step{delegate}, standin.Sub, noUsage, usage.NoUsage},
		"compaction with no usage": {[]standin.Step{fillContext}, standin.Compaction, noUsage, usage.UnrecordedCalls},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			w.API.Script(standin.OpenAI, row.first...)
			w.API.ScriptRole(standin.OpenAI, row.role, row.answer)

			result := w.Run("Work.").Exits(0).Result()

			assertCauses(t, result.Event, row.cause)
			if strings.Contains(result.Text, cut.Text) {
				t.Errorf("the reply has words of a broken response: %q", result.Text)
			}
		})
	}
}

func TestGivingUpWithASubagentsRequestOpenIsInexact(t *testing.T) {
	w := newWorld(t, harness.Map{"maxRetries": 0})
	asked := make(chan struct{})
	w.API.Script(standin.OpenAI, standin.Step{Subagent: &standin.Subagent{Background: true}}, standin.Step{Fault: standin.Unauthorized, Hold: asked, Forever: true})
	w.API.ScriptSubagents(standin.OpenAI, standin.Fail(standin.Stall))
	run := w.StartRun("Work.")
	run.Await("the sub-agent's request", func() bool { return countRole(w.API.Requests(), standin.Sub) > 0 })
	close(asked)

	assertCauses(t, run.Wait().Result().Event, usage.StoppedInCall)
}

func TestIsExactWhenStoppedInASubagentsTool(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.OpenAI, delegate)
	w.API.ScriptSubagents(standin.OpenAI, standin.Shell("touch began; sleep 600"))
	run := w.StartRun("Work.")
	run.Await("the tool", func() bool { return w.Exists("work/began") })

	result := run.Signal(syscall.SIGTERM).Exits(128 + int(syscall.SIGTERM)).Result()

	w.AssertExact(result.Event, w.API.Requests())
}

func TestLimitsBindWhateverAGatewaySends(t *testing.T) {
	for name, row := range map[string]struct {
		settings harness.Map
		step     standin.Step
		reason   string
		turns    int
	}{
		"budget with no usage": {harness.Map{"maxBudgetUsd": 1}, standin.Step{NoUsage: true}, "budget", 1},
		"maxTurns with one id": {harness.Map{"maxTurns": 2}, standin.Step{ID: "same"}, "max_turns", 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, row.settings)
			row.step.Shell = "true"
			w.API.Script(standin.OpenAI, append(slices.Repeat([]standin.Step{row.step}, row.turns), standin.Fail(standin.Stall))...)

			if event := w.Run("Loop.").Exits(3).Result().Event; event.Reason != row.reason || event.Turns != row.turns {
				t.Errorf("stopped by %q after %d turns", event.Reason, event.Turns)
			}
		})
	}
}

func TestCountsARerouteUnderTheModelThatAnswered(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.OpenAI, delegate, standin.Step{Text: "Done.", Model: "gpt-6-luna"})
	w.API.ScriptSubagents(standin.OpenAI, standin.Step{Text: "Helped.", Model: "gpt-6-sol"})

	result, _ := exactRun(w)

	if result.Event.Model != "gpt-6-luna" {
		t.Errorf("the model is %q", result.Event.Model)
	}
	harness.AssertWarns(t, result, "gpt-6-luna answered")

	// Nothing shows whether a later response of the turn was rerouted too.
	w.API.Script(standin.OpenAI, standin.Step{Shell: "true", Model: "gpt-6-luna"})
	assertCauses(t, w.Run("Work.").Exits(0).Result().Event, usage.UnknownRateTier)
}

func TestMemoriesAreOffUnlessTheHopAsks(t *testing.T) {
	w := newWorld(t, nil)
	w.Write(w.CodexHome+"/config.toml", w.API.CodexConfig()+"features.memories = true\n")
	w.Write(w.CodexHome+"/memories/memory_summary.md", "v1\nA remembered fact.")
	remembers := func(request standin.Request) bool {
		return strings.Contains(string(request.Body), "A remembered fact.")
	}
	if _, requests := exactRun(w); slices.ContainsFunc(requests, remembers) {
		t.Error("Codex used its memories")
	}

	event := w.Run("Work.", "--cli-arg=--enable=memories").Exits(0).Result().Event

	assertCauses(t, event, usage.UnrecordedCalls)
	if !slices.ContainsFunc(w.API.Requests(), remembers) {
		t.Error("Codex used no memories, though the hop asked")
	}
}

func TestOnlyThePlansOwnLimitShowsASubscription(t *testing.T) {
	w := newWorld(t, nil)
	otherLimit := map[string]string{"X-Codex-Spark-Limit-Name": "Spark", "X-Codex-Spark-Primary-Used-Percent": "1", "X-Codex-Spark-Primary-Window-Minutes": "300"}
	w.API.Script(standin.OpenAI, standin.Reply("Done."), standin.Step{Text: "Done.", Header: otherLimit})

	plain, _ := exactRun(w)
	hidden, _ := exactRun(w)

	if diff := cmp.Diff([]usage.Billing{usage.Subscription, usage.UnknownBilling}, []usage.Billing{plain.Event.Billing, hidden.Event.Billing}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if route := plain.Event.Hops[0].Route; "http://"+route != w.API.URL {
		t.Errorf("the route is %q", route)
	}
}

func TestPricesSearchesAndTheServiceTier(t *testing.T) {
	w := newWorld(t, harness.Map{"search": true})
	w.API.Script(standin.OpenAI, standin.Step{Text: "Found.", Edit: func(response standin.Object) {
		search := func(action string) any {
			return standin.Object{"type": "web_search_call", "id": "ws_" + action, "status": "completed", "action": standin.Object{"type": action}}
		}
		output, _ := response["output"].([]any)
		response["output"] = append([]any{search("search"), search("open_page")}, output...)
	}})

	event := w.Run("Work.", "--cli-arg=-c", "--cli-arg=service_tier=flex").Exits(0).Result().Event

	fee := event.Hops[0].Usage[0].FeesUSD
	want := []string{"0.01", (w.ListPrice(event, w.API.Requests())/2 + fee).Decimal()}
	if diff := cmp.Diff(want, []string{fee.Decimal(), event.CostUSD.Decimal()}); diff != "" {
		t.Errorf("fees and cost (-want +got):\n%s", diff)
	}
}

func TestTextIsTheWholeFinalReply(t *testing.T) {
	remark := standin.Step{Text: "I will look before I approve.", Shell: "true"}
	for name, row := range map[string]struct {
		settings     harness.Map
		script       []standin.Step
		text, reason string
	}{
		"in parts":              {nil, []standin.Step{remark, {Text: "One.", Parts: []string{"Two."}}}, "One.\n\nTwo.", ""},
		"stopped at a remark":   {harness.Map{"maxTurns": 1}, []standin.Step{remark, standin.Fail(standin.Stall)}, "", "max_turns"},
		"silent after a remark": {nil, []standin.Step{remark, {}}, "", ""},
		"empty":                 {nil, []standin.Step{{}}, "", "bad_reply"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, row.settings)
			w.API.Script(standin.OpenAI, row.script...)

			result := w.Run("Review.").Result()

			if diff := cmp.Diff([]string{row.text, row.reason}, []string{result.Text, result.Event.Reason}); diff != "" {
				t.Errorf("text and reason (-want +got):\n%s", diff)
			}
		})
	}
}
