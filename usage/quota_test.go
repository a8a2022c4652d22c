package usage_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/usage"
)

func TestAWindowThatResetsDuringAnAttemptHasTwoEntries(t *testing.T) {
	at := func(minutes int64) time.Time { return time.Unix(60*minutes, 0) }
	var attempt usage.Attempt
	attempt.AddReading("five_hour", 0.8, at(10), at(1))
	attempt.AddReading("five_hour", 0.9, at(11), at(2)) // the same reset, by another clock
	attempt.AddReading("five_hour", 0.01, at(312), at(12))

	want := []usage.WindowUse{
		{Window: "five_hour", FirstRatio: 0.8, LastRatio: 0.9, ResetsAt: at(10), FirstAt: at(1), LastAt: at(2)},
		{Window: "five_hour", FirstRatio: 0.01, LastRatio: 0.01, ResetsAt: at(312), FirstAt: at(12), LastAt: at(12)},
	}
	if diff := cmp.Diff(want, attempt.Quota); diff != "" {
		t.Error(diff)
	}
}

func TestWhichModelsDrawOnAWindow(t *testing.T) {
	for _, tc := range []struct {
		window usage.Window
		model  string
		counts bool
	}{
		{"seven_day", "any", true},
		{"seven_day_opus", "claude-opus-5-5[1m]", true},
		{"seven_day_opus", "claude-sonnet-4-6", false},
		{"five_hour_GPT-5.5", "gpt-5.5", true},
		{"five_hour_gpt-5.5", "gpt-5.5-mini", false},
		{"0_minute", "any", false},
		{"overage", "any", false},
	} {
		if got := tc.window.Counts(tc.model); got != tc.counts {
			t.Errorf("%s counts %s: %t", tc.window, tc.model, got)
		}
	}
}

func TestReadingsAreFirstAndLastByTheirTimes(t *testing.T) {
	var attempt usage.Attempt
	for _, second := range []int64{2, 4, 1, 3} {
		attempt.AddReading("five_hour", float64(second), time.Time{}, time.Unix(second, 0))
	}
	want := []usage.WindowUse{{Window: "five_hour", FirstRatio: 1, LastRatio: 4, FirstAt: time.Unix(1, 0), LastAt: time.Unix(4, 0)}}
	if diff := cmp.Diff(want, attempt.Quota); diff != "" {
		t.Error(diff)
	}
}
