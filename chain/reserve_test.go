package chain_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

const week = 7 * 24 * time.Hour

// readingHost has readings of the first hop's account.
type readingHost struct {
	testHost
	account  string
	readings func() []provider.QuotaWindow
}

func (h *readingHost) Readings(account string) []provider.QuotaWindow {
	if account != h.account {
		return nil
	}
	return h.readings()
}

func hostWith(readings ...provider.QuotaWindow) *readingHost {
	return &readingHost{account: planWith("").Hops[0].Family(), readings: func() []provider.QuotaWindow { return readings }}
}

func reading(name string, used float64, left time.Duration) provider.QuotaWindow {
	return provider.QuotaWindow{Name: name, UsedRatio: used, ResetsAt: time.Now().Add(left)}
}

func TestWhichReadingsHoldAHopBack(t *testing.T) {
	const (
		served = "print:completed"
		held   = "print:skipped/reserved small:skipped/reserved exec:completed"
	)
	for name, tc := range map[string]struct {
		reading provider.QuotaWindow
		trail   string
	}{
		"below the line":               {reading("seven_day", 0.74, week/2), served},
		"above it":                     {reading("seven_day", 0.76, week/2), held},
		"the line rises to the reset":  {reading("seven_day", 0.98, time.Hour), served},
		"a short window":               {reading("five_hour", 0.61, 4*time.Hour), held},
		"one of any length":            {reading("60_minute", 0.8, 30*time.Minute), held},
		"one model's own":              {reading("seven_day_opus", 0.9, week/2), "print:skipped/reserved small:completed"},
		"another model's":              {reading("seven_day_haiku", 0.9, week/2), served},
		"a window that has reset":      {reading("seven_day", 1.2, -time.Second), served},
		"a reset too far off to be so": {reading("five_hour", 0.4, week), served},
		"an unknown length":            {reading("overage", 1, week/2), served},
		"an unknown reset":             {provider.QuotaWindow{Name: "seven_day", UsedRatio: 1}, served},
	} {
		t.Run(name, func(t *testing.T) {
			expectTrail(t, planWith(`"quotaReserve":0.5,"fallbackOn":["quota"],`).Walk(t.Context(), chain.Job{Prompt: "task"}, hostWith(tc.reading)), tc.trail)
		})
	}
}

func TestAReservedHopMayRunFromItsRetryAtAndNoSooner(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		hop := chain.Hop{Settings: provider.Settings{Model: "m", QuotaReserve: float64(rapid.IntRange(1, 100).Draw(t, "reserve")) / 100}}
		now := time.Unix(1_800_000_000, 0)
		var readings []provider.QuotaWindow
		for name, length := range map[string]time.Duration{"five_hour": 5 * time.Hour, "seven_day": week} {
			left := time.Duration(rapid.Int64Range(1, int64(length.Seconds())).Draw(t, "left")) * time.Second
			readings = append(readings, provider.QuotaWindow{Name: name, UsedRatio: rapid.Float64Range(0, 1.1).Draw(t, "used"), ResetsAt: now.Add(left)})
		}
		failure := hop.OverReserve(readings, now)
		if failure == nil {
			return
		}
		if again := hop.OverReserve(readings, failure.ResetAt); again != nil || !failure.ResetAt.After(now) {
			t.Fatalf("told to come back at %v, and then: %v", failure.ResetAt, again)
		}
		if early := failure.ResetAt.Add(-2 * time.Second); early.After(now) && hop.OverReserve(readings, early) == nil {
			t.Fatalf("it could have run before %v", failure.ResetAt)
		}
	})
}

func TestAReserveIsWaitedOutLiftedOrOverridden(t *testing.T) {
	const config = `{"provider":"print","model":"claude-opus-5-5","quotaReserve":1}`
	synctest.Test(t, func(t *testing.T) {
		began, used := time.Now(), reading("five_hour", 0.5, 4*time.Hour)
		outcome := mustPlan(config, chain.Choices{}).Walk(t.Context(), chain.Job{Prompt: "task"}, hostWith(used))
		if !outcome.Retryable || outcome.RetryAt.Sub(began) != 90*time.Minute || !strings.HasPrefix(outcome.Error, "usage_limit_reached") {
			t.Errorf("retryable %t at %v: %s", outcome.Retryable, outcome.RetryAt, outcome.Error)
		}

		forced := mustPlan(config, chain.Choices{Flags: chain.Overrides{Provider: "print"}})
		expectTrail(t, forced.Walk(t.Context(), chain.Job{Prompt: "task"}, hostWith(used)), "print:completed")

		host := hostWith()
		host.readings = func() []provider.QuotaWindow {
			if time.Since(began) >= time.Minute {
				return []provider.QuotaWindow{reading("five_hour", 0, 5*time.Hour)}
			}
			return []provider.QuotaWindow{used}
		}
		expectWake := func(host chain.Host, after time.Duration) {
			outcome := mustPlan(config, chain.Choices{}).Walk(t.Context(), chain.Job{Prompt: "task", Wait: true}, host)
			expectTrail(t, outcome, "print:skipped/reserved print:completed")
			if time.Since(began) != after {
				t.Errorf("woke after %v, want %v", time.Since(began), after)
			}
		}
		expectWake(host, time.Minute)
		expectWake(hostWith(used), 90*time.Minute)
	})
}

func TestAnAccountsNameGoesOnlyToHopsWithItsCredential(t *testing.T) {
	const config = `{"provider":"print","model":"claude-opus-5-5","account":"team","providers":[
		{"name":"small","provider":"print","model":"claude-sonnet-4-6"},
		{"name":"spare","provider":"print","env":{"TOKEN":"${OTHER}"}},
		{"name":"exec","model":"gpt-6.1-sol"}]}`
	var names []string
	for _, hop := range mustPlan(config, chain.Choices{}).Hops {
		names = append(names, hop.Name+"="+hop.Settings.Account)
	}
	if got := strings.Join(names, " "); got != "print=team small=team spare= exec=" {
		t.Errorf("the accounts are %s", got)
	}
}
