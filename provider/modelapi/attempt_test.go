package modelapi

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestAToolLoopCountsEveryCall(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		first := use("get_stock", `{"query":"item=tea"}`)
		first.Text, first.Thinking = "Let me look.", "The stock tool knows."
		f := newFixture(t, on, first, use("get_nothing", "{}"), standin.Reply("Three."))
		shop := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, `{%q: 3}`, r.FormValue("item")) })
		f.request.Agent = provider.Agent{SystemPrompt: "Be brief.", Tools: []provider.HTTPTool{{URL: shop, Endpoints: []provider.Endpoint{{Method: "GET", Path: "/stock"}}}}}
		f.request.History = []provider.Message{{Role: "user", Content: "Hi."}, {Role: "assistant", Content: "Hello!"}, {Role: "user", Content: " "}}
		f.request.Settings.Model, f.request.Settings.Effort = on.model+"[1m]", "high"
		result := f.run("")
		if f.seen.idleInTool {
			t.Error("a running tool counts as idleness")
		}

		requests := f.server.Requests()
		want := provider.Result{Text: "Three.", Model: on.model, Effort: "high", Billing: usage.Metered, Turns: 3, ToolCalls: 2}
		terms := map[side]string{anthropicSide: "speed=standard"}[on]
		for _, request := range requests {
			want.Calls = append(want.Calls, usage.Call{Model: on.model, Tokens: request.Served, Terms: terms})
		}
		if diff := cmp.Diff(want, result); diff != "" {
			t.Error(diff)
		}
		sent := requests[0]
		if diff := cmp.Diff([]string{dummyKey, "high", "Be brief.", "Hi.", "Hello."}, append([]string{sent.Credential, sent.Effort, sent.System}, sent.UserTexts...)); diff != "" {
			t.Error(diff)
		}
		wantResults := []string{`{"status":200,"data":{"tea":3}}`, `{"error":"there is no tool \"get_nothing\"; the tools are: get_stock"}`}
		if diff := cmp.Diff(append(wantResults, "get_stock", "get_nothing failed"), append(f.toolResults(), f.seen.tools...)); diff != "" {
			t.Error(diff)
		}
		if on == anthropicSide {
			mustContain(t, string(requests[1].Body), `"thinking":"The stock tool knows."`, `"signature":`, `"cache_control":{"type":"ephemeral"}`)
		}
	})
}

func TestLimitsStopTheLoopButNotAReply(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		working := use("get_a", "{}")
		working.Text, working.Tokens = "Working.", &pricing.Tokens{Input: 100, Output: 10}
		for reason, limit := range map[provider.Reason]func(*provider.Request){
			provider.MaxTurns: func(r *provider.Request) { r.Settings.MaxTurns = 2 },
			provider.Budget: func(r *provider.Request) {
				r.OverBudget = func(calls []usage.Call) bool { return tokensOf(calls).Output >= 20 }
			},
		} {
			f := newFixture(t, on, working, working, working, standin.Reply("In time."))
			limit(&f.request)
			stopped := f.run(reason)
			want := []any{2, 2, "", false, 1, []string{`the run stopped before its last call of "get_a" was made`}}
			if diff := cmp.Diff(want, []any{stopped.Turns, len(stopped.Calls), stopped.Text, stopped.Inexact, len(f.seen.tools), stopped.Warnings}); diff != "" {
				t.Errorf("%s: turns, calls, text, inexact, tools, warnings (-want +got):\n%s", reason, diff)
			}
			if replied := f.run(""); replied.Text != "In time." {
				t.Errorf("%s: got %+v", reason, replied)
			}
		}
	})
}

func TestAnInterruptionKeepsTheUsageSoFar(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		f := newFixture(t, on, use("get_a", "{}"), standin.Fail(standin.Stall))
		ctx, cancel := context.WithCancelCause(t.Context())
		go func() {
			f.server.Await(ctx, 2)
			cancel(provider.Failf(provider.Stalled, "silent"))
		}()
		result := f.runIn(ctx, provider.Stalled)
		if len(result.Calls) != 1 || !cmp.Equal(result.InexactCauses, causes{usage.StoppedInCall}) || f.seen.busy {
			t.Errorf("got %+v, busy %t; want one call, inexact, and a wait for the model that is idleness", result, f.seen.busy)
		}
	})
}

