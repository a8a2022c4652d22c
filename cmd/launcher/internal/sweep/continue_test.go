package sweep

import (
	"context"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

func TestALimitIsJudgedAndAFaultIsNot(t *testing.T) {
	type outcome struct {
		ending Ending
		grade  string
		runs   int
	}
	judged := outcome{Finished, "p", 1}
	for reason, want := range map[provider.Reason]outcome{
		provider.MaxTurns: judged, provider.Budget: judged, provider.Timeout: judged, provider.Deadline: judged,
		provider.ContextOverflow: judged, provider.Refusal: judged,
		provider.Crashed: {Faulted, "-", 3}, provider.Stalled: {Faulted, "-", 3}, provider.Overloaded: {Waiting, "-", 3},
		provider.Quota: {Waiting, "-", 1}, provider.Auth: {Faulted, "-", 1},
	} {
		t.Run(string(reason), func(t *testing.T) {
			b := newBench(t, oneArm+oneTask)
			b.configure("fallbackProviders: [boxed]")
			b.agent = func(_ context.Context, request provider.Request, _ int) provider.Result {
				if request.Settings.Provider != "modal" {
					t.Error("the run fell back")
				}
				return b.work(request, "test ! -e done; touch done", reason)
			}
			report := b.ends(want.ending)
			b.expectGrades(report, want.grade)
			b.expectRuns(want.runs)
			b.expectNote(report, string(reason))
		})
	}
}

func TestATimeoutWithNoAnswerIsAFault(t *testing.T) {
	b := newBench(t, oneArm+oneTask)
	b.agent = func(_ context.Context, request provider.Request, count int) provider.Result {
		if count == 1 {
			return provider.Result{Failure: provider.Failf(provider.Timeout, "no answer")}
		}
		return b.work(request, "touch done", "")
	}
	b.expectGrades(b.ends(Finished), "p")
}

func TestASweepGoesOnAfterASignalAndAQuotaToTheSameReport(t *testing.T) {
	b := newBench(t, twoArms+oneTask+"repeats: 2")
	script := map[string]string{"low": "true", "high": "touch done"}
	ctx, cancel := context.WithCancel(t.Context())
	b.agent = func(_ context.Context, request provider.Request, count int) provider.Result {
		switch count {
		case 2:
			cancel()
			return b.work(request, "touch done", provider.Canceled)
		case 4:
			return b.work(request, "touch done", provider.DailyBudget)
		}
		return b.work(request, script[request.Settings.Effort], "")
	}
	report, err := b.try(ctx)
	if b.must(err); report.Ending != Canceled {
		t.Fatalf("the ending is %s", report.Ending)
	}
	b.expectNote(b.ends(Waiting), "The verdict is provisional")
	disturbed := b.ends(Finished)
	b.expectRuns(6)
	b.expectNote(disturbed, "$0.04 for runs that were interrupted or failed (2)")

	b.options.Out = b.path("again")
	calm := b.ends(Finished)
	b.expectGrades(calm, "ffpp")
	parts := func(r *Report) []any {
		return []any{r.Arms, r.Trials, r.Comparisons[0].Sentence, r.Comparisons[0].RateDifference}
	}
	if diff := cmp.Diff(parts(calm), parts(disturbed)); diff != "" {
		t.Errorf("(-undisturbed +disturbed):\n%s", diff)
	}
}

// A kill just after a run's end leaves its trial as it was while the run went on.
func TestARunThatEndedUnseenIsNotPaidForAgain(t *testing.T) {
	for name, c := range map[string]struct {
		since string
		runs  int
	}{"its result is stored": {"true", 1}, "only its event is left": {"rm -r state/results", 1}, "its clone is gone": {"rm -r tmp/*", 2}} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, oneArm+oneTask)
			b.does("touch done; test -e $HOME/then || { mkdir $HOME/then; cp -R $HOME/out $HOME/tmp $HOME/then; }")
			b.ends(Finished)
			b.shell(b.dir, "rm -r out tmp; mv then/* .; "+c.since)
			report := b.ends(Finished)
			b.expectGrades(report, "p")
			b.expectRuns(c.runs)
			if report.Spend.LostRuns != c.runs-1 || report.Spend.TotalUSD != perCall+report.Spend.LostUSD {
				t.Errorf("the spend is %+v", report.Spend)
			}
		})
	}
}

