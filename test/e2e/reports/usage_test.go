package reports

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// totals are the figures of a report's row that add up.
type totals struct {
	InputTokens, OutputTokens, CacheReadTokens, CacheCreationTokens int64
	CostUSD                                                         pricing.USD
}

func (s *totals) add(other totals) {
	s.InputTokens += other.InputTokens
	s.OutputTokens += other.OutputTokens
	s.CacheReadTokens += other.CacheReadTokens
	s.CacheCreationTokens += other.CacheCreationTokens
	s.CostUSD += other.CostUSD
}

type reportRow struct {
	totals
	Model, SpentModel                             string
	Runs, Fallbacks, PricedRuns                   int
	MeteredUSD, SubscriptionUSD, FailedAttemptUSD pricing.USD
}

type reportCell struct {
	Model, Effort                                string
	Count, Judged, Successes                     int
	SuccessRate, SuccessRateLow, SuccessRateHigh float64
	CostPerSuccessUSD                            *pricing.USD
	Thin                                         bool
	Means                                        map[string]float64
}

type usageReport struct {
	Rows     []reportRow
	Total    reportRow
	Outcomes struct {
		Cells     []reportCell
		Unmatched []struct{ Work string }
	}
	Notes []string
}

func usageOf(w *harness.World, args ...string) usageReport {
	w.T.Helper()
	var r usageReport
	if err := json.Unmarshal([]byte(w.Launcher(append([]string{"usage", "--output", "json"}, args...)...).Exits(0).Stdout()), &r); err != nil {
		w.T.Fatalf("%v", err)
	}
	return r
}

// sumMetric adds up a metric's series whose labels hold part.
func sumMetric(exposition, name, part string) (sum float64) {
	for line := range strings.Lines(exposition) {
		if strings.HasPrefix(line, "launcher_"+name+"{") && strings.Contains(line, part) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			sum += value
		}
	}
	return sum
}

func TestUsageTotalsEqualTheLedgerAndTheMetrics(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Link("launcher", harness.Launcher(t))
	w.LogOutCodex()
	w.Env["OPENAI_API_KEY"] = harness.OpenAIKey
	w.LLM(harness.Map{
		"provider": "claude-cli", "model": "claude-opus-5-5", "effort": "high", "fallbackProviders": []string{"codex-cli"},
		"providers": harness.Map{"codex-cli": harness.Map{"model": "gpt-6.1-sol", "authMode": "api-key"}},
	})
	w.API.Script(standin.Anthropic, standin.Reply("One."), standin.Shell("true"), standin.Fail(standin.Quota))
	first, second := w.Run("One.", "--label", "K=a").Exits(0), w.Run("Two.", "--label", "K=b").Exits(0)
	failedAttempt, servingAttempt := second.Result().Event.Hops[0].Cost(), second.Result().Event.Hops[1].Cost()

	var ledger totals
	for _, e := range w.Ledger() {
		ledger.add(totals{e.InputTokens, e.OutputTokens, e.CacheReadTokens, e.CacheCreationTokens, e.CostUSD})
	}
	want := reportRow{
		totals: ledger, Runs: 2, Fallbacks: 1, PricedRuns: 2,
		MeteredUSD: servingAttempt, SubscriptionUSD: first.Result().Event.CostUSD + failedAttempt, FailedAttemptUSD: failedAttempt,
	}
	if failedAttempt == 0 || servingAttempt == 0 {
		t.Fatalf("the attempts cost %s and %s; the test needs both to spend", failedAttempt, servingAttempt)
	}
	keys, _, _ := strings.Cut(w.Launcher("__complete", "usage", "--by", "").Exits(0).Stdout(), "\n:")
	if !strings.Contains(keys, "model") {
		t.Fatalf("the completion of --by lists %q", keys)
	}
	for key := range strings.FieldsSeq(keys) {
		r := usageOf(w, "--by", key)
		var rows totals
		for _, row := range r.Rows {
			rows.add(row.totals)
		}
		if r.Total != want || rows != ledger {
			t.Errorf("by %s: total %+v and rows %+v, want %+v", key, r.Total, rows, want)
		}
	}

	events := w.Write("events.jsonl", w.Launcher("events").Exits(0).Stdout())
	results := w.Write("results.json", first.Stdout()+second.Stdout())
	var podLog strings.Builder
	for line := range strings.Lines(first.Stderr() + second.Stderr()) {
		podLog.WriteString("[pod/dev-0/agent] 2026-12-25T10:00:00.000000001Z " + line)
	}
	logs := w.Write("pod.log", podLog.String())
	for _, files := range [][]string{{events, events}, {logs}, {results}, {logs, results, events}} {
		if r := usageOf(w, files...); r.Total != want || len(r.Notes) > 0 {
			t.Errorf("%v: total %+v with notes %q, want %+v", files, r.Total, r.Notes, want)
		}
	}
	if piped := w.Shell("launcher events | launcher usage -"); piped != w.Launcher("usage").Exits(0).Stdout() || !strings.HasPrefix(piped, "2 runs, ") {
		t.Errorf("from standard input:\n%s", piped)
	}

	exposition := w.Launcher("metrics").Exits(0).Stdout()
	agrees := func(name, part string, want float64) {
		t.Helper()
		if got := sumMetric(exposition, name, part); math.Abs(got-want) > 1e-9 {
			t.Errorf("%s{%s} is %v; usage says %v", name, part, got, want)
		}
	}
	agrees("runs_total", "", 2)
	agrees("cost_usd_total", `billing="metered"`, want.MeteredUSD.Float())
	agrees("cost_usd_total", "", ledger.CostUSD.Float())
	for _, row := range usageOf(w, "--by", "spentModel").Rows {
		model := fmt.Sprintf("model=%q", row.SpentModel)
		agrees("cost_usd_total", model, row.CostUSD.Float())
		agrees("tokens_total", model, float64(row.InputTokens+row.OutputTokens+row.CacheReadTokens+row.CacheCreationTokens))
	}
}

