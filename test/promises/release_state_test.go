package promises

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/usage"
)

type checks map[string]func(*testing.T, *harness.World)

// checksSince has the checks of what each release was the first to store. They hold for every later one too.
var checksSince = map[string]checks{
	"state-8406474": {
		"outbox":           checkOutboxIsDelivered,
		"run ids":          checkRunIDsAreKnown,
		"failed task":      checkTaskIsContinued("crashed", "failed-task", "Push it."),
		"dead run's task":  checkTaskIsContinued("killed", "killed-task", "Merge it."),
		"cooldown":         checkCooldownHolds,
		"day's spend":      checkSpendCounts,
		"rejected session": checkRejectedSessionIsNotResumed,
	},
	"state-2026-12-31": {
		"records":       checkRecordsAreShown,
		"latest steps":  checkLatestStepsAreShown,
		"briefs":        checkTasksGiveBriefs,
		"kept settings": checkResumeKeepsSettings,
		"readings":      checkReadingsAreKnown,
		"totals":        checkTotalsGoOn,
		"sweep":         checkSweepIsNotPaidForAgain,
	},
}

func TestEachReleasesStateOpensWhole(t *testing.T) {
	if *recordLatest {
		recordState(t, latestRelease())
	}
	due := checks{}
	for _, release := range releases {
		maps.Copy(due, checksSince[release])
		for name, check := range due {
			t.Run(release+"/"+name, func(t *testing.T) {
				t.Parallel()
				w := releaseWorld(t, release)
				check(t, w)
				assertKindsAreInTheFixture(t, w)
			})
		}
	}
}

func checkOutboxIsDelivered(t *testing.T, w *harness.World) {
	outcomes := func(events []usage.Event) map[string][]usage.Outcome {
		byRun := map[string][]usage.Outcome{}
		for _, event := range events {
			byRun[event.RunID] = append(byRun[event.RunID], event.Outcome)
		}
		return byRun
	}
	want := outcomes(w.Ledger())
	maps.Copy(want, map[string][]usage.Outcome{
		"begun": {usage.Completed}, "crashed": {usage.Failed},
		"limited": {usage.Failed}, "stored": {usage.Completed}, "killed": {usage.Interrupted},
	})
	w.Launcher("flush", "--requeue").Exits(0)
	assertEqual(t, "in the ledger", outcomes(w.Ledger()), want)
	assertEqual(t, "delivered", outcomes(w.Delivered()), want)
	assertEqual(t, "the dead run's input tokens", eventOf(w, "killed").InputTokens, int64(harness.FakeCallInput))
}

func checkRunIDsAreKnown(t *testing.T, w *harness.World) {
	server := w.Serve()
	stored := server.Run(harness.Map{"prompt": "Work.", "runId": "stored"})
	assertEqual(t, "the stored reply", stored.Text, "done")
	killed := server.Run(harness.Map{"prompt": "Merge it.", "runId": "killed", "task": "killed-task"})
	assertEqual(t, "the dead run's outcome", killed.Event.Outcome, usage.Interrupted)
	assertEqual(t, "what the CLI did", w.Read("fake.log"), "")
}

func checkTaskIsContinued(earlierRun, task, prompt string) func(*testing.T, *harness.World) {
	return func(t *testing.T, w *harness.World) {
		event := w.Run(prompt, "--task", task).Exits(0).Result().Event
		assertEqual(t, "resumed", event.Resumed, true)
		assertEqual(t, "the session", event.SessionID, eventOf(w, earlierRun).SessionID)
	}
}

func checkCooldownHolds(t *testing.T, w *harness.World) {
	useFakes(w, 100, "codex-cli", "claude-cli")
	harness.AssertAttempts(t, w.Run("Work.").Exits(0).Result().Event, "codex-cli:skipped/cooldown claude-cli:completed")
}

func checkSpendCounts(t *testing.T, w *harness.World) {
	w.Launcher("flush").Exits(0)
	var spent float64
	for _, event := range w.Ledger() {
		if event.Hop == "claude-cli" {
			spent += event.CostUSD.Float()
		}
	}
	// The two budgets are closer together than any one run's cost, so a run that is missed or counted twice shows.
	useFakes(w, spent-0.0001, "claude-cli")
	harness.AssertAttempts(t, w.Run("Work.", "--no-fallback").Exits(75).Result().Event, "claude-cli:skipped/daily_budget")
	useFakes(w, spent+0.0001, "claude-cli")
	w.Run("Work.").Exits(0)
}

