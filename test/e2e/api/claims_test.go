package api

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestA200ThatIsNoAnswerFallsBack(t *testing.T) {
	t.Parallel()
	inChoice := standin.Step{Text: "The fix is to", StopReason: "error", Edit: func(response standin.Object) {
		response["choices"].([]any)[0].(standin.Object)["error"] = standin.Object{"code": 502, "message": "Provider returned error"}
	}}
	empty := standin.Step{Text: "x", Edit: func(response standin.Object) {
		response["choices"].([]any)[0].(standin.Object)["message"] = standin.Object{"role": "assistant", "content": ""}
	}}
	for reason, step := range map[string]standin.Step{"overloaded": inChoice, "bad_reply": empty} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.UseAPIKeys()
			w.LLM(harness.Map{
				"provider": "openai-api", "model": "gpt-6.1-sol", "maxRetries": 0,
				"providers": harness.Map{"anthropic": harness.Map{"model": "claude-opus-5-5"}},
			})
			w.API.Script(standin.OpenAI, step)
			w.API.Script(standin.Anthropic, standin.Reply("Whole."))

			result := w.Run("Fix it.").Exits(0).Result()
			if diff := cmp.Diff([]string{"Whole.", reason}, []string{result.Text, result.Event.FallbackReason}); diff != "" {
				t.Error(diff)
			}
			w.AssertExact(result.Event, w.API.Requests())
		})
	}
}

func TestAGatewaysAliasIsNotSelfHosted(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "openai-api", "model": "house-model", "baseUrl": w.API.URL})
	w.API.Script(standin.OpenAI, standin.Step{Text: "Hi.", Header: map[string]string{"x-litellm-version": "1.82.6"}})

	event := w.Run("Hello.").Exits(0).Result().Event
	want := []any{usage.UnknownBilling, false, strings.TrimPrefix(w.API.URL, "http://")}
	if diff := cmp.Diff(want, []any{event.Billing, event.Priced, event.Hops[0].Route}); diff != "" {
		t.Error(diff)
	}
}

func TestFeesAndARegionReachTheEventAndARepricedReport(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.UseAPIKeys()
	w.LLM(harness.Map{"provider": "anthropic", "model": "eu.anthropic.claude-opus-5-5"})
	w.API.Script(standin.Anthropic, standin.Step{
		Text: "Found.", Model: "claude-opus-5-5", Tokens: &pricing.Tokens{Input: 50_000, Output: 10_000},
		Edit: func(response standin.Object) {
			response["usage"].(standin.Object)["server_tool_use"] = standin.Object{"web_search_requests": 8}
		},
	})

	event := w.Run("Search.").Exits(0).Result().Event
	// $0.40 of tokens at 1.1, and eight searches at a cent.
	want := []any{"$0.52", "$0.08", true, true}
	if diff := cmp.Diff(want, []any{event.CostUSD.String(), event.Hops[0].Usage[0].FeesUSD.String(), event.Priced, event.Exact}); diff != "" {
		t.Error(diff)
	}
	harness.AssertContains(t, w.Launcher("usage", "--reprice").Exits(0).Stdout(), "$0.52, recorded as $0.52")
	harness.AssertContains(t, w.Launcher("pricing", "claude-opus-5-5").Exits(0).Stdout(), "$10.00 for 1,000", "×1.1 on bedrock_region=eu")
}

func TestAnOlderModelIsSentNoEffortAndIsPriced(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.UseAPIKeys()
	w.LLM(harness.Map{"provider": "openai-api", "model": "gpt-4o", "effort": "high"})
	tokens := &pricing.Tokens{Input: 1000, CacheWriteShort: 1000, Output: 100}
	w.API.Script(standin.OpenAI,
		standin.Step{Text: "Hi.", Tokens: tokens, Model: "gpt-4o-2024-08-06"}, standin.Step{Text: "Hi.", Tokens: tokens, Model: "gpt-4o-2024-05-13"})

	// Cache writes are plain input on these models, and the first snapshot is dearer.
	for i, cost := range []string{"$0.006", "$0.0115"} {
		event := w.Run("Hello.").Exits(0).Result().Event
		got := []any{w.API.Requests()[i].Effort, event.Effort, event.RequestedEffort, event.CostUSD.String(), event.Priced}
		if diff := cmp.Diff([]any{"", "", "high", cost, true}, got); diff != "" {
			t.Error(diff)
		}
	}
}