// eventLine is a metered run of one attempt on 2026-12-10, as a JSON line.
func eventLine(t *testing.T, task, model, effort string, calls ...usage.Call) string {
	t.Helper()
	table, err := pricing.Load("")
	if err != nil {
		t.Fatal(err)
	}
	on := time.Date(2026, 12, 10, 12, 0, 0, 0, time.UTC)
	event := usage.Event{
		Type: usage.EventType, SchemaVersion: usage.SchemaVersion, EventID: fmt.Sprint(task, calls), Task: task, Timestamp: on,
		Hop: "main", Model: model, Effort: effort, Outcome: usage.Completed, PricingVersion: table.Version(),
		Hops: []usage.Attempt{{Billing: usage.Metered, Usage: usage.Price(table, on, usage.Metered, calls)}},
	}
	event.Sum()
	line, err := json.Marshal(event)
	if err != nil {
		t.Fatal(err)
	}
	return string(line) + "\n"
}

func TestUsageReprice(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	const sol, qwen = "gpt-6.1-sol", "qwen3-coder"
	events := w.Write("events.jsonl",
		// Recorded: 100,000 × $2/M, and a long, fast 300,000 × $4/M × 2.
		eventLine(t, "a", sol, "", usage.Call{Model: sol, Tokens: pricing.Tokens{Input: 100_000}}, usage.Call{Model: sol, Tokens: pricing.Tokens{Input: 300_000}, Fast: true})+
			eventLine(t, "b", qwen, "", usage.Call{Model: qwen, Tokens: pricing.Tokens{Input: 2_000_000, Output: 100_000}}))
	w.Env["LAUNCHER_PRICING_FILE"] = w.Write("prices.toml", `
[models."gpt-6.1-sol"]
rates = [
  { from = 2026-12-01, input = 1, output = 5 },
  { from = 2026-12-01, above = 272000, input = 3, output = 9, fast = 1.5 },
  { from = 2026-12-11, input = 50, output = 50 }, # after the runs
]
[models."qwen3-coder"]
input = 0.25
output = 1
`)
	show := func(r usageReport) string {
		return fmt.Sprint(r.Rows[0].CostUSD, r.Rows[1].CostUSD, r.Total.CostUSD, r.Total.PricedRuns)
	}
	if got := show(usageOf(w, events)); got != "$2.60 $0.00 $2.60 1" {
		t.Errorf("as recorded: %s", got)
	}
	// 100,000 × $1/M + 300,000 × $3/M × 1.5, and 2,000,000 × $0.25/M + 100,000 × $1/M.
	repriced := usageOf(w, events, "--reprice")
	if got := show(repriced); got != "$1.45 $0.60 $2.05 2" || !strings.Contains(strings.Join(repriced.Notes, ""), "$2.05, recorded as $2.60") {
		t.Errorf("priced again: %s, with notes %q", got, repriced.Notes)
	}
}