func checkRejectedSessionIsNotResumed(t *testing.T, w *harness.World) {
	event := w.Run("Go on.", "--resume", eventOf(w, "begun").SessionID, "--fresh-prompt-file", w.Write("fresh", "All of it.")).Exits(0).Result().Event
	harness.AssertAttempts(t, event, "claude-cli:completed")
}

func checkRecordsAreShown(t *testing.T, w *harness.World) {
	dead := w.Record("killed")
	assertEqual(t, "the dead run's state", string(dead.State), "orphaned")
	steps := dead.Attempts[0].Steps
	assertEqual(t, "its last step", steps[len(steps)-1].Input, "echo merged")

	handed := w.Record("handed")
	assertEqual(t, "the notes", handed.Notes, []string(nil))
	assertEqual(t, "the reply", handed.Text, "done")
	assertEqual(t, "the call's input tokens", handed.Attempts[0].Steps[0].InputTokens, int64(harness.FakeCallInput))
	harness.AssertContains(t, handed.Attempts[0].Brief, "> done")
}

func checkLatestStepsAreShown(t *testing.T, w *harness.World) {
	w.Env["LAUNCHER_STATE_DIR"] = w.Path("thinned")
	steps := w.Record("thinned").Attempts[0].Steps
	assertEqual(t, "the reply is among its steps", slices.ContainsFunc(steps, func(step record.Step) bool { return step.Words == "done" }), true)
}

func checkTasksGiveBriefs(t *testing.T, w *harness.World) {
	w.Launcher("flush").Exits(0)
	remove(t, w.Path("home/.claude"))
	remove(t, w.State+"/records")
	useFakes(w, 100, "codex-cli")
	for _, task := range []struct{ name, prompt, call string }{{"failed-task", "Push it.", "echo pushed"}, {"killed-task", "Merge it.", "echo merged"}} {
		w.Env["FAKE_OPENINGS"] = w.Write("openings", "")
		w.Run(task.prompt, "--task", task.name, "--provider", "codex-cli").Exits(0)
		harness.AssertContains(t, w.Read("openings"), task.call)
	}
}

func checkResumeKeepsSettings(t *testing.T, w *harness.World) {
	useFakes(w, 100, "claude-cli", "codex-cli")
	w.Write("work/kept/README", "")
	flags := []string{"--continue", "--workdir", "kept", "--provider", "claude-cli"}
	harness.AssertContains(t, w.Launcher(append([]string{"run", "--dry-run"}, flags...)...).Exits(0).Stdout(), "--max-turns 7")
	event := w.Run("Go on.", flags...).Exits(0).Result().Event
	assertEqual(t, "the session of its lineage", event.SessionID, eventOf(w, "kept").SessionID)
	assertEqual(t, "the work", []any{event.Repo, event.IssueNumber, event.RunLabels["team"]}, []any{"acme/shop", 42, "web"})
}

func checkReadingsAreKnown(t *testing.T, w *harness.World) {
	remove(t, w.State+"/ledger.jsonl") // its events have them too
	harness.AssertContains(t, w.Launcher("quota", "--output", "json").Exits(0).Stdout(), `"usedRatio": 0.25`)
}

func checkTotalsGoOn(t *testing.T, w *harness.World) {
	counters := func() []string {
		return regexp.MustCompile(`(?m)^launcher_\w+_(total|count)\{.*`).FindAllString(scrapeLong(w, w.Read("long/ledger.jsonl")), -1)
	}
	fromSaved := counters()
	harness.AssertContains(t, strings.Join(fromSaved, "\n"), `reason="session_lost"} 1`)
	remove(t, w.Path("long/totals"))
	assertEqual(t, "the counters, against a reading from the start", fromSaved, counters())
}

func checkSweepIsNotPaidForAgain(t *testing.T, w *harness.World) {
	stored := w.Read("work/swept/report.json")
	w.Launcher(setUpSweep(w)...).Exits(0)
	assertEqual(t, "what the CLI and the API did", []any{w.Read("fake.log"), len(w.API.Requests())}, []any{"", 0})
	assertEqual(t, "the trials and the spend", sweepResults(t, w.Read("work/swept/report.json")), sweepResults(t, stored))
}

// sweepResults leaves out the fields that a later release may add, and its words.
func sweepResults(t *testing.T, report string) (results struct {
	Spend  struct{ TotalUSD float64 }
	Trials []struct {
		Arm         string
		Passed      bool
		JudgePasses int
	}
}) {
	if err := json.Unmarshal([]byte(report), &results); err != nil || len(results.Trials) == 0 {
		t.Fatalf("%v in %s", err, report)
	}
	return results
}

func remove(t *testing.T, path string) {
	t.Helper()
	if err := os.RemoveAll(path); err != nil {
		t.Fatal(err)
	}
}
