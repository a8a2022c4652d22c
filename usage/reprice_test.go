package usage_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// The input rate of gpt-5.6-sol rose from $4 to $5 on December 1.
func TestRepriceUsesTheDayThatTheRunStarted(t *testing.T) {
	ended := time.Date(2026, time.December, 1, 0, 10, 0, 0, time.UTC)
	calls := []usage.Call{{Model: "gpt-5.6-sol", Tokens: pricing.Tokens{Input: 100_000}}}
	for duration, want := range map[time.Duration]string{10 * time.Minute: "$0.50", 11 * time.Minute: "$0.40"} {
		recorded := usage.Attempt{Usage: usage.Price(nil, ended.Add(-duration), usage.Metered, calls)}
		event := usage.Event{Timestamp: ended, DurationMs: duration.Milliseconds(), Hops: []usage.Attempt{recorded}}
		event.Sum()
		before := event.CostUSD
		event.Reprice(nil)
		if diff := cmp.Diff([]string{want, want}, []string{before.String(), event.CostUSD.String()}); diff != "" {
			t.Errorf("a run of %s, recorded and repriced (-want +got):\n%s", duration, diff)
		}
	}
}
