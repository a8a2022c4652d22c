package chain

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/run"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/sample"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestDailyBudgetSkipsAHopUntilMidnight(t *testing.T) {
	w := newWorld(t, harness.Map{"dailyBudgetUsd": 0.05})
	harness.StayInOneDay()
	// Opus: 5,000 in at $4 and 500 out at $20 a million are $0.03.
	w.API.Script(standin.Anthropic, standin.Step{Text: "Done.", Tokens: &pricing.Tokens{Input: 5000, Output: 500}, Forever: true})
	for range 2 {
		harness.AssertAttempts(t, w.Run("The task.").Exits(0).Result().Event, "claude-cli:completed")
	}
	harness.AssertAttempts(t, w.Run("The task.").Exits(0).Result().Event, "claude-cli:skipped/daily_budget codex-cli:completed")

	result := w.Run("The task.", "--no-fallback").Exits(75).Result()
	midnight := result.Event.Timestamp.Truncate(24 * time.Hour).Add(24 * time.Hour)
	if !result.RetryAt.Equal(midnight) || !strings.Contains(result.Error, "$0.06") || strings.Contains(result.Error, "usage_limit_reached") {
		t.Errorf("want $0.06 spent and a retry at %v: %+v", midnight, result)
	}
}

func TestDeadlineEndsTheWholeRun(t *testing.T) {
	// The first hop uses up 1 s, and the second, with no limit of its own, the other 3.
	w := newWorld(t, harness.Map{
		"provider": "anthropic", "deadlineMs": 4000,
		"providers": harness.Map{"anthropic": harness.Map{"timeoutMs": 1000}, "next": harness.Map{"provider": "anthropic"}, "unreached": harness.Map{"provider": "claude-cli"}},
	})
	w.UseAPIKeys()
	w.API.Script(standin.Anthropic, standin.Fail(standin.Stall))
	event := w.Run("The task.").Exits(3).Result().Event
	harness.AssertAttempts(t, event, "anthropic:failed/timeout next:stopped/deadline")
	if event.Outcome != usage.Stopped || event.Reason != "deadline" || event.DurationMs < 4000 {
		t.Errorf("%s for %s after %d ms", event.Outcome, event.Reason, event.DurationMs)
	}
}

func TestRolesAndEscalation(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.ConfigFile("roles.toml", w.Read(filepath.Join(harness.Root(t), "examples", "roles.toml")))
	w.Write("verdict.json", w.Read(filepath.Join(harness.Root(t), "examples", "verdict.json")))
	for flags, want := range map[string]string{
		"--round 3":                  " gpt-6.1-sol high",
		"--round 4":                  "harder gpt-6.1-sol xhigh",
		"--round 5":                  "stronger gpt-6.3-astra xhigh",
		"--profile chores --round 5": "chores gpt-6-luna high",
	} {
		event := w.Run("The task.", strings.Fields(flags)...).Exits(0).Result().Event
		requests := w.MainRequests()
		sent := requests[len(requests)-1]
		if got := fmt.Sprint(event.Profile, " ", sent.Model, " ", sent.Effort); got != want || event.RequestedModel != sent.Model || event.Effort != sent.Effort {
			t.Errorf("%s: the API got %q, want %q; the event: %+v", flags, got, want, event)
		}
	}

	w.API.Script(standin.OpenAI, standin.Fail(standin.Quota))
	frontier := w.Run("The task.", "--round", "5").Exits(0).Result().Event
	if frontier.Model != "claude-fable-5-2" {
		t.Errorf("the frontier step fell back to %s", frontier.Model)
	}
	w.Launcher("cooldown", "clear").Exits(0)
	w.API.Script(standin.OpenAI)

	capped := w.Run("The task.", "--profile", "chores", "--effort", "ultra").Exits(0).Result().Event
	if capped.RequestedEffort != "ultra" || capped.Effort != "max" {
		t.Errorf("luna has no ultra: %+v", capped)
	}
	assertFitsSchema(t, strings.Split(w.Launcher("events").Stdout(), "\n")[5])
}

func TestDryRunEstimatesFromLikeRuns(t *testing.T) {
	w := newWorld(t, nil)
	var ledger strings.Builder
	add := func(n int64, change func(*usage.Event)) {
		event := usage.Event{
			Type: usage.EventType, SchemaVersion: 1, EventID: fmt.Sprint("e", ledger.Len()), AgentID: harness.AgentID,
			Provider: "claude-cli", Model: opus, Effort: "high", Outcome: usage.Completed, Priced: true,
			CostUSD: pricing.USD(n * 1e8), InputTokens: 100 * n, CacheReadTokens: 900 * n, DurationMs: 2000 * n,
		}
		change(&event)
		line, _ := json.Marshal(event)
		ledger.WriteString(string(line) + "\n")
	}
	for n := range int64(10) {
		add(n+1, func(*usage.Event) {})
	}
	add(99, func(e *usage.Event) { e.Effort = "low" })
	add(99, func(e *usage.Event) { e.Outcome = usage.Failed })
	add(99, func(e *usage.Event) { e.AgentID = "another" })
	w.Write(filepath.Join(w.State, "ledger.jsonl"), ledger.String())

	text := w.Launcher("run", "--dry-run").Exits(0).Stdout()
	for _, want := range []string{"like runs: 10;", "$0.55 / $0.90 (10 priced), 5500 / 9000 tokens, 11.0s / 18.0s", "estimate: none"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
	if files, _ := filepath.Glob(filepath.Join(w.State, "*")); len(files) != 1 {
		t.Errorf("the dry-run wrote to the state directory: %q", files)
	}
}

func TestDryRunEstimatesTheShareOfTheWeek(t *testing.T) {
	w := newWorld(t, nil)
	const lasted = 48 * time.Hour
	truth := sample.Week{Start: time.Now().Add(-lasted), Demand: 1, Reviews: 0.5}.Run(lasted)
	for i, event := range truth.Events {
		if event.AgentID == "reviewer" {
			truth.Events[i].AgentID, truth.Events[i].Profile, truth.Events[i].Effort = harness.AgentID, "", "high"
		}
	}
	ledger, err := truth.Lines()
	if err != nil {
		t.Fatal(err)
	}
	w.Write(filepath.Join(w.State, "ledger.jsonl"), string(ledger))

	var dry run.DryRun
	if err := json.Unmarshal([]byte(w.Launcher("run", "--dry-run", "--output", "json").Exits(0).Stdout()), &dry); err != nil {
		t.Fatal(err)
	}
	// The made-up week holds $1,000 of Opus.
	if e := dry.Hops[0].Estimate; e.WeekRatio == nil || math.Abs(1000*e.WeekRatio.Median/e.CostUSD.Median.Float()-1) > 0.1 {
		t.Errorf("a run of %+v takes %+v of the week", e.CostUSD, e.WeekRatio)
	}
	if text := w.Launcher("run", "--dry-run").Exits(0).Stdout(); strings.Count(text, "% of the week's quota") != 1 {
		t.Errorf("want a share for the first hop alone:\n%s", text)
	}
}