func TestTheBudgetCoversTheJudgeAndEarlierInvocations(t *testing.T) {
	b := newBench(t, oneArm+oneTask+"repeats: 3\njudge: {prompt: criteria.md}")
	b.agent = func(_ context.Context, request provider.Request, _ int) provider.Result {
		result := b.work(request, "touch done", "")
		result.Text = `{"reason":"","verdict":"PASS"}`
		return result
	}
	b.options.MaxBudgetUSD = 3*perCall + perCall/2
	for range 2 {
		b.expectGrades(b.ends(OutOfBudget), "p--")
		b.expectRuns(3)
	}
	b.options.MaxBudgetUSD = 6 * perCall
	b.expectGrades(b.ends(Finished), "ppp")
	b.expectRuns(6)

	b.write("sweep.yaml", strings.Replace(oneArm, "}", ", model: own}", 1)+oneTask)
	b.refuses("own has no price, so --max-budget-usd could not limit first")
}

func TestOnlyARunsOwnBudgetIsJudged(t *testing.T) {
	b := newBench(t, oneArm+oneTask)
	b.configure("maxBudgetUsd: 0.1")
	b.agent = func(_ context.Context, request provider.Request, _ int) provider.Result {
		result := b.work(request, "", provider.Budget)
		for !request.OverBudget(result.Calls) {
			result.Calls = append(result.Calls, call)
		}
		return result
	}
	b.options.MaxBudgetUSD = 2 * perCall
	b.expectGrades(b.ends(OutOfBudget), "-")
	b.options.MaxBudgetUSD = 100 * perCall
	report := b.ends(Finished)
	b.expectGrades(report, "f")
	if report.Spend.LostUSD != 2*perCall || report.Spend.ArmsUSD != 5*perCall {
		t.Errorf("the spend is %+v", report.Spend)
	}
}

func TestRunsInFlightShareTheBudget(t *testing.T) {
	b := newBench(t, twoArms+oneTask+"repeats: 2")
	b.options.Parallel, b.options.MaxBudgetUSD = 2, 2*perCall
	var both sync.WaitGroup
	both.Add(2)
	b.agent = func(ctx context.Context, request provider.Request, _ int) provider.Result {
		both.Done()
		both.Wait()
		request.Observer.(provider.StepObserver).Step(provider.Step{ID: "1", Kind: provider.CallStep, Start: time.Now(), End: time.Now(), Usage: call})
		request.Observer.Progress(1, func() string { return "Working." })
		<-ctx.Done()
		return provider.Result{Failure: provider.Interruption(ctx), Calls: []usage.Call{call}}
	}
	b.expectGrades(b.ends(OutOfBudget), "----")
	b.expectRuns(2)
}

func TestTheEstimateIsOfWhatIsLeft(t *testing.T) {
	b := newBench(t, oneArm+oneTask)
	estimate := func() string {
		options := b.options
		options.DryRun = true
		s, err := Open(t.Context(), options)
		b.must(err)
		return s.Estimate().Text()
	}
	b.expectIn(estimate(), "Estimate for 1 run: none")
	if _, err := os.Stat(b.options.Out); err == nil {
		t.Error("the dry-run made its directory")
	}
	b.ends(Finished)
	b.expectIn(estimate(), "Estimate for 0 runs", "Spent so far: $0.02")

	b.options.Out, b.options.MaxBudgetUSD = "", perCall
	b.write("sweep.yaml", "repo: repo\nrepeats: 3\narms: [{name: first}, {name: second, effort: high}]\njudge: {prompt: criteria.md, repeats: 2}\n"+oneTask)
	b.expectIn(estimate(), "Estimate for 18 runs: $0.30", "leaves out 3 of them", "will probably stop the sweep")
}

func TestAnArmWaitsForACooldownWhetherOrNotItNamesItsProvider(t *testing.T) {
	b := newBench(t, "repo: repo\narms: [{name: first}, {name: second, provider: modal}]\n"+oneTask)
	b.agent = func(_ context.Context, request provider.Request, _ int) provider.Result {
		return b.work(request, "", provider.Quota)
	}
	for _, out := range []string{"out", "out", "new"} {
		b.options.Out = b.path(out)
		b.expectGrades(b.ends(Waiting), "--")
		b.expectRuns(1)
	}
}
