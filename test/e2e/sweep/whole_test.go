package sweep

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// answers has what each arm writes for tasks 1 to 4. The check wants "right", and the judge nothing "ugly".
var answers = map[string][4]string{
	"claude-sonnet-5-5 low":  {"right", "wrong", "wrong", "wrong"},
	"claude-sonnet-5-5 high": {"right", "right", "right", "right"},
	"gpt-6.1-sol high":       {"right", "right", "right-ugly", "wrong-ugly"},
}

var taskNumber = regexp.MustCompile(`Do task (\d)`)

// answer plays every model. isLast says that the step ends an arm's run.
func answer(request standin.Request) (step standin.Step, isLast bool) {
	step.Tokens = oneCall
	switch written, isArm := answers[request.Model+" "+request.Effort]; {
	case !isArm:
		step.Text = `{"reason":"It is tidy.","verdict":"PASS"}`
		if bytes.Contains(request.Body, []byte("-ugly")) {
			step.Text = `{"reason":"It is not tidy.","verdict":"FAIL"}`
		}
		if slices.Contains(request.Tools, "StructuredOutput") {
			step.Text, step.Tool = "", &standin.ToolCall{Name: "StructuredOutput", Input: step.Text}
		}
	case bytes.Contains(request.Body, []byte("tee answer")):
		step.Text, isLast = "Done.", true
	default:
		step.Shell = fmt.Sprintf(`echo %s $(git remote) $GH_TOKEN $(ls | grep test) | tee answer`, written[taskNumber.FindSubmatch(request.Body)[1][0]-'1'])
	}
	return step, isLast
}

func newShop(t *testing.T) *harness.World {
	w := harness.New(t)
	w.Env["GH_TOKEN"] = "dummy-github-token"
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5", "allowGitAndNetwork": true, "providers": harness.Map{
		"codex-cli": harness.Map{"model": "gpt-6.1-sol"},
	}})
	w.Shell(`git init -q shop && cd shop && git commit -q --allow-empty -m Start && git tag start && git remote add origin ../elsewhere
		echo right >answer && echo 'grep -Eqx "right(-ugly)?" answer' >test.sh && git add . && git commit -qm Solve`)
	file := `repo: shop
repeats: 2
judge: {model: claude-opus-5-5, prompt: criteria.md, repeats: 2}
arms:
  - {name: arm-low, model: claude-sonnet-5-5, effort: low}
  - {name: arm-high, model: claude-sonnet-5-5, effort: high}
  - {name: arm-sol, model: gpt-6.1-sol, effort: high}
tasks:
`
	for n := 1; n <= 4; n++ {
		file += fmt.Sprintf("  - {name: t%d, prompt: t%[1]d.md, check: sh test.sh, base: start, holdout: {from: main, paths: [test.sh]}}\n", n)
		w.Write(fmt.Sprintf("work/t%d.md", n), fmt.Sprintf("Do task %d.", n))
	}
	w.Write("work/criteria.md", "It is tidy.")
	w.Write("work/sweep.yaml", file)
	return w
}

func TestASweepThatIsKilledHalfWayEndsAtTheValuesWorkedOutBeforehand(t *testing.T) {
	t.Parallel()
	w := newShop(t)
	// From the 13th on, runs are held before their last call, so that the kill cuts no response short.
	var lastCalls atomic.Int64
	w.API.Decide(func(request standin.Request) (standin.Step, bool) {
		step, isLast := answer(request)
		if isLast && lastCalls.Add(1) > 12 {
			step.Hold = make(chan struct{})
		}
		return step, request.Role == standin.Main
	})
	command := []string{"sweep", "sweep.yaml", "--out", "december", "--parallel", "3", "--max-budget-usd", "5", "--output", "json"}
	first := w.Start(command...)
	first.Await("three runs are held", func() bool { return lastCalls.Load() == 15 })
	harness.AssertContains(t, w.Launcher(command...).Exits(2).Stderr(), "another sweep is running there")
	first.Signal(syscall.SIGKILL).Wait()

	w.API.Decide(func(request standin.Request) (standin.Step, bool) {
		step, _ := answer(request)
		return step, request.Role == standin.Main
	})
	second := w.Launcher(command...).Exits(0)
	var got, want report
	second.Decode(&got)
	want.Ending, want.Comparisons = "finished", got.Comparisons
	want.Arms = []arm{{"arm-low", 8, 8, 2, 16 * cent}, {"arm-high", 8, 8, 8, 16 * cent}, {"arm-sol", 8, 8, 4, 16 * cent}}
	want.Judge.Repeats, want.Judge.Trials, want.Judge.Unanimous, want.Judge.WithCheck = 2, 24, 24, 16
	want.Spend.ArmsUSD, want.Spend.JudgeUSD, want.Spend.LostUSD, want.Spend.LostRuns, want.Spend.TotalUSD = 48*cent, 96*cent, 3*cent, 3, 147*cent
	want.Trials = trialsByHand()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the report (-want +got):\n%s", diff)
	}
	for i, difference := range []float64{0.75, 0.25} {
		if c := got.Comparisons[i]; c["baseline"] != "arm-low" || c["verdict"] != "undecided" || c["rateDifferenceEstimate"] != difference {
			t.Errorf("four tasks decide nothing, and the difference is %v: %v", difference, c)
		}
	}
	assertLedgerIsTheTally(t, w, got.Spend.TotalUSD)

	requests := w.API.Requests()
	if third := w.Launcher(command...).Exits(0); third.Stdout() != second.Stdout() || len(w.API.Requests()) != len(requests) {
		t.Errorf("a finished sweep made requests, or gave another report:\n%s", third.Stdout())
	}
	for _, request := range requests {
		if body := string(request.Body); request.Model == "claude-opus-5-5" && (strings.Contains(body, "arm-low") || strings.Contains(body, "arm-sol")) {
			t.Fatalf("the judge was told an arm: %s", body)
		}
	}
	harness.AssertContains(t, w.Launcher("usage", "--by", "label.sweep,label.case", "--output", "csv").Exits(0).Stdout(), "\ndecember,t1,")
	w.AssertNothingLeft()
}

// trialsByHand is the rows of a sweep that nothing disturbed.
func trialsByHand() (rows []harness.Map) {
	for task := range 4 {
		for _, arm := range [][2]string{{"arm-low", "claude-sonnet-5-5 low"}, {"arm-high", "claude-sonnet-5-5 high"}, {"arm-sol", "gpt-6.1-sol high"}} {
			written, votes := answers[arm[1]][task], 2.0
			if strings.HasSuffix(written, "ugly") {
				votes = 0
			}
			for _, repeat := range []float64{1, 2} {
				rows = append(rows, harness.Map{
					"task": fmt.Sprint("t", task+1), "arm": arm[0], "repeat": repeat, "judged": true, "passed": written == "right",
					"checkPassed": strings.HasPrefix(written, "right"), "judgePasses": votes, "costUsd": 0.02,
				})
			}
		}
	}
	return rows
}

func assertLedgerIsTheTally(t *testing.T, w *harness.World, reported pricing.USD) {
	t.Helper()
	var all usage.Event
	for _, event := range w.Ledger() {
		all.Hops = append(all.Hops, event.Hops...)
	}
	all.Sum()
	if diff := cmp.Diff(standin.Tally(w.API.Requests()), harness.Counted(all)); diff != "" || all.CostUSD != reported {
		t.Errorf("the ledger has %s and the report %s; tokens (-served +counted):\n%s", all.CostUSD, reported, diff)
	}
}
