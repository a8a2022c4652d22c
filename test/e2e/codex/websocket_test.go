package codex

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestUsageIsExactOnTheWebsocket(t *testing.T) {
	w := newWorld(t, nil)
	w.UseCodexWebsocket()
	w.API.Script(standin.OpenAI, fillContext, delegate)

	result, requests := exactRun(w)

	overHTTP := slices.ContainsFunc(requests, func(request standin.Request) bool { return !request.OverWebsocket() })
	got := []any{overHTTP, w.API.Prewarms() > 0, countRole(requests, standin.Sub), countRole(requests, standin.Compaction), result.Event.Billing}
	if diff := cmp.Diff([]any{false, true, 1, 1, usage.Subscription}, got); diff != "" {
		t.Errorf("HTTP, prewarm, sub-agent, compaction and billing (-want +got):\n%s", diff)
	}
}

func TestABrokenWebsocketFallsBackToHTTP(t *testing.T) {
	w := newWorld(t, harness.Map{"maxRetries": 0})
	w.UseCodexWebsocket()
	w.API.Decide(func(request standin.Request) (standin.Step, bool) {
		return standin.Step{Text: "Lost.", Fault: standin.Cut, Late: true}, request.OverWebsocket()
	})

	result := w.Run("Work.").Exits(0).Result()

	if diff := cmp.Diff([]any{"Done.", 1, 1}, []any{result.Text, result.Event.Turns, len(result.Event.Hops)}); diff != "" {
		t.Errorf("text, turns and attempts (-want +got):\n%s", diff)
	}
	assertCauses(t, result.Event, usage.BrokenResponse)
	w.AssertTokens(result.Event, slices.DeleteFunc(w.API.Requests(), standin.Request.OverWebsocket))
}

func TestAFallbackToHTTPThatLostNothingIsExact(t *testing.T) {
	w := newWorld(t, harness.Map{"maxRetries": 0})
	w.API.ServeWebsocket(standin.Websocket{Refuse: 500})

	exactRun(w)
}

func TestOneCapacityErrorIsRetried(t *testing.T) {
	for _, fault := range []standin.Fault{standin.NoCapacity, standin.RateLimit} {
		t.Run(string(fault), func(t *testing.T) {
			w := newWorld(t, harness.Map{"maxRetries": 1})
			w.UseCodexWebsocket()
			w.API.Script(standin.OpenAI, standin.Shell("echo once >>log"), standin.Step{Fault: fault})

			result, requests := exactRun(w)

			if len(requests) != 3 || !strings.Contains(string(requests[2].Body), "echo once") || result.Text != "Done." {
				t.Errorf("want the same session to go on in a third request; got %d requests and %+v", len(requests), result)
			}
		})
	}
}

func TestARerouteIsInTheEventOnTheWebsocket(t *testing.T) {
	const other = "gpt-6-luna"
	noHeader := map[string]string{"Openai-Model": ""}
	for name, row := range map[string]struct{ upgrade, response map[string]string }{
		"by the response": {},
		"by the upgrade":  {map[string]string{"Openai-Model": other}, noHeader},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, nil)
			w.API.ServeWebsocket(standin.Websocket{Header: row.upgrade})
			w.API.Script(standin.OpenAI, standin.Step{Text: "Done.", Model: other, Header: row.response})

			result, _ := exactRun(w)

			if diff := cmp.Diff([]any{other, true}, []any{result.Event.Model, result.Event.Substituted}); diff != "" {
				t.Errorf("model and substituted (-want +got):\n%s", diff)
			}
		})
	}
}
