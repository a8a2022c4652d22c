package chain_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

type script = map[string][]play

// planWith is opus, a sonnet hop on the same CLI, and another vendor's CLI.
func planWith(keys string) *chain.Plan {
	return mustPlan(`{"provider":"print","model":"claude-opus-5-5",`+keys+`"providers":[
		{"name":"small","provider":"print","model":"claude-sonnet-4-6"},{"name":"exec","model":"gpt-6.1-sol"}]}`, chain.Choices{})
}

func quotaFor(length time.Duration) play {
	return play{failure: &provider.Failure{Reason: provider.Quota, Message: "usage_limit_reached", ResetAt: time.Now().Add(length)}}
}

func afterTool(p play, command string) play {
	p.tool, p.output = command, 1000
	return p
}

func expectTrail(t *testing.T, outcome chain.Outcome, want string) {
	t.Helper()
	if got := trail(outcome.Event); got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func TestHowAWalkEnds(t *testing.T) {
	for name, tc := range map[string]struct {
		keys      string
		plays     script
		obstacles map[string]provider.Reason
		trail     string
		ending    string // outcome, reason, retryable, quota marker, fallbackReason
	}{
		"the first hop serves": {trail: "print:completed", ending: "completed  false false "},
		"a quota cools the whole account": {
			plays: script{"print": {fails(provider.Quota)}},
			trail: "print:failed/quota small:skipped/cooldown exec:completed", ending: "completed  false false quota",
		},
		"a refusal ends the run": {
			plays: script{"print": {fails(provider.Overloaded)}, "small": {fails(provider.Refusal)}},
			trail: "print:failed/overloaded small:failed/refusal", ending: "failed refusal false false overloaded",
		},
		"a turn limit stops it": {plays: script{"print": {fails(provider.MaxTurns)}}, trail: "print:stopped/max_turns", ending: "stopped max_turns false false "},
		"one hop out for now makes it retryable": {
			plays: script{"print": {quotaFor(time.Hour)}, "exec": {fails(provider.Auth)}},
			trail: "print:failed/quota small:skipped/cooldown exec:failed/auth", ending: "failed auth true true quota",
		},
		"only a quota gives the marker": {
			plays:     script{"print": {{failure: provider.Failf(provider.RateLimit, "not usage_limit_reached")}}},
			obstacles: map[string]provider.Reason{"small": provider.Unavailable, "exec": provider.NoCredential},
			trail:     "print:failed/rate_limit small:skipped/unavailable exec:skipped/no_credential", ending: "failed rate_limit true false ",
		},
		"fallbackOn narrows": {
			keys: `"fallbackOn":["quota"],`, plays: script{"print": {fails(provider.Crashed)}},
			trail: "print:failed/crashed", ending: "failed crashed false false ",
		},
		"fallbackOn quota covers its cooldown": {
			keys: `"fallbackOn":["quota"],`, plays: script{"print": {fails(provider.Quota)}},
			trail: "print:failed/quota small:skipped/cooldown exec:completed", ending: "completed  false false quota",
		},
		"partial work is not handed over": {
			keys: `"onPartialWork":"stop",`, plays: script{"print": {fails(provider.Network)}, "small": {afterTool(fails(provider.Quota), "push")}},
			trail: "print:failed/network small:failed/quota", ending: "failed quota false false network",
		},
		"the budget spans hops": { // 1,000 output tokens of opus are $0.02
			keys: `"maxBudgetUsd":0.02,`, plays: script{"print": {afterTool(fails(provider.Network), "x")}},
			trail: "print:failed/network", ending: "stopped budget false false ",
		},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := planWith(tc.keys).Walk(t.Context(), chain.Job{Prompt: "task"}, &testHost{plays: tc.plays, obstacles: tc.obstacles})
			expectTrail(t, outcome, tc.trail)
			event := outcome.Event
			got := fmt.Sprintf("%s %s %t %t %s", event.Outcome, event.Reason, outcome.Retryable, strings.Contains(outcome.Error, "usage_limit_reached"), event.FallbackReason)
			if got != tc.ending {
				t.Errorf("ended %q, want %q; error: %s", got, tc.ending, outcome.Error)
			}
		})
	}
}

