package report

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

type storedReadings = map[share.Account][]provider.QuotaWindow

type quotaWindowData struct {
	Account, Provider, Window                   string
	UsedRatio                                   float64
	RunsOutAt                                   *time.Time
	RatioPerUsd, UnexplainedRatio, LeftOutRatio *float64
	Rows                                        []struct {
		Agent, Provider string
		Ratio           *float64
		RunsLeft        *int
	}
}

type quotaDocument struct {
	Windows []quotaWindowData
	Notes   []string
}

func renderQuota(t *testing.T, input string, options Options, stored storedReadings) string {
	t.Helper()
	if options.Ledger == "" {
		options.Files, options.Stdin = []string{"-"}, strings.NewReader(input)
	}
	built, err := BuildQuota(options, stored)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := built.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// computeQuota also checks that each window adds up.
func computeQuota(t *testing.T, input string, options Options, stored storedReadings) (d quotaDocument) {
	t.Helper()
	options.Format = "json"
	if err := json.Unmarshal([]byte(renderQuota(t, input, options, stored)), &d); err != nil {
		t.Fatal(err)
	}
	for _, w := range d.Windows {
		parts := []*float64{w.UnexplainedRatio, w.LeftOutRatio}
		for _, row := range w.Rows {
			parts = append(parts, row.Ratio)
		}
		sum := 0.0
		for _, part := range parts {
			if part != nil {
				sum += math.Abs(*part)
			}
		}
		if w.UnexplainedRatio != nil && math.Abs(sum-w.UsedRatio) > 1e-9 {
			t.Errorf("%s adds up to %g, and %g is used", w.Window, sum, w.UsedRatio)
		}
	}
	return d
}

// String gives a window in whole percents.
func (w quotaWindowData) String() string {
	whole := func(ratio *float64) string {
		if ratio == nil {
			return "null"
		}
		return fmt.Sprintf("%.0f", 100**ratio)
	}
	text := fmt.Sprintf("%s%s %s %s:", w.Account, w.Provider, w.Window, whole(&w.UsedRatio))
	for _, row := range w.Rows {
		text += fmt.Sprintf(" %s%s %s,", row.Agent, row.Provider, whole(row.Ratio))
	}
	if w.LeftOutRatio != nil {
		text += " left out " + whole(w.LeftOutRatio) + ","
	}
	return text + " unexplained " + whole(w.UnexplainedRatio)
}

// turns has ann on a light model and bob on a heavy one take turns, each for a dollar an hour.
// They move the week by 2 and 4 points, and others move it by what jumps has for the hour.
func turns(hours int, jumps map[int]float64, changes ...func(hour int, e *usage.Event)) (events []usage.Event) {
	used := 0.0
	for hour := range hours {
		at := noon(10).Add(time.Duration(hour) * time.Hour)
		agent, model, moves := "ann", "claude-sonnet-5-5", 0.02
		if hour%2 == 1 {
			agent, model, moves = "bob", "claude-opus-5-5", 0.04
		}
		used += jumps[hour]
		events = append(events, run(fmt.Sprint(hour), model, "high", pricing.Dollar, func(e *usage.Event) {
			e.AgentID, e.Timestamp = agent, at
			a := &e.Hops[0]
			a.Name, a.Provider, a.Account, a.Billing, a.DurationMs = "main", "claude-cli", "team", usage.Subscription, 600_000
			a.Quota = []usage.WindowUse{{Window: "seven_day", FirstRatio: used, LastRatio: used + moves, ResetsAt: noon(16)}}
			for _, change := range changes {
				change(hour, e)
			}
		}))
		used += moves
	}
	return events
}

func where(t *testing.T, conditions ...string) (filter Filter) {
	t.Helper()
	for _, condition := range conditions {
		if err := filter.Set(condition); err != nil {
			t.Fatal(err)
		}
	}
	return filter
}

// fallBack has another account finish a run, for three dollars.
func fallBack(_ int, e *usage.Event) {
	e.Provider, e.Hops[0].Outcome = "codex-cli", usage.Failed
	e.Hops = append(e.Hops, usage.Attempt{
		Name: "second", Provider: "codex-cli", Account: "other", Route: "gateway:4000", Outcome: usage.Completed, Billing: usage.Subscription,
		Usage: []usage.ModelUsage{{Model: "gpt-6.1-sol", CostUSD: 3 * pricing.Dollar}},
	})
}

func TestQuotaShares(t *testing.T) {
	ofTeam := func(used float64) storedReadings {
		reading := []provider.QuotaWindow{{Name: "seven_day", UsedRatio: used, ResetsAt: noon(16), ReadAt: noon(11)}}
		return storedReadings{{Name: "team"}: reading, {Provider: "codex-cli"}: reading}
	}
	const plain = "[team seven_day 60: bob 40, ann 20, unexplained 0]"
	for name, c := range map[string]struct {
		events     []usage.Event
		options    Options
		stored     storedReadings
		want, note string
	}{
		"models of unlike weight": {events: turns(20, nil), want: plain},
		"a person":                {events: turns(20, map[int]float64{0: 0.1, 7: 0.05}), want: "[team seven_day 75: bob 40, ann 20, unexplained 15]"},
		"too few readings":        {events: turns(2, nil), want: "[team seven_day 6: ann null, bob null, unexplained null]", note: "too few readings"},
		"a first reading that has the first call": {
			events: turns(20, nil, func(_ int, e *usage.Event) {
				use := &e.Hops[0].Quota[0]
				e.Hops[0].Turns, use.FirstRatio = 2, (use.FirstRatio+use.LastRatio)/2
			}),
			want: plain,
		},
		"a first reading before the first call": {events: turns(20, nil, func(_ int, e *usage.Event) { e.Hops[0].Turns = 2 }), want: plain},
		"one reading a run": {
			events: turns(20, nil, func(_ int, e *usage.Event) { e.Hops[0].Quota[0].FirstRatio = e.Hops[0].Quota[0].LastRatio }), want: plain,
		},
		"an earlier release's stored reading": {
			options: Options{Ledger: "absent"}, stored: storedReadings{{Name: "team"}: {{Name: "five_hour", UsedRatio: 1}}},
			want: "[]", note: "an earlier release stored no time",
		},
		"--where hides only rows": {
			events: turns(20, nil), options: Options{Where: where(t, "agent=ann")}, want: "[team seven_day 60: ann 20, left out 40, unexplained 0]",
		},
		"--where on the account": {events: turns(20, nil), options: Options{Where: where(t, "account!=team")}, want: "[]"},
		"a newer stored reading": {events: turns(20, nil), stored: ofTeam(0.9), want: "[team seven_day 90: bob 40, ann 20, unexplained 30]"},
		"only stored readings": {
			options: Options{Ledger: "absent"}, stored: ofTeam(0.9), note: "Set `account`",
			want: "[team seven_day 90: unexplained 90 codex-cli seven_day 90: unexplained 90]",
		},
		"a fallback is booked by attempt": {
			events: turns(20, nil, fallBack), options: Options{By: []string{"provider"}},
			want: "[team seven_day 60: claude-cli 60, unexplained 0]", note: "No run on other has brought a reading",
		},
		"an early reset": {
			events: turns(20, map[int]float64{0: 0.3, 16: -0.78 + 1e-12}), want: "[team seven_day 12: bob 8, ann 4, unexplained 0]",
		},
		"the window has reset": {events: turns(20, nil), options: Options{Now: noon(17)}, want: "[]", note: "has reset since its last reading, which was 60%"},
		"a model's own window": {
			events: turns(20, nil, func(hour int, e *usage.Event) {
				e.Hops[0].Quota = []usage.WindowUse{{Window: "seven_day_opus", FirstRatio: float64(hour/2) / 20, LastRatio: float64((hour+1)/2) / 20}}
			}),
			want: "[team seven_day_opus 50: bob 50, unexplained 0]",
		},
		"unpriced runs": {
			events: turns(20, nil, func(hour int, e *usage.Event) {
				if hour%2 == 1 {
					e.Hops[0].Usage[0].Unpriced, e.Hops[0].Usage[0].CostUSD = true, 0
				}
			}),
			want: "[team seven_day 60: ann 20, bob null, unexplained 40]", note: "10 unpriced runs",
		},
		"inexact runs": {events: turns(20, nil, func(hour int, e *usage.Event) { e.Hops[0].Inexact = hour == 3 }), want: plain, note: "1 inexact run"},
		"an impossible reading": {
			events: turns(20, nil, func(_ int, e *usage.Event) {
				e.Hops[0].Quota = append(e.Hops[0].Quota, usage.WindowUse{Window: "five_hour", FirstRatio: -1, LastRatio: 1e300})
			}),
			want: plain, note: "40 readings",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.options.Now.IsZero() {
				c.options.Now = noon(11)
			}
			d := computeQuota(t, jsonLines(c.events...), c.options, c.stored)
			if got := fmt.Sprint(d.Windows); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
			document{Notes: d.Notes}.wantNote(t, c.note)
		})
	}
}

