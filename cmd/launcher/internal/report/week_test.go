package report

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/sample"
	"rig.internal/launcher/usage"
)

const (
	seeds     = 20
	wholeWeek = 7*day - time.Second
)

var allSeeds = flag.Bool("all-seeds", false, "play every simulated week; with -v, that prints the tables of docs/reference/quota.md")

// crowded asks for 150% of the week, and 30% of that is reviews.
func crowded(seed uint64) sample.Week {
	return sample.Week{Seed: seed, Start: dateOf("2026-12-21"), Demand: 1.5, Reviews: 0.45, Person: 0.1}
}

// reported is the week's window as the report has it at a time, from the events of runs that have ended by then.
func reported(t *testing.T, truth sample.Truth, now time.Time) quotaWindowData {
	t.Helper()
	truth.Events = slices.DeleteFunc(slices.Clone(truth.Events), func(e usage.Event) bool { return e.Timestamp.After(now) })
	lines, err := truth.Lines()
	if err != nil {
		t.Fatal(err)
	}
	return computeQuota(t, string(lines), Options{Now: now}, nil).Windows[0]
}

// misses are how far the report is from the truth: in points for the agent that is furthest off and for
// what no run explains, and for the forecast at half-time in percent of how long the quota lasted.
func misses(t *testing.T, week sample.Week, onlyAgent string) (agent, unexplained, forecast float64) {
	t.Helper()
	truth := week.Run(wholeWeek)
	truth.Events = slices.DeleteFunc(truth.Events, func(e usage.Event) bool { return onlyAgent != "" && e.AgentID != onlyAgent })
	end := week.Start.Add(wholeWeek)
	window, rest := reported(t, truth, end), truth.Used
	for _, row := range window.Rows {
		agent, rest = max(agent, math.Abs(*row.Ratio-truth.Shares[row.Agent])), rest-truth.Shares[row.Agent]
	}
	if onlyAgent == "" && len(window.Rows) != 6 {
		t.Errorf("seed %d has %d agents", week.Seed, len(window.Rows))
	}
	ranOut, foreseen := cmp.Or(truth.RanOutAt, end), *cmp.Or(reported(t, truth, week.Start.Add(wholeWeek/2)).RunsOutAt, &end)
	return 100 * agent, 100 * math.Abs(*window.UnexplainedRatio-rest), 100 * float64(foreseen.Sub(ranOut).Abs()) / float64(ranOut.Sub(week.Start))
}

func TestSimulatedWeekIsEstimated(t *testing.T) {
	for i, c := range []struct {
		name   string
		change func(*sample.Week)
		// The aim is 3 points and 10%. Where it is missed, these hold the guide's figures to account.
		points, percent float64
		onlyAgent       string
	}{
		{"the crowded week", func(*sample.Week) {}, 3, 10, ""},
		{"demand at 90%", func(w *sample.Week) { w.Demand, w.Reviews = 0.9, 0.27 }, 4, 10, ""},
		{"no person", func(w *sample.Week) { w.Person = 0 }, 3, 10, ""},
		{"a person with 30%", func(w *sample.Week) { w.Person = 0.3 }, 3, 10, ""},
		{"runs ten times as large", func(w *sample.Week) { w.RunUSD = 20 }, 11, 45, ""},
		{"a person who never rests", func(w *sample.Week) { w.Person, w.PersonNeverRests = 0.3, true }, 6, 10, ""},
		{"agents in the person's hours", func(w *sample.Week) { w.OfficeHours = true }, 3, 10, ""},
		{"an agent that weighs double", func(w *sample.Week) { w.Hidden = 2 }, 20, 10, ""},
		{"demand doubles at half-time", func(w *sample.Week) { w.Surge = 2 }, 4, 40, ""},
		{"one pod's ledger", func(*sample.Week) {}, 10, 20, "backend"},
		{"a reserve of 0.7", func(w *sample.Week) { w.Reserve = 0.7 }, 4, 25, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var agents, unexplained, forecasts []float64
			for seed := range uint64(seeds) {
				if seed == 0 || i == 0 || *allSeeds {
					week := crowded(seed)
					c.change(&week)
					agent, rest, forecast := misses(t, week, c.onlyAgent)
					agents, unexplained, forecasts = append(agents, agent), append(unexplained, rest), append(forecasts, forecast)
				}
			}
			t.Logf("median and worst: agent %s points, unexplained %s points, forecast %s%%",
				middleAndWorst(agents), middleAndWorst(unexplained), middleAndWorst(forecasts))
			if slices.Max(agents) > c.points || slices.Max(forecasts) > c.percent {
				t.Errorf("want at most %g points and %g%%", c.points, c.percent)
			}
		})
	}
}