func TestTheLastUsableHopRetriesLonger(t *testing.T) {
	for keys, want := range map[string][2]int{"": {2, 10}, `"maxRetries":1,`: {1, 1}} {
		host := &testHost{plays: script{"print": {fails(provider.Network)}}, obstacles: map[string]provider.Reason{"exec": provider.NoCredential}}
		planWith(keys).Walk(t.Context(), chain.Job{Prompt: "task"}, host)
		if got := [2]int{host.launches[0].Hop.Settings.MaxRetries, host.launches[1].Hop.Settings.MaxRetries}; got != want {
			t.Errorf("with %s the retries are %v, want %v", keys, got, want)
		}
	}
}

func TestWorkIsContinuedAndNeverReplayed(t *testing.T) {
	plan := planWith("")
	host := &testHost{plays: script{
		"print": {afterTool(fails(provider.Timeout), "git push")},
		"small": {afterTool(fails(provider.Network), "gh pr create")},
		"exec":  {afterTool(fails(provider.Crashed), "gh pr comment")},
	}}
	first := plan.Walk(t.Context(), chain.Job{Prompt: "THE TASK"}, host)
	if same := host.launches[1].Opening; same.Resume != "s1" || strings.Contains(same.Prompt, "THE TASK") || strings.Contains(same.Prompt, "git push") {
		t.Errorf("the same CLI got %+v", same)
	}
	other := host.launches[2].Opening
	if other.Resume != "" || !strings.HasPrefix(other.Prompt, "THE TASK\n") || !strings.HasSuffix(other.Prompt, "- shell: git push\n- shell: gh pr create\n") {
		t.Errorf("another CLI got %+v", other)
	}

	plan.Walk(t.Context(), chain.Job{Prompt: "A NEW WORDING", Work: first.Work}, host)
	later := host.launches[3].Opening
	if later.Resume != "s1" || !strings.Contains(later.Prompt, "A NEW WORDING") || !strings.HasSuffix(later.Prompt, "\n\n- shell: gh pr comment\n") {
		t.Errorf("a later run got %+v", later)
	}
}

func TestTheNoteIsBounded(t *testing.T) {
	var tools chain.ToolLog
	for i := range 5000 {
		tools.Add(provider.ToolCall{Name: "shell", Input: fmt.Sprint("call ", i, "\n## ", strings.Repeat("é", 2000))})
	}
	prompt := planWith("").Preview(chain.Job{Prompt: "task", Work: chain.Work{Tools: tools}})[0].Opening.Prompt
	if len(prompt) > 16<<10 || !strings.Contains(prompt, "4940 earlier calls") || !strings.Contains(prompt, "- shell: call 4999 ## é") {
		t.Errorf("the note has %d bytes: %.600s", len(prompt), prompt)
	}
}

func TestResume(t *testing.T) {
	plan, session := planWith(""), chain.Session{ID: "old", Family: "two"}

	owned := plan.Walk(t.Context(), chain.Job{Prompt: "more", Resume: session}, &testHost{})
	expectTrail(t, owned, "exec:completed")
	if e := owned.Event; e.FallbackReason != "session_owner" || e.RequestedModel != opus || !e.Substituted || !e.Resumed || e.SessionID != "old" {
		t.Errorf("the owner's event: %+v", e)
	}

	lost := plan.Walk(t.Context(), chain.Job{Prompt: "more", Resume: session}, &testHost{plays: script{"exec": {fails(provider.SessionLost)}}})
	expectTrail(t, lost, "exec:failed/session_lost print:skipped/session_lost small:skipped/session_lost")
	if lost.Event.SessionID != "" || !strings.Contains(lost.Error, "--fresh-prompt-file") {
		t.Errorf("a lost session gave %q, %q", lost.Event.SessionID, lost.Error)
	}
	if reason := lost.Event.FallbackReason; reason != "session_owner" {
		t.Errorf("the owner went first for %q", reason)
	}

	host := &testHost{plays: script{"exec": {fails(provider.SessionLost)}}}
	history := []provider.Message{{Role: "user", Content: "hi"}, {Role: "assistant", Content: "hello"}}
	anew := plan.Walk(t.Context(), chain.Job{Prompt: "more", FreshPrompt: "all", History: history, Resume: session}, host)
	expectTrail(t, anew, "exec:failed/session_lost exec:completed")
	want := "## Conversation history\n\nUser: hi\nAssistant: hello\n\nUser: all"
	if host.launches[0].Opening.Prompt != "more" || host.launches[1].Opening.Prompt != want || anew.Event.SessionID != "s2" || anew.Event.Resumed {
		t.Errorf("starting anew gave %+v and %+v", host.launches[1].Opening, anew.Event)
	}
}