func TestUsageCostPerSuccess(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	// 50,000 output tokens are $1.00 on Opus and $0.50 on Sonnet.
	const opus, sonnet = "claude-opus-5-5", "claude-sonnet-5-5"
	output := func(model string, n int64) usage.Call {
		return usage.Call{Model: model, Tokens: pricing.Tokens{Output: n}}
	}
	events, sheet := "", "\ufeffDecember's results;;\r\n;;\r\nTask;Merged;Review hours\r\n"
	for i := range 10 {
		events += eventLine(t, fmt.Sprint("o", i), opus, "high", output(opus, 50_000))
		sheet += fmt.Sprintf("o%d;%t;1,5\r\n", i, i < 8)
	}
	events += eventLine(t, "o0", opus, "high", output(opus, 100_000)) + // a second run of one task
		eventLine(t, "s0", sonnet, "high", output(sonnet, 50_000)) +
		eventLine(t, "s1", sonnet, "high", output(sonnet, 50_000)) +
		eventLine(t, "s2", sonnet, "high", output(sonnet, 50_000), output("unlisted", 1)) +
		eventLine(t, "u0", sonnet, "", output(sonnet, 50_000))
	sheet += "s0;yes;0,5\r\ns1;no;2,5\r\n;;\r\ns2;yes;\r\nu0;no;4\r\nlost;yes;1\r\n"

	outcomes := usageOf(w, w.Write("events.jsonl", events), "--outcomes", w.Write("outcomes.csv", sheet)).Outcomes
	var got strings.Builder
	for _, c := range outcomes.Cells {
		fmt.Fprintf(&got, "%s %q %d/%d %.3f-%.3f %v thin=%t %v\n",
			c.Model, c.Effort, c.Successes, c.Count, c.SuccessRateLow, c.SuccessRateHigh, c.CostPerSuccessUSD, c.Thin, c.Means["Review hours"])
	}
	// Opus: $12 over 8 successes. Sonnet at high: s2 is unpriced, so $1 over 1.
	const want = `claude-opus-5-5 "high" 8/10 0.490-0.943 $1.50 thin=false 1.5
claude-sonnet-5-5 "" 0/1 0.000-0.793 <nil> thin=true 4
claude-sonnet-5-5 "high" 2/3 0.208-0.939 $1.00 thin=true 1.5
`
	if got.String() != want || fmt.Sprint(outcomes.Unmatched) != "[{task lost}]" {
		t.Errorf("cells:\n%swant:\n%sunmatched: %v", &got, want, outcomes.Unmatched)
	}
}

func TestUsageWithoutRunsAndWithBadInput(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	if out := w.Launcher("usage").Exits(0).Stdout(); out != "No runs.\n" || w.Exists(w.State) {
		t.Errorf("with no ledger: %q; state directory made: %t", out, w.Exists(w.State))
	}
	ambiguous := w.Write("outcomes.csv", "task;merged;lines\na;yes;1.234\n")
	for want, args := range map[string][]string{
		`--by "modle" is unknown`: {"usage", "--by", "modle"},
		"absent.log":              {"usage", "absent.log"},
		`outcomes.csv: line 2: lines "1.234" is ambiguous`: {"usage", "--outcomes", ambiguous},
	} {
		if p := w.Launcher(args...).Exits(2); p.Stdout() != "" || !strings.Contains(p.Stderr(), want) {
			t.Errorf("want only an error with %q: %s", want, p)
		}
	}
}
