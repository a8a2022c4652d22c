package chain_test

import (
	"encoding/json"
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

var (
	providerNames = []string{"print", "tui", "exec", "http"}
	models        = []string{opus, sonnet, sol, luna, "unlisted"}
	reasons       = []provider.Reason{
		provider.Auth, provider.Quota, provider.RateLimit, provider.Overloaded, provider.ContextOverflow,
		provider.SessionLost, provider.Timeout, provider.Crashed, provider.Refusal, provider.MaxTurns,
	}
)

func drawConfig(t *rapid.T) string {
	name, model := rapid.SampledFrom(providerNames), rapid.SampledFrom(models)
	var entries []map[string]any
	for _, hop := range rapid.SliceOfNDistinct(rapid.SampledFrom(append([]string{"a", "b"}, providerNames...)), 0, 5, rapid.ID).Draw(t, "hops") {
		entry := map[string]any{"name": hop, "model": model.Draw(t, "model")}
		if !slices.Contains(providerNames, hop) {
			entry["provider"] = name.Draw(t, "provider")
		}
		entries = append(entries, entry)
	}
	text, err := json.Marshal(map[string]any{
		"provider": name.Draw(t, "provider"), "model": model.Draw(t, "model"), "providers": entries,
		"fallbackProviders": rapid.SliceOfN(name, 0, 4).Draw(t, "fallbacks"),
	})
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func drawHost(t *rapid.T, plan *chain.Plan) (host *testHost) {
	host = &testHost{plays: script{}, obstacles: map[string]provider.Reason{}}
	for _, hop := range plan.Hops {
		host.obstacles[hop.Name] = rapid.SampledFrom([]provider.Reason{"", "", "", provider.NoCredential}).Draw(t, "obstacle")
		for range 2 {
			next := play{output: rapid.Int64Range(0, 1e6).Draw(t, "output"), tool: rapid.SampledFrom([]string{"", "ls"}).Draw(t, "tool")}
			if rapid.IntRange(0, 4).Draw(t, "fails") > 0 {
				next.failure = provider.Failf(rapid.SampledFrom(reasons).Draw(t, "reason"), "as drawn")
			}
			host.plays[hop.Name] = append(host.plays[hop.Name], next)
		}
	}
	return host
}

func TestAnyChainUnderAnyFailures(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "20261225", "rapid.checks": "600"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		config := drawConfig(t)
		choices := chain.Choices{Flags: chain.Overrides{
			Model:  rapid.SampledFrom(append([]string{"", ""}, models...)).Draw(t, "--model"),
			Effort: rapid.SampledFrom([]string{"", "low", "max"}).Draw(t, "--effort"),
		}}
		plan, err := chain.NewPlan(configOf(config), choices, catalog())
		again, errAgain := chain.NewPlan(configOf(config), choices, catalog())
		if err != nil {
			if errAgain == nil || errAgain.Error() != err.Error() {
				t.Fatalf("planned twice: %v, then %v", err, errAgain)
			}
			return
		}
		if sketch(plan.Hops) != sketch(again.Hops) || plan.Hash() != again.Hash() {
			t.Fatalf("planned twice: %s, then %s", sketch(plan.Hops), sketch(again.Hops))
		}

		job := chain.Job{Prompt: "task", FreshPrompt: "fresh"}
		if family := rapid.SampledFrom([]string{"", "one", "two"}).Draw(t, "owner"); family != "" {
			job.Resume = chain.Session{ID: "old", Family: family}
		}
		host := drawHost(t, plan)
		outcome := plan.Walk(t.Context(), job, host)
		checkEachHopOnce(t, outcome.Event)
		checkTotals(t, outcome.Event)
		checkEnding(t, job, outcome)
		if ran := len(outcome.Event.Hops) - strings.Count(trail(outcome.Event), ":skipped"); ran != len(host.launches) {
			t.Fatalf("%d launches, but the event has %s", len(host.launches), trail(outcome.Event))
		}
	})
}

// checkEachHopOnce allows only the fresh start of an owner whose session is lost.
func checkEachHopOnce(t *rapid.T, event usage.Event) {
	for i, attempt := range event.Hops {
		repeats := slices.ContainsFunc(event.Hops[:i], func(earlier usage.Attempt) bool { return earlier.Name == attempt.Name })
		if repeats && (event.Hops[i-1].Name != attempt.Name || event.Hops[i-1].Reason != string(provider.SessionLost)) {
			t.Fatalf("a hop is tried twice: %s", trail(event))
		}
	}
}

func checkTotals(t *rapid.T, event usage.Event) {
	var output int64
	var cost pricing.USD
	for _, attempt := range event.Hops {
		for _, row := range attempt.Usage {
			output, cost = output+row.OutputTokens, cost+row.CostUSD
		}
	}
	if event.OutputTokens != output || event.CostUSD != cost {
		t.Fatalf("the totals are %d and %s, the hops' %d and %s", event.OutputTokens, event.CostUSD, output, cost)
	}
}

func checkEnding(t *rapid.T, job chain.Job, outcome chain.Outcome) {
	event := outcome.Event
	if completed := event.Outcome == usage.Completed; completed != (outcome.Error == "") || completed && outcome.Retryable {
		t.Fatalf("%s with error %q, retryable %t", event.Outcome, outcome.Error, outcome.Retryable)
	}
	if event.Fallback != (event.FallbackReason != "") || event.FallbackReason == "session_owner" && job.Resume.ID == "" {
		t.Fatalf("fallback is %t, for %q: %s", event.Fallback, event.FallbackReason, trail(event))
	}
}
