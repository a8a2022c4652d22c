package run_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/run"
	"rig.internal/launcher/usage"
)

// withUnfinishedTask returns a bench whose task "t" has pushed and failed. Its next attempt replies with its prompt.
func withUnfinishedTask(t *testing.T) *bench {
	b := newBench(t)
	b.first = pushesAndFails(provider.Auth)
	b.run(run.Request{Task: "t", NoFallback: true})
	b.first = func(_ context.Context, request provider.Request) provider.Result {
		return provider.Result{Text: request.Prompt}
	}
	return b
}

func TestADamagedTaskIsNotTakenForANewOne(t *testing.T) {
	b := withUnfinishedTask(t)
	b.damage("tasks/*.json")
	result := b.run(run.Request{Task: "t"})
	expectIn(t, result.Text, "The task.\n\n## Work already done")
	expectIn(t, result.Text, "may already be done")
	expectIn(t, strings.Join(result.Warnings, "\n"), "damaged or incomplete")
}

func TestATaskThatCannotBeReadIsNotStarted(t *testing.T) {
	b := withUnfinishedTask(t)
	undo := b.makeUnreadable("tasks/*.json")
	result := b.run(run.Request{Task: "t"})
	expectTrail(t, result, "")
	expectIn(t, result.Error, "unavailable: cannot read the task's earlier work")
	undo()
	expectIn(t, b.run(run.Request{Task: "t"}).Text, "> git push")
}

func TestAKnownRunIDNeverRunsAgain(t *testing.T) {
	b, request := newBench(t), run.Request{Prompt: "The task.", RunID: "job", Once: true}
	first := b.run(request)
	if diff := cmp.Diff(first, b.run(request)); diff != "" {
		t.Errorf("the second answer (-first +second):\n%s", diff)
	}
	expectRefusal := func(request run.Request, want string) {
		t.Helper()
		_, err := b.runner().Run(t.Context(), request)
		expectIn(t, fmt.Sprint(err), want)
	}
	expectRefusal(run.Request{Prompt: "Another.", RunID: "job", Once: true}, "another prompt")
	undo := b.makeUnreadable("results/*.json")
	expectRefusal(request, "cannot tell whether")
	undo()
	b.damage("results/*.json")
	expectRefusal(request, "its result is lost")
	if events := b.ledger(); len(events) != 1 {
		t.Errorf("the id has %d events", len(events))
	}
}

func TestCooldownsThatCannotBeReadAreNotOverwritten(t *testing.T) {
	b := newBench(t)
	b.first = pushesAndFails(provider.Quota)
	b.run(run.Request{})

	undo := b.makeUnreadable("limits/*.json")
	b.first, b.second = b.second, b.first
	expectIn(t, strings.Join(b.run(run.Request{Provider: "second"}).Warnings, "\n"), "cannot read the cooldowns")
	undo()
	expectTrail(t, b.run(run.Request{NoFallback: true}), "first:skipped/cooldown")
}

func TestDamagedCooldownsWarnOnce(t *testing.T) {
	b := newBench(t)
	b.first = pushesAndFails(provider.Quota)
	b.run(run.Request{})
	b.damage("limits/*.json")
	b.first = b.second
	expectIn(t, strings.Join(b.run(run.Request{}).Warnings, "\n"), "cannot read the cooldowns")
	if warnings := b.run(run.Request{}).Warnings; len(warnings) > 0 {
		t.Errorf("the next run still warns: %q", warnings)
	}
}

func TestADailyBudgetCountsEachEventOnceAcrossLedgers(t *testing.T) {
	b, request := newBench(t), run.Request{NoFallback: true}
	b.config.Settings.DailyBudgetUSD = pricing.Dollar * 7 / 100
	ledger := filepath.Join(b.state, "ledger.jsonl")
	b.run(request)
	b.run(request)

	// Trimmed to its last event, and then rotated away.
	text, err := os.ReadFile(ledger)
	must(t, err)
	must(t, os.WriteFile(ledger, slices.Collect(bytes.Lines(text))[1], 0o600))
	expectTrail(t, b.run(request), "first:completed")
	must(t, os.Rename(ledger, ledger+".1"))
	expectTrail(t, b.run(request), "first:completed")
	expectTrail(t, b.run(request), "first:skipped/daily_budget")

	b.makeUnreadable("ledger.jsonl")
	expectTrail(t, b.run(request), "first:skipped/unavailable")
}