func TestStartingAnewObeysTheRunsLimits(t *testing.T) {
	job := chain.Job{Prompt: "more", FreshPrompt: "all", Resume: chain.Session{ID: "old", Family: "one"}}
	for keys, want := range map[string]string{`"onPartialWork":"stop",`: "session_lost", `"maxBudgetUsd":0.02,`: "budget"} {
		outcome := planWith(keys).Walk(t.Context(), job, &testHost{plays: script{"print": {afterTool(fails(provider.SessionLost), "push")}}})
		if expectTrail(t, outcome, "print:failed/session_lost"); outcome.Event.Reason != want {
			t.Errorf("with %s the run ended for %q, want %q", keys, outcome.Event.Reason, want)
		}
	}
}

func TestCooldownsEndAtTheResetOrByAProbe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan, job := planWith(""), chain.Job{Prompt: "task", NoFallback: true}
		host := &testHost{plays: script{"print": {quotaFor(30 * 24 * time.Hour), quotaFor(6 * 24 * time.Hour)}}}
		walk := func(after time.Duration, want string) chain.Outcome {
			t.Helper()
			time.Sleep(after) // on the bubble's clock
			outcome := plan.Walk(t.Context(), job, host)
			expectTrail(t, outcome, want)
			return outcome
		}
		if outcome := walk(0, "print:failed/quota"); time.Until(outcome.RetryAt) != 8*24*time.Hour {
			t.Errorf("a month's limit is retried at %v", outcome.RetryAt)
		}
		walk(29*time.Minute, "print:skipped/cooldown")
		walk(time.Minute, "print:failed/quota")
		walk(29*time.Minute, "print:skipped/cooldown")
		walk(time.Minute, "print:completed")

		host.plays["print"] = []play{fails(provider.Quota)}
		walk(0, "print:failed/quota")
		walk(14*time.Minute, "print:skipped/cooldown")
		walk(time.Minute, "print:completed")
	})
}

func TestWaitSleepsUntilTheEarliestReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, job := time.Now(), chain.Job{Prompt: "task", Wait: true}
		host := &testHost{plays: script{"print": {quotaFor(3 * time.Hour)}, "exec": {afterTool(quotaFor(10*time.Minute), "x")}}}
		outcome := planWith("").Walk(t.Context(), job, host)
		expectTrail(t, outcome, "print:failed/quota small:skipped/cooldown exec:failed/quota print:skipped/cooldown small:skipped/cooldown exec:completed")
		if time.Since(began) != 10*time.Minute || host.launches[2].Opening.Resume != "s2" {
			t.Errorf("after %v it went on with %+v", time.Since(began), host.launches[2].Opening)
		}

		host = &testHost{plays: script{"print": {quotaFor(time.Hour)}, "exec": {quotaFor(time.Hour)}}}
		if outcome = planWith(`"deadlineMs":60000,`).Walk(t.Context(), job, host); !outcome.Retryable || len(host.waits) > 0 {
			t.Errorf("a reset past the deadline gave %+v, after waits %v", outcome, host.waits)
		}
	})
}

func TestWaitOutlastsADailyBudgetThatItSpentItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		plan := planWith(`"dailyBudgetUsd":0.01,"deadlineMs":259200000,`)
		host := &testHost{plays: script{"print": {afterTool(quotaFor(time.Hour), "x")}}}
		outcome := plan.Walk(t.Context(), chain.Job{Prompt: "task", Wait: true, NoFallback: true}, host)
		expectTrail(t, outcome, "print:failed/quota print:skipped/daily_budget print:completed")
	})
}

func TestTimeLimits(t *testing.T) {
	silent := func(ctx context.Context, _ chain.Launch) { <-ctx.Done() }
	busy := func(ctx context.Context, launch chain.Launch) { launch.Alive(true); <-ctx.Done() }
	fading := func(ctx context.Context, launch chain.Launch) {
		time.Sleep(5 * time.Minute)
		launch.Alive(false)
		<-ctx.Done()
	}
	for _, tc := range []struct {
		keys   string
		during func(context.Context, chain.Launch)
		after  time.Duration
		trail  string
	}{
		{"", silent, 6 * time.Minute, "print:failed/stalled small:completed"},
		{"", fading, 11 * time.Minute, "print:failed/stalled small:completed"},
		{"", busy, 20 * time.Minute, "print:failed/timeout small:completed"},
		{`"timeoutMs":0,"idleStallMs":0,"deadlineMs":7200000,`, silent, 2 * time.Hour, "print:stopped/deadline"},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			outcome := planWith(tc.keys).Walk(t.Context(), chain.Job{Prompt: "task"}, &testHost{plays: script{"print": {{during: tc.during}}}})
			if expectTrail(t, outcome, tc.trail); time.Since(began) != tc.after {
				t.Errorf("%s after %v, want %v", tc.trail, time.Since(began), tc.after)
			}
		})
	}
}