func TestSimulatedQuotaAddsUpWhateverTheReadings(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		odd := func() bool { return random.Uint64N(40) <= seed%10 }
		hours := func() time.Duration { return time.Duration(random.IntN(400)-200) * time.Hour }
		events := turns(random.IntN(30), nil, func(_ int, e *usage.Event) {
			attempt, use := &e.Hops[0], &e.Hops[0].Quota[0]
			for _, spoil := range []func(){
				func() { use.FirstRatio = random.Float64() },
				func() { use.LastRatio = []float64{0, 1, 100, 1e-300}[random.IntN(4)] },
				func() { use.ResetsAt = []time.Time{{}, noon(16).Add(hours())}[random.IntN(2)] },
				func() { use.FirstAt, use.LastAt = noon(10).Add(hours()), noon(10) },
				func() { use.Window = []usage.Window{"five_hour", "0_minute", "16777215_minute", "<b>"}[random.IntN(4)] },
				func() { attempt.DurationMs, attempt.Turns = random.Int64()*int64(random.IntN(3)-1), random.IntN(5) },
				func() { attempt.Usage[0].CostUSD = []pricing.USD{0, 1, maxCost}[random.IntN(3)] },
				func() { attempt.Usage[0].Model = fmt.Sprint(random.IntN(20)) },
			} {
				if odd() {
					spoil()
				}
			}
		})
		computeQuota(t, jsonLines(events...), Options{Now: noon(12)}, nil)
		for _, format := range []string{"text", "html"} {
			if out := renderQuota(t, jsonLines(events...), Options{Now: noon(12), Format: format}, nil); regexp.MustCompile(`NaN|\bInf\b|%!`).MatchString(out) {
				t.Fatalf("seed %d:\n%s", seed, out)
			}
		}
	}
}

func middleAndWorst(values []float64) string {
	slices.Sort(values)
	return fmt.Sprintf("%.1f, %.1f", values[len(values)/2], values[len(values)-1])
}

func TestSimulatedWeekKeepsRoomForReviews(t *testing.T) {
	demands := []float64{0.45}
	if *allSeeds {
		demands = append(demands, 0.3)
	}
	for _, reviews := range demands {
		for _, reserve := range []float64{0, 0.3, 0.5, 0.7, 0.9, 1} {
			var served, used float64
			leastServed, leastUsed := 1.0, 1.0
			for seed := range uint64(seeds) {
				week := crowded(seed)
				week.Reviews, week.Reserve = reviews, reserve
				truth := week.Run(wholeWeek)
				share := float64(truth.ReviewsServed) / float64(truth.Reviews)
				served, used = served+share/seeds, used+min(truth.Used, 1)/seeds
				leastServed, leastUsed = min(leastServed, share), min(leastUsed, truth.Used)
			}
			t.Logf("reviews at %g of the week, reserve %g: %.1f%% are served, at worst %.1f%%; %.1f%% of the week is used, at worst %.1f%%",
				reviews, reserve, 100*served, 100*leastServed, 100*used, 100*leastUsed)
			if reserve == 0 && served > 0.75 || reserve >= 0.7 && served < 0.99 || leastUsed < 0.95 {
				t.Errorf("reviews at %g, reserve %g: want them starved with no reserve, 99%% served from 0.7, and 95%% of the week used", reviews, reserve)
			}
		}
	}
}