func TestQuotaText(t *testing.T) {
	text := renderQuota(t, jsonLines(turns(20, nil)...), Options{Now: noon(10).Add(19*time.Hour + 50*time.Minute)}, nil)
	const want = `seven_day of team
  used       60% (read 50m ago)
  burn rate  72.0% a day (recent mean)
  runs out   in 13h 20m (Fri Dec 11 21:10)
  resets     in 5d 4h (Wed Dec 16 12:00)
`
	if !strings.HasPrefix(text, want) {
		t.Errorf("got:\n%s\nwant it to begin with:\n%s", text, want)
	}
	rows := computeQuota(t, jsonLines(turns(19, nil)...), Options{Now: noon(11), Where: where(t, "agent=bob")}, nil).Windows[0].Rows
	if left := *rows[0].RunsLeft; left != 11 {
		t.Errorf("%d runs of 4 points fit in 44", left)
	}
}

func TestUsageBooksEachAttemptToItsAccount(t *testing.T) {
	input := jsonLines(turns(2, nil, fallBack)...)
	d := compute(t, input, Options{By: []string{"account", "route"}})
	wantRows(t, d.Rows, "account route runs costUsd", "other gateway:4000 2 6", "team  2 2")
	wantRows(t, []figures{d.Total}, "runs costUsd", "2 8")
	for _, condition := range []string{"account=team", "account!=other", "route="} {
		wantRows(t, compute(t, input, Options{By: []string{"provider"}, Where: where(t, condition)}).Rows, "provider runs costUsd", "claude-cli 2 2")
	}
}

func TestOutcomesGiveTheWeekPerSuccess(t *testing.T) {
	sheet := "runId,merged\n"
	for hour := range 20 {
		sheet += fmt.Sprintf("%d,%t\n", hour, hour%4 < 2)
	}
	options := Options{By: []string{"agent"}, OutcomesFile: writeFile(t, "outcomes.csv", sheet), Where: where(t, "agent=bob")}
	text := render(t, jsonLines(turns(20, nil)...), options)
	if !strings.Contains(text, "week per success") || !strings.Contains(text, "$2.00              8.0%") {
		t.Errorf("every other run of 4 points succeeds:\n%s", text)
	}
	for name, events := range map[string][]usage.Event{"too few readings": turns(2, nil), "an account without readings": turns(20, nil, fallBack)} {
		if week := compute(t, jsonLines(events...), options).Outcomes.Cells[0]["weekRatioPerSuccess"]; week != nil {
			t.Errorf("%s: a success takes %v of a week", name, week)
		}
	}
}
