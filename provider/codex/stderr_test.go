package codex

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/usage"
)

// warningOf is a line of Codex's log, as 0.177.3 writes it.
func warningOf(target, message string) string {
	return `2026-12-29T04:10:13.443187Z  WARN turn{otel.name="session_task.turn" thread.id=` + testThread +
		` turn.id=run model=gpt-6.1-sol}: codex_core::` + target + ": " + message + "\n"
}

func retryOf(kind string) string {
	return warningOf("responses_retry", `retrying response stream turn_id=run request=Sampling retries=1 max_retries=5 delay=189ms error_kind="`+kind+`"`)
}

func TestTheLogShowsWhatTheRolloutsDoNot(t *testing.T) {
	t.Parallel()
	const unconnected = "2026-12-29T04:10:13.4Z ERROR codex_api::endpoint::responses_websocket: failed to connect to Responses WebSocket stage=Unknown\n"
	bareCount := rolloutOf("event_msg", `{"type":"token_count"}`)
	broken := []usage.InexactCause{usage.BrokenResponse}
	for name, row := range map[string]struct {
		log, rollout, model string
		causes              []usage.InexactCause
	}{
		"a broken socket":        {log: retryOf("stream"), causes: broken},
		"no connection":          {log: unconnected + retryOf("stream")},
		"no answer over HTTP":    {log: unconnected + warningOf("client", "falling back to HTTP") + retryOf("stream")},
		"the last socket broke":  {log: retryOf("internal_server_error") + warningOf("client", `falling back to HTTP reason="stream"`), causes: broken},
		"the last one refused":   {log: warningOf("client", `falling back to HTTP reason="internal_server_error"`)},
		"a refusal in a stream":  {log: retryOf("rate_limit_exceeded"), rollout: bareCount},
		"an unexplained request": {rollout: bareCount, causes: broken},
		"a reroute":              {log: warningOf("session", "server reported model gpt-6-luna while requested model was gpt-6.1-sol"), model: "gpt-6-luna"},
	} {
		r := newReplay(t).begin(provider.Request{})
		r.print(streamStart)
		for line := range strings.Lines(row.log) {
			r.readLog([]byte(strings.TrimSuffix(line, "\n")))
		}
		r.append(strings.ReplaceAll(turnOf("run"), `"t"`, `"2026-12-29T04:10:13.000Z"`))
		r.append(strings.ReplaceAll(row.rollout+replyLine+recordOf("run", "r")+doneLine, `"t"`, `"2026-12-29T04:10:14.000Z"`))
		r.print(streamEnd)

		if row.model == "" {
			row.model = "gpt-6.1-sol"
		}
		for _, result := range []provider.Result{r.finish(proc.Exit{}, nil), cli{}.Recover(r.heard.Saved)} {
			got := []any{result.InexactCauses, providertest.ByModel(result.Calls)[row.model]}
			if diff := cmp.Diff([]any{row.causes, recordTokens}, got, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
		}
	}
}

func TestTheStreamShowsARerouteWhenTheLogIsKeptFromTheLauncher(t *testing.T) {
	t.Parallel()
	r := started(t, provider.Request{})
	r.print(`{"type":"item.completed","item":{"type":"error","message":"model rerouted: gpt-6.1-sol -> gpt-6-luna (HighRiskCyberActivity)"}}`)
	r.append(replyLine + recordOf("run", "r") + doneLine)

	if result := r.finish(proc.Exit{}, nil); result.Model != "gpt-6-luna" {
		t.Errorf("the model is %q", result.Model)
	}
}

func TestGivingUpIsExactUnlessTheRetryHadBegun(t *testing.T) {
	t.Parallel()
	// The retry is due at 13.632.
	for _, row := range []struct {
		count, gaveUp string
		inexact       bool
	}{
		{count: "13.400", gaveUp: "13.450"},
		{count: "13.700", gaveUp: "13.450", inexact: true},
		{count: "13.400", gaveUp: "13.650", inexact: true},
	} {
		r := newReplay(t).begin(provider.Request{})
		r.print(streamStart)
		r.append(strings.ReplaceAll(turnOf("run"), `"t"`, `"2026-12-29T04:10:13.000Z"`))
		r.readLog([]byte(strings.TrimSpace(retryOf("rate_limit_exceeded"))))
		r.print(`{"type":"error","message":"Reconnecting... 1/5 (rate limit exceeded)"}`)
		r.gaveUpAt = must(time.Parse(time.RFC3339, "2026-12-29T04:10:"+row.gaveUp+"Z"))
		r.append(strings.ReplaceAll(rolloutOf("event_msg", `{"type":"token_count"}`), `"t"`, `"2026-12-29T04:10:`+row.count+`Z"`))
		r.append(strings.ReplaceAll(rolloutOf("event_msg", `{"type":"turn_aborted"}`), `"t"`, `"2026-12-29T04:10:14.000Z"`))

		if result := r.finish(proc.Exit{Code: 1}, r.stopped); result.Inexact != row.inexact {
			t.Errorf("%+v gives %v", row, result.InexactCauses)
		}
	}
}