func TestUsageIsNeverGuessed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		fields string
		want   []usage.Call
	}{
		"absent":               {``, nil},
		"all zero":             {`,"usage":{"prompt_tokens":0,"completion_tokens":0}`, nil},
		"more cached than all": {`,"usage":{"prompt_tokens":5,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":9}}`, nil},
		"words for numbers":    {`,"usage":{"prompt_tokens":"many","completion_tokens":1}`, nil},
		"only a total":         {`,"usage":{"total_tokens":170}`, nil},
		"LiteLLM's cache writes": {
			`,"usage":{"prompt_tokens":1000,"completion_tokens":20,"cache_creation_input_tokens":300,"server_tool_use":{"web_search_requests":2},
			"prompt_tokens_details":{"cached_tokens":600,"cache_creation_token_details":{"ephemeral_1h_input_tokens":50}}}`,
			[]usage.Call{{Model: "gpt-6-sol", WebSearches: 2, Tokens: pricing.Tokens{Input: 100, CacheRead: 600, CacheWriteShort: 250, CacheWriteLong: 50, Output: 20}}},
		},
		"reasoning only in the total": {
			`,"usage":{"prompt_tokens":100,"completion_tokens":20,"total_tokens":170}`,
			[]usage.Call{{Model: "gpt-6-sol", Tokens: pricing.Tokens{Input: 100, Output: 70}}},
		},
		"cached, reasoned and fast": {
			`,"service_tier":"priority","usage":{"prompt_tokens":1000,"completion_tokens":200,
			"prompt_tokens_details":{"cached_tokens":600,"cache_write_tokens":300},"completion_tokens_details":{"reasoning_tokens":50}}`,
			[]usage.Call{{Model: "gpt-6-sol", Terms: "service_tier=priority", Tokens: pricing.Tokens{Input: 100, CacheRead: 600, CacheWriteShort: 300, Output: 200}}},
		},
	} {
		f := newFixture(t, openAISide)
		f.request.Settings.Model = "house-model" // a gateway's name for a model that is paid for
		f.answerWith(func(w http.ResponseWriter, _ string) {
			fmt.Fprintf(w, `{"model":"gpt-6-sol","choices":[{"message":{"content":[{"type":"text","text":"Hi."}]}}]%s}`, test.fields)
		})
		result := f.run("")
		if !cmp.Equal(result.Calls, test.want) || result.Inexact != (test.want == nil) || result.Billing != usage.Metered || result.Text != "Hi." {
			t.Errorf("%s: got %+v", name, result)
		}
	}
}

func TestCheckpointsRecoverTheUsage(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		f := newFixture(t, on, use("get_a", "{}"))
		result := f.run("")
		price := func(r provider.Result) []usage.ModelUsage {
			return usage.Price(builtinPrices(), time.Now(), r.Billing, r.Calls)
		}
		saved := f.seen.checkpoints

		if last := on.api.Recover(saved[len(saved)-1]); !cmp.Equal(price(last), price(result)) || last.Inexact || last.Turns != 2 || last.Model != on.model {
			t.Errorf("recovered %+v of %+v", last, result)
		}
		if inFlight := on.api.Recover(saved[len(saved)-2]); !cmp.Equal(inFlight.InexactCauses, causes{usage.StoppedInCall}) || inFlight.Calls[0].Tokens != result.Calls[0].Tokens {
			t.Errorf("with a request in flight, recovered %+v", inFlight)
		}
		if future := on.api.Recover([]byte(strings.Replace(string(saved[0]), `"version":1`, `"version":2`, 1))); !cmp.Equal(future.InexactCauses, causes{usage.RecordsMissing}) {
			t.Errorf("of another version, recovered %+v", future)
		}
	})
}

func TestACheckpointIsSmallAndPricesAsItsCalls(t *testing.T) {
	t.Parallel()
	call := rapid.Custom(func(t *rapid.T) usage.Call {
		count := rapid.Int64Range(1, 200_000)
		return usage.Call{
			Model: rapid.SampledFrom([]string{"gpt-6.1-sol", "claude-haiku-5-5"}).Draw(t, "model"),
			Fast:  rapid.Bool().Draw(t, "fast"),
			Terms: rapid.SampledFrom([]string{"", "inference_geo=us"}).Draw(t, "terms"),

			WebSearches: rapid.Int64Range(0, 3).Draw(t, "searches"),
			Tokens:      pricing.Tokens{Input: count.Draw(t, "input"), CacheRead: count.Draw(t, "read"), Output: count.Draw(t, "output")},
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		seen, calls, now := &recorder{}, rapid.SliceOf(call).Draw(t, "calls"), time.Now()
		request := provider.Request{Prices: builtinPrices(), Observer: seen}
		saving := attempt{request: request, to: target{atVendor: true}, log: steps.New(request)}
		for _, used := range calls {
			id := saving.log.Open(provider.CallStep, steps.Main, now)
			saving.log.Count(id, used)
			saving.log.Close(id, now, false)
		}
		saving.checkpoint()
		recovered := messages().Recover(seen.checkpoints[0]).Calls
		if diff := cmp.Diff(usage.Price(builtinPrices(), now, usage.Metered, calls), usage.Price(builtinPrices(), now, usage.Metered, recovered)); diff != "" || len(recovered) > 16 {
			t.Fatalf("%d totals\n%s", len(recovered), diff)
		}
	})
}
