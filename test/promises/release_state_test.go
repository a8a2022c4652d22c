package promises

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// releaseState holds what the launcher of commit 8406474 wrote in recordState,
// with only the world's path replaced by $WORLD.
const releaseState = "testdata/state-8406474"

var recordRelease = flag.Bool("record-state", false, "write "+releaseState+" anew; TEST_LAUNCHER must be a build of that commit")

// useFakes makes the chain the fake CLI as each of the providers, in order.
func useFakes(w *harness.World, dailyBudget float64, providers ...string) {
	fake := harness.Program(w.T, "test/fakecli")
	w.LLM(harness.Map{
		"provider": providers[0], "fallbackProviders": providers[1:], "dailyBudgetUsd": dailyBudget,
		"providers": harness.Map{
			"claude-cli": harness.Map{"command": fake, "model": "claude-opus-5-5"},
			"codex-cli":  harness.Map{"command": fake, "model": "gpt-6.1-sol", "dangerouslyBypassApprovalsAndSandbox": true},
		},
	})
}

// recordState leaves, with the conductor failing throughout: a session that the
// API rejects, a failed task, a stored result, a cooldown, a day's spend, and a
// killed server's run that holds a task.
func recordState(t *testing.T) {
	harness.StayInOneDay()
	began := time.Now().UTC()
	w := harness.NewOnFake(t)
	w.Conductor.Always(standin.Answer{Status: 503})

	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
	session := w.Run("Begin.", "--run-id", "begun").Exits(0).Result().Event.SessionID
	w.API.Script(standin.Anthropic, standin.Fail(standin.RejectHistory))
	w.Run("Go on.", "--run-id", "rejected", "--resume", session).Exits(1)
	if err := os.RemoveAll(w.Path("home/.claude")); err != nil {
		t.Fatal(err)
	}

	useFakes(w, 100, "claude-cli")
	w.Env["FAKE_TURNS"], w.Env["FAKE_TOOL"], w.Env["FAKE_END"] = "2", "echo pushed", "crash"
	w.Run("Push it.", "--run-id", "crashed", "--task", "failed-task", "--no-fallback").Exits(1)
	w.Env["FAKE_TURNS"], w.Env["FAKE_END"] = "1", "quota"
	w.Run("Work.", "--run-id", "limited", "--provider", "codex-cli", "--no-fallback").Exits(75)

	w.Env["FAKE_TURNS"], w.Env["FAKE_TOOL"], w.Env["FAKE_END"] = "2", "echo merged", ""
	server := w.Serve()
	server.Run(harness.Map{"prompt": "Work.", "runId": "stored"})
	server.Post(harness.Map{"prompt": "Merge it.", "runId": "killed", "task": "killed-task", "env": harness.Map{"FAKE_GATE": w.Path("gate")}})
	server.Await("the tool in the journal", func() bool {
		return strings.Contains(fmt.Sprint(filesIn(t, w.State+"/runs")), "echo merged")
	})
	server.Signal(syscall.SIGKILL).Wait()
	harness.Eventually(t, "the CLI to stop", func() bool { return len(w.Strays()) == 0 })

	if err := os.RemoveAll(releaseState); err != nil {
		t.Fatal(err)
	}
	target, err := filepath.Abs(releaseState)
	if err != nil {
		t.Fatal(err)
	}
	w.Write(target+"/recorded", began.Format(time.RFC3339)+" "+time.Now().UTC().Format(time.RFC3339)+"\n")
	for _, dir := range []string{"state", "home/.claude/projects"} {
		for name, content := range filesIn(t, w.Path(dir)) {
			w.Write(filepath.Join(target, dir, name), strings.ReplaceAll(content, w.Dir, "$WORLD"))
		}
	}
}

// releaseWorld holds the recording, with its times moved on as if it had just
// ended: a cooldown and a day's spend only count while they are fresh.
func releaseWorld(t *testing.T) *harness.World {
	t.Helper()
	const toSeconds = "2006-01-02T15:04:05"
	parse := func(text string) time.Time {
		moment, err := time.Parse(toSeconds, strings.Trim(text, "Z\n"))
		if err != nil {
			t.Fatal(err)
		}
		return moment
	}
	files := filesIn(t, releaseState)
	first, last, _ := strings.Cut(files["recorded"], " ")
	began, ended := parse(first), parse(last)
	harness.StayInOneDay()
	harness.Eventually(t, "the day to be older than the recording is long", func() bool {
		return time.Since(time.Now().Truncate(24*time.Hour)) > ended.Sub(began)+time.Second
	})

	shift, today := time.Since(ended).Truncate(time.Second), time.Now().UTC().Format(time.DateOnly)
	timestamps := regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)
	w := harness.NewOnFake(t)
	others := strings.NewReplacer(`"day":"`+ended.Format(time.DateOnly), `"day":"`+today, "$WORLD", w.Dir)
	for name, content := range files {
		content = timestamps.ReplaceAllStringFunc(content, func(stamp string) string { return parse(stamp).Add(shift).Format(toSeconds) })
		w.Write(name, others.Replace(content))
	}
	useFakes(w, 100, "claude-cli")
	return w
}

func eventOf(w *harness.World, runID string) usage.Event {
	w.T.Helper()
	for _, event := range w.Ledger() {
		if event.RunID == runID {
			return event
		}
	}
	w.T.Fatalf("the ledger has no run %q", runID)
	return usage.Event{}
}

func assertEqual(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestTheReleasesStateOpensWhole(t *testing.T) {
	if *recordRelease {
		recordState(t)
	}
	for name, check := range map[string]func(*testing.T, *harness.World){
		"outbox":           checkOutboxIsDelivered,
		"run ids":          checkRunIDsAreKnown,
		"failed task":      checkTaskIsContinued("crashed", "failed-task", "Push it."),
		"dead run's task":  checkTaskIsContinued("killed", "killed-task", "Merge it."),
		"cooldown":         checkCooldownHolds,
		"day's spend":      checkSpendCounts,
		"rejected session": checkRejectedSessionIsNotResumed,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, releaseWorld(t))
		})
	}
}

func checkOutboxIsDelivered(t *testing.T, w *harness.World) {
	w.Launcher("flush").Exits(0)
	outcomes := func(events []usage.Event) map[string][]usage.Outcome {
		byRun := map[string][]usage.Outcome{}
		for _, event := range events {
			byRun[event.RunID] = append(byRun[event.RunID], event.Outcome)
		}
		return byRun
	}
	want := map[string][]usage.Outcome{
		"begun": {usage.Completed}, "rejected": {usage.Failed}, "crashed": {usage.Failed},
		"limited": {usage.Failed}, "stored": {usage.Completed}, "killed": {usage.Interrupted},
	}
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
		spent += event.CostUSD.Float()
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
