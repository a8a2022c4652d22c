package codex

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/providertest"
)

// recordedReasons has every scenario that does not complete. One that a signal
// ended is a crash, as no interruption explains it here.
var recordedReasons = map[string]provider.Reason{
	"bad-api-key": provider.Auth, "no-credential": provider.Auth, "expired-login": provider.Auth,
	"quota": provider.Quota, "quota-model": provider.Quota, "quota-after-tool": provider.Quota, "insufficient-quota": provider.Quota,
	"model-400": provider.ModelUnavailable, "model-404": provider.ModelUnavailable,
	"overloaded": provider.Overloaded, "server-error": provider.Overloaded,
	"rate-limit": provider.RateLimit, "context-overflow": provider.ContextOverflow, "refusal": provider.Refusal,
	"unknown-resume": provider.SessionLost,
	"sigint":         provider.Crashed, "sigterm": provider.Crashed, "sigkill": provider.Crashed, "refused-connection": provider.Crashed,
}

func TestRecordingsGiveTheirUsageAndReason(t *testing.T) {
	t.Parallel()
	for name, from := range recordings() {
		t.Run(name, func(t *testing.T) {
			_, result := play(t, from)

			_, scenario, _ := strings.Cut(name, "-")
			if want := recordedReasons[scenario]; providertest.Reason(result.Failure) != want {
				t.Errorf("failure is %v, want %q", result.Failure, want)
			}
			if (result.Text != "") != (result.Failure == nil) {
				t.Errorf("text is %q with failure %v", result.Text, result.Failure)
			}
			if diff := cmp.Diff(from.served, providertest.ByModel(result.Calls)); diff != "" || result.Turns != from.turns {
				t.Errorf("%d turns, want %d; tokens (-served +counted):\n%s", result.Turns, from.turns, diff)
			}
			if (result.Session == "") != (scenario == "unknown-resume") {
				t.Errorf("session is %q", result.Session)
			}
			// Without the lines of tool calls, a run that was cut short cannot be reported from one in mid-request.
			if want := scenario == "retry-then-ok"; result.Inexact != want && providertest.Reason(result.Failure) != provider.Crashed {
				t.Errorf("inexact is %t", result.Inexact)
			}
		})
	}
}

func TestRecordingsAreRecovered(t *testing.T) {
	t.Parallel()
	for name, from := range recordings() {
		if strings.HasSuffix(name, "subagent-resumed") {
			continue // the recording lacks the tool call that tells of an old sub-agent
		}
		r, _ := play(t, from)
		if diff := cmp.Diff(from.served, providertest.ByModel(cli{}.Recover(r.heard.Saved).Calls)); diff != "" {
			t.Errorf("%s (-served +recovered):\n%s", name, diff)
		}
	}
}

func TestRecordedQuotas(t *testing.T) {
	t.Parallel()
	all := recordings()
	for scenario, want := range map[string]provider.Failure{
		"quota":              {ResetAt: time.Unix(1798181196, 0)},
		"quota-model":        {ResetAt: time.Unix(1798184797, 0), ModelOnly: true},
		"insufficient-quota": {},
	} {
		_, result := play(t, all["0.177.3-"+scenario])
		if got := result.Failure; !got.ResetAt.Equal(want.ResetAt) || got.ModelOnly != want.ModelOnly {
			t.Errorf("%s: resets at %d, model only %t; want %+v", scenario, got.ResetAt.Unix(), got.ModelOnly, want)
		}
	}

	r, _ := play(t, all["0.177.3-subagent-forked"])
	want := []provider.QuotaWindow{
		{Name: "five_hour", UsedRatio: 0.12, ResetsAt: time.Unix(1798181750, 0)},
		{Name: "seven_day", UsedRatio: 0.34, ResetsAt: time.Unix(1798440950, 0)},
	}
	if diff := cmp.Diff(want, r.heard.Windows, cmpopts.IgnoreFields(provider.QuotaWindow{}, "ReadAt")); diff != "" {
		t.Errorf("windows (-want +got):\n%s", diff)
	}
}

func TestRecordedRetriesAreBounded(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		recording  string
		maxRetries int
		events     int // error events until the attempt gives up
		reason     provider.Reason
	}{
		{"0.177.3-server-error", 2, 1, provider.Overloaded},
		{"0.177.3-server-error", 10, 3, provider.Overloaded},
		{"0.177.3-bad-api-key", 10, 1, provider.Auth},
		{"0.158.0-model-404", 10, 1, provider.ModelUnavailable},
		{"0.177.3-refused-connection", 2, 5, provider.Network},
		{"0.177.3-refused-connection", 6, 7, provider.Network},
		{"0.177.3-retry-then-ok", 0, 1, provider.Network},
		{"0.177.3-retry-then-ok", 1, 1, ""},
	} {
		r := newReplay(t).begin(provider.Request{Settings: provider.Settings{MaxRetries: row.maxRetries}})
		events := 0
		for line := range strings.Lines(recorded(row.recording + ".jsonl")) {
			if r.stopped == nil && strings.HasPrefix(line, `{"type":"error"`) {
				events++
			}
			r.print(line)
		}
		if events != row.events || providertest.Reason(r.stopped) != row.reason {
			t.Errorf("%+v: stopped after %d events with %v", row, events, r.stopped)
		}
	}
}