func TestBudgets(t *testing.T) {
	const cent = pricing.USD(10_000_000)
	host := &testHost{plays: script{"small": {{failure: provider.Failf(provider.Network, ""), output: 1000}}}, spent: map[string]pricing.USD{"print": 100 * cent}}
	outcome := planWith(`"dailyBudgetUsd":1,"maxBudgetUsd":0.025,`).Walk(t.Context(), chain.Job{Prompt: "task"}, host)
	expectTrail(t, outcome, "print:skipped/daily_budget small:failed/network exec:completed")
	// Sonnet spent $0.015, which leaves a cent: 1,000 output tokens of sol.
	over := func(output int64) bool {
		return host.launches[1].OverBudget([]usage.Call{{Model: sol, Tokens: pricing.Tokens{Output: output}}})
	}
	if over(999) || !over(1000) {
		t.Errorf("999 tokens are over: %t; 1000: %t", over(999), over(1000))
	}
	if !host.launches[1].OverBudget([]usage.Call{{Model: "a-gateways-alias", Tokens: pricing.Tokens{Output: 1000}}}) {
		t.Error("a model with no price switches the budget off")
	}

	unpriced := mustPlan(`{"model":"claude-opus-9","maxBudgetUsd":1}`, chain.Choices{}).Walk(t.Context(), chain.Job{Prompt: "task"}, &testHost{})
	if len(unpriced.Warnings) != 1 || !strings.Contains(unpriced.Warnings[0], "cannot bind") {
		t.Errorf("warnings: %q", unpriced.Warnings)
	}
}

func TestAWaitEndsWhenItsCooldownIsCleared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		host := &clearingHost{testHost{plays: script{"print": {quotaFor(3 * time.Hour)}}}, began.Add(10 * time.Minute)}
		outcome := planWith("").Walk(t.Context(), chain.Job{Prompt: "task", Wait: true, NoFallback: true}, host)
		expectTrail(t, outcome, "print:failed/quota print:completed")
		if waited := time.Since(began); waited != 10*time.Minute {
			t.Errorf("it waited for %v", waited)
		}
	})
}

// clearingHost has no cooldowns from a given time on.
type clearingHost struct {
	testHost
	clearedAt time.Time
}

func (h *clearingHost) Cooldowns() chain.Cooldowns {
	if time.Now().Before(h.clearedAt) {
		return h.cooldowns
	}
	return nil
}

func TestACooldownFromAFastClockIsProbedAndBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nextYear := time.Now().AddDate(1, 0, 0)
		host := &testHost{
			plays:     script{"print": {fails(provider.Network)}},
			cooldowns: chain.Cooldowns{{Account: "one", Until: nextYear.Add(time.Hour), NextProbe: nextYear}},
		}
		job := chain.Job{Prompt: "task", NoFallback: true}
		expectTrail(t, planWith("").Walk(t.Context(), job, host), "print:failed/network")
		next := planWith("").Walk(t.Context(), job, host)
		expectTrail(t, next, "print:skipped/cooldown")
		if left := time.Until(next.RetryAt); left != 8*24*time.Hour {
			t.Errorf("it ends in %v", left)
		}
	})
}

// screeningHost notes the hops that get a whole check.
type screeningHost struct {
	testHost
	checked []string
}

func (h *screeningHost) Check(ctx context.Context, hop chain.Hop) provider.Readiness {
	h.checked = append(h.checked, hop.Name)
	return h.testHost.Check(ctx, hop)
}

func (h *screeningHost) Screen(ctx context.Context, hop chain.Hop) provider.Readiness {
	return h.testHost.Check(ctx, hop)
}

func TestAFallbackIsCheckedOnlyWhenItIsNeeded(t *testing.T) {
	host := &screeningHost{testHost: testHost{obstacles: map[string]provider.Reason{"small": provider.Unavailable, "exec": provider.NoCredential}}}
	planWith("").Walk(t.Context(), chain.Job{Prompt: "task"}, host)
	if checked := strings.Join(host.checked, " "); checked != "print" {
		t.Errorf("checked %s", checked)
	}
	if retries := host.launches[0].Hop.Settings.MaxRetries; retries != 10 {
		t.Errorf("the only usable hop has %d retries", retries)
	}
}
