package report

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/sample"
	"rig.internal/launcher/usage"
)

// fallbackRun spends 30 and 5 cents of a subscription, fails, and then 20 metered cents.
func fallbackRun(id string) usage.Event {
	return run(id, "gpt", "high", 20*cent, func(e *usage.Event) {
		failed := usage.Attempt{Outcome: usage.Failed, Billing: usage.Subscription, Turns: 3, Usage: []usage.ModelUsage{
			{Model: "opus", Counts: usage.Counts{CacheReadTokens: 7, CacheCreationTokens: 5, CacheCreation1hTokens: 2}, CostUSD: 30 * cent},
			{Model: "haiku", Counts: usage.Counts{InputTokens: 1}, CostUSD: 5 * cent},
		}}
		e.Hops, e.Fallback, e.FallbackReason = append([]usage.Attempt{failed}, e.Hops...), true, "quota"
	})
}

func TestARunCountsWhereItWasServed(t *testing.T) {
	input := jsonLines(fallbackRun("a"), run("b", "opus", "high", 10*cent))
	wantRows(t, compute(t, input, Options{}).Rows,
		"model runs fallbacks costUsd meteredUsd subscriptionUsd failedAttemptUsd inputTokens cacheReadTokens cacheCreationTokens",
		"gpt 1 1 0.55 0.2 0.35 0.35 1001 7 5",
		"opus 1 0 0.1 0.1 0 0 1000 0 0")

	split := compute(t, input, Options{By: []string{"spentModel"}})
	wantRows(t, append(split.Rows, split.Total), "spentModel runs costUsd meteredUsd failedAttemptUsd medianTurns",
		"opus 2 0.4 0.1 0.3 2.5",
		"gpt 1 0.2 0.2 0 4",
		"haiku 1 0.05 0 0.05 4",
		"<nil> 2 0.65 0.3 0.35 2.5")
}

func TestAveragesDivideByPricedRuns(t *testing.T) {
	input := jsonLines(run("a", "m", "", 10*cent), run("b", "m", "", 30*cent, func(e *usage.Event) { e.Hops[0].Inexact = true }),
		run("c", "m", "", cent, unpriced), run("d", "new", "", 0, unpriced))
	d := compute(t, input, Options{})
	wantRows(t, d.Rows, "model runs pricedRuns inexactRuns costUsd costPerRunUsd", "m 3 2 1 0.41 0.2", "new 1 0 0 0 <nil>")
	d.wantNote(t, "Unpriced: 2 runs")
	d.wantNote(t, "Inexact: 1 run")
	if text := render(t, input, Options{}); !strings.Contains(text, "≥$0.41") {
		t.Errorf("a short cost is not marked:\n%s", text)
	}
}

func TestEveryKey(t *testing.T) {
	event := fallbackRun("r")
	event.AgentID, event.Repo, event.IssueNumber, event.Task, event.Category = "dev", "acme/shop", 42, "t", "work"
	event.Provider, event.RequestedModel, event.Profile, event.RunLabels = "codex-cli", "opus", "cheap", map[string]string{"K": "v"}
	event.Timestamp = time.Date(2026, 12, 10, 23, 30, 0, 0, time.FixedZone("", -3600))
	event.Reason, event.Resumed, event.ConfigHash, event.LongContext, event.Round = "why", true, "hash", true, 3
	event.SessionID, event.ParentRunID, event.Experiment, event.Arm = "s", "outer", "trial", "deep"
	for i := range event.Hops {
		event.Hops[i].Account, event.Hops[i].Route = "team", "gateway:443"
	}
	event.Hops = append(event.Hops, usage.Attempt{Outcome: usage.Skipped, Route: "unused:443"})
	names := strings.Replace(strings.Join(KeyNames(), " "), "spentModel ", "", 1)
	row := compute(t, jsonLines(event), Options{By: strings.Fields(names)}).Rows[0]
	wantRows(t, []figures{row}, names, "dev acme/shop 42 t r work main codex-cli gpt opus high cheap true quota completed metered "+
		"why true hash true 3 s team gateway:443 outer trial deep 2026-W50 2026-12-11 2026-12-11T00 v")
	if row["fallback"] != true || row["issue"] == "42" {
		t.Errorf("fallback and issue are a %T and a %T", row["fallback"], row["issue"])
	}
}

