package verdict

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rig.internal/launcher/pricing"
)

// tried gives an arm one trial for each letter: y passed, n failed, ? was not judged.
func tried(arm, results string, cents pricing.USD) (trials []Trial) {
	for i, result := range results {
		trials = append(trials, Trial{
			Arm: arm, Work: strconv.Itoa(i), Judged: result != '?', Passed: result == 'y',
			Cost: cents * pricing.USD(1+i%3) * pricing.Dollar / 100, Priced: true, Exact: true,
		})
	}
	return trials
}

func letters(passed, failed int) string {
	return strings.Repeat("y", passed) + strings.Repeat("n", failed)
}

func decide(paired bool, trials ...[]Trial) *Result {
	return Decide(slices.Concat(trials...), Options{Paired: paired, Margin: DefaultMargin})
}

func TestVerdicts(t *testing.T) {
	for _, test := range []struct {
		paired    bool
		old, next string
		cents     pricing.USD
		want      Verdict
		says      string
	}{
		{true, "nnnnn", "yyyyy", 100, Undecided, "about 1 more task would show it better"}, // one in 16 by chance
		{true, "nnnnnn", "yyyyyy", 100, Better, "new is better than old: over 6 tasks its pass rate differs by +100 points (+22 to +100)"},
		{true, "yyyyyy", "nnnnnn", 10, Worse, "it costs 0.10× (0.10× to 0.10×) as much."},
		{true, letters(34, 0), letters(34, 0), 50, Undecided, "about 1 more task would show it cheaper"},
		{true, letters(35, 0), letters(35, 0), 50, Cheaper, "not worse by more than 10 points"},
		{true, "yn", "yn", 100, Undecided, "about 33 more tasks would show the pass rates within 10 points of each other"},
		{true, "y?", "?y", 100, Undecided, "no task was judged on both"},
		{false, letters(20, 30), letters(45, 5), 100, Better, "over 100 pieces of work"},
		{false, letters(20, 20), letters(28, 12), 100, Undecided, "more pieces of work would show it better"},
		{false, letters(400, 40), letters(400, 40), 50, Cheaper, "0.50×"},
	} {
		c := decide(test.paired, tried("old", test.old, 100), tried("new", test.next, test.cents)).Comparisons[0]
		if c.Verdict != test.want || !strings.Contains(c.Sentence, test.says) {
			t.Errorf("%+v: %s: %s", test, c.Verdict, c.Sentence)
		}
	}
}

func TestRepeatsAreNoMoreEvidence(t *testing.T) {
	once := slices.Concat(tried("old", "nnny", 100), tried("new", "yyyy", 70))
	for _, paired := range []bool{true, false} {
		want, got := decide(paired, once), decide(paired, slices.Repeat(once, 50))
		if got.Comparisons[0].Sentence != want.Comparisons[0].Sentence || got.Arms[0].Judged != 200 {
			t.Errorf("50 repeats: %+v, but once: %+v", got, want)
		}
	}
}

func TestMoreArmsNeedMoreEvidence(t *testing.T) {
	r := decide(true, tried("old", "nnnnnn", 100), tried("a", "yyyyyy", 100), tried("b", "nnnnn?", 100))
	if r.Comparisons[0].Verdict != Undecided || !slices.Contains(r.Notes, "Left out of b against old, as judged on only one of them: 1 task.") {
		t.Errorf("%+v", r)
	}
}

func TestCostsThatMayBeShortProveNoSaving(t *testing.T) {
	old, next := tried("old", letters(40, 0), 100), tried("new", letters(40, 0), 80)
	next[0].Priced = false
	if r := decide(true, old, next); r.Comparisons[0].CostRatio != nil || r.Comparisons[0].Verdict != Undecided || r.Arms[1].CostPerPass != nil {
		t.Errorf("unpriced: %+v", r)
	}
	for i := range next {
		next[i].Priced, next[i].Exact = true, i > 20
	}
	if c := decide(true, old, next).Comparisons[0]; c.Verdict != Undecided || *c.CostEstimate != 0.8 || c.CostRatio[1] < 1 {
		t.Errorf("inexact: %s", c.Sentence)
	}
}

func TestMethodsGiveKnownValues(t *testing.T) {
	near := func(name string, got, want, within float64) {
		if math.Abs(got-want) > within {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
	z := normalFor(0.05)
	for freedom, want := range map[float64]float64{2: 4.303, 4: 2.776, 19: 2.093, 1000: 1.962} {
		near(fmt.Sprint("t at ", freedom), studentFor(z, freedom), want, want/100)
	}
	near("9 wins to 1", signFlipChance([]float64{1, 1, 1, 1, 1, 1, 1, 1, 1, -1, 0}), 22.0/1024, 1e-12)
	near("uneven wins", signFlipChance([]float64{1, 0.5, 0.5, -0.5}), 8.0/16, 1e-12)
	near("Tango with no discord", (&pairs{tasks: 50, alpha: 0.05}).score(1)[1], z*z/(50+z*z), 1e-6)
	near("Tango where McNemar's test is on the edge", (&pairs{tasks: 99, sum: 5 * z, squares: 25, alpha: 0.05}).score(1)[0], 0, 1e-6)
}

func TestAnyTrialsGiveSoundOutput(t *testing.T) {
	trial := rapid.Custom(func(t *rapid.T) Trial {
		return Trial{
			Arm: rapid.SampledFrom([]string{"a", "<b>\x1b\xff", "c"}).Draw(t, "arm"), Work: strconv.Itoa(rapid.IntRange(0, 5).Draw(t, "work")),
			Judged: rapid.IntRange(0, 9).Draw(t, "judged") < 9, Passed: rapid.Bool().Draw(t, "passed"), Priced: true, Exact: rapid.Bool().Draw(t, "exact"),
			Cost: rapid.SampledFrom([]pricing.USD{0, 1, pricing.Dollar, 900 * pricing.Dollar}).Draw(t, "cost"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		r := decide(rapid.Bool().Draw(t, "paired"), rapid.SliceOfN(trial, 0, 2).Draw(t, "few"), rapid.SliceOfN(trial, 0, 80).Draw(t, "more"))
		for _, c := range r.Comparisons {
			if rate := c.RateDifference; rate[0] < -1 || rate[1] > 1 || c.RateEstimate != nil && (*c.RateEstimate < rate[0] || *c.RateEstimate > rate[1]) {
				t.Fatal(c.Sentence)
			}
		}
		for format, banned := range map[string]string{"text": "\x1b", "json": "\x1b", "markdown": "\x1b", "html": "<b>\\"} {
			var out strings.Builder
			err := r.Write(&out, format)
			text := out.String()
			if err != nil || slices.ContainsFunc([]string{banned, "NaN", "Inf", "%!"}, func(bad string) bool { return strings.Contains(text, bad) }) {
				t.Fatalf("%s: %v\n%s", format, err, text)
			}
		}
	})
}