func TestTheDeadlineAndTheDurationCoverTheWaitForATask(t *testing.T) {
	b := newBench(t)
	working, finish, finished := make(chan struct{}), make(chan struct{}), make(chan error)
	b.first = func(context.Context, provider.Request) provider.Result {
		close(working)
		<-finish
		return spending(nil)
	}
	holder := b.runner()
	go func() {
		_, err := holder.Run(t.Context(), run.Request{Prompt: "The task.", Task: "t"})
		finished <- err
	}()
	<-working

	waiter := *b
	waiter.config.DeadlineMs = 50
	event := waiter.run(run.Request{Task: "t"}).Event
	close(finish)
	must(t, <-finished)
	if event.Reason != "deadline" || event.DurationMs < 50 {
		t.Errorf("it ended for %q after %d ms", event.Reason, event.DurationMs)
	}
}

// A second name keeps a real run's journal. Each part of it from the start is
// then closed, as if the launcher had died there.
func TestRecoveryGivesTheEventThatTheLiveRunGave(t *testing.T) {
	b, kept := newExperiment(t), filepath.Join(t.TempDir(), "journal")
	b.first = pushesAndFails(provider.Quota)
	b.second = func(_ context.Context, request provider.Request) provider.Result {
		must(t, os.Link(b.files("runs/*.jsonl")[0], kept))
		request.Observer.Checkpoint("s1", nil)
		result := spending(nil)
		result.Session = "s1"
		return result
	}
	live := b.run(run.Request{Task: "t", RunLabels: map[string]string{"team": "a"}}).Event
	journal, err := os.ReadFile(kept)
	must(t, err)

	var prefix []byte
	for line := range bytes.Lines(journal) {
		prefix = append(prefix, line...)
		if bytes.Contains(line, []byte(`"done"`)) {
			break // from here on, the ledger has it
		}
		later := newBench(t)
		must(t, os.MkdirAll(filepath.Join(later.state, "runs"), 0o700))
		must(t, os.WriteFile(filepath.Join(later.state, "runs", live.EventID+".jsonl"), prefix, 0o600))
		later.run(run.Request{})
		got := later.ledger()[0]
		if got.Experiment != "live" || got.Arm != live.Profile {
			t.Errorf("after %sthe run is in arm %q of %q", line, got.Arm, got.Experiment)
		}

		want, ignored := live, []string{}
		settled := bytes.Count(prefix, []byte(`"settled"`))
		if !bytes.Contains(prefix, []byte(`"ended"`)) {
			want.Outcome, ignored = usage.Interrupted, []string{"Timestamp", "DurationMs"}
		}
		if settled < len(live.Hops) { // only the attempts that had ended can be the same
			want = usage.Event{EventID: live.EventID, Outcome: usage.Interrupted, Hops: live.Hops[:settled]}
			got = usage.Event{EventID: got.EventID, Outcome: got.Outcome, Hops: got.Hops[:settled]}
		}
		if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(usage.Event{}, ignored...)); diff != "" {
			t.Errorf("after %s(-live +recovered):\n%s", line, diff)
		}
	}
}

func TestATaskThatCannotBeMarkedIsNotTakenForANewOne(t *testing.T) {
	b := newBench(t)
	b.first = func(_ context.Context, request provider.Request) provider.Result {
		return provider.Result{Text: request.Prompt}
	}
	must(t, os.MkdirAll(b.state, 0o700))
	must(t, os.WriteFile(filepath.Join(b.state, "tasks"), nil, 0o600))
	result := b.run(run.Request{Task: "t"})
	expectIn(t, result.Text, "may already be done")
	expectIn(t, strings.Join(result.Warnings, "\n"), "a later run may repeat it")
}

func TestADryRunSaysWhatHoldsAHopBackNow(t *testing.T) {
	for reason, change := range map[string]func(*bench){
		"cooldown":     func(b *bench) { b.first = pushesAndFails(provider.Quota) },
		"daily_budget": func(b *bench) { b.config.Settings.DailyBudgetUSD = pricing.Dollar / 100 },
		"reserved": func(b *bench) {
			b.config.Settings.QuotaReserve = 0.5
			b.first = func(_ context.Context, request provider.Request) provider.Result {
				request.Observer.Quota([]provider.QuotaWindow{{Name: "five_hour", UsedRatio: 0.9, ResetsAt: time.Now().Add(4 * time.Hour)}})
				return spending(nil)
			}
		},
	} {
		b := newBench(t)
		change(b)
		warnings := func(request run.Request) string {
			dry, err := b.runner().DryRun(request)
			must(t, err)
			return strings.Join(dry.Warnings, "\n")
		}
		if before := warnings(run.Request{}); before != "" {
			t.Errorf("%s: before any run: %s", reason, before)
		}
		b.run(run.Request{})
		expectIn(t, warnings(run.Request{}), "first is held back now: "+reason)
		if forced := warnings(run.Request{Provider: "first"}); (forced != "") != (reason == "daily_budget") {
			t.Errorf("%s: with the hop asked for, the warnings are %q", reason, forced)
		}
	}
}