func TestRowsAddUpUnderEveryKey(t *testing.T) {
	var events strings.Builder
	if err := sample.Write(400, &events, io.Discard); err != nil {
		t.Fatal(err)
	}
	const sums = "costUsd meteredUsd subscriptionUsd failedAttemptUsd inputTokens outputTokens cacheReadTokens cacheCreationTokens"
	want := compute(t, events.String(), Options{}).Total
	for _, by := range append(KeyNames(), "day,spentModel,label.team") {
		d := compute(t, events.String(), Options{By: []string{by}})
		wantRows(t, []figures{d.Total}, "runs "+sums, want.pick("runs "+sums))
		for name := range strings.FieldsSeq(sums) {
			var sum pricing.USD // which holds a count exactly too
			for _, row := range d.Rows {
				part, _ := pricing.ParseUSD(row.pick(name))
				sum += part
			}
			if sum.Decimal() != want.pick(name) || sum == 0 {
				t.Errorf("by %s, %s adds up to %s, not %s", by, name, sum.Decimal(), want.pick(name))
			}
		}
	}
}

func TestWindow(t *testing.T) {
	var events []usage.Event
	for day := 1; day <= 5; day++ {
		events = append(events, run(fmt.Sprint(day), "m", "", cent, func(e *usage.Event) { e.Timestamp = noon(day) }))
	}
	for _, c := range []struct{ since, until, want string }{
		{"2026-12-02", "2026-12-04", "2 3 4"},
		{"2026-12-02T12:00:00Z", "2026-12-04T13:00:00+01:00", "2 3"},
		{"2d", "", "3 4 5"},
		{"", "36h", "1 2 3"},
	} {
		d := compute(t, jsonLines(events...), Options{By: []string{"run"}, Since: c.since, Until: c.until, Now: noon(5)})
		wantRows(t, d.Rows, "run", strings.Fields(c.want)...)
	}
}

func TestRepriceCannotRecoverATierThatWasNeverRecorded(t *testing.T) {
	table, err := pricing.Load("")
	if err != nil {
		t.Fatal(err)
	}
	large := func(e *usage.Event) { e.Hops[0].Usage[0].InputTokens = 300_000 }
	input := jsonLines(run("large", "gpt-6.1-sol", "", 0, unpriced, large), run("small", "gpt-6.1-sol", "", 0, unpriced))
	wantRows(t, compute(t, input, Options{By: []string{"run"}, Reprice: table}).Rows, "run costUsd pricedRuns inexactRuns", "large 0.601 1 1", "small 0.003 1 0")
}

func TestBadOptions(t *testing.T) {
	outcomes := writeFile(t, "o.csv", "task,merged\n")
	for want, options := range map[string]Options{
		`--by "modle" is unknown; use any of agent,`: {By: []string{"agent,modle"}},
		`--output "xml" is unknown`:                  {Format: "xml"},
		`--since "01/02/2026" is no time`:            {Since: "01/02/2026"},
		`--until "-3d" is no time`:                   {Until: "-3d"},
		"swap them":                                  {Since: "2026-12-02", Until: "2026-12-01"},
		"add --outcomes FILE":                        {Success: "merged"},
		"use --by model":                             {OutcomesFile: outcomes, By: []string{"spentModel"}},
		"absent.jsonl: no such file":                 {Files: []string{"absent.jsonl"}},
		"is a directory; name its files":             {Files: []string{t.TempDir()}},
	} {
		if _, err := Build(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkUsage(b *testing.B) {
	for _, runs := range []int{10_000, 100_000} {
		path := filepath.Join(b.TempDir(), "events.jsonl")
		file, err := os.Create(path)
		if err != nil {
			b.Fatal(err)
		}
		if err := sample.Write(runs, file, io.Discard); err != nil {
			b.Fatal(err)
		}
		file.Close()
		b.Run(fmt.Sprint(runs), func(b *testing.B) {
			for b.Loop() {
				if _, err := Build(Options{Files: []string{path}}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
