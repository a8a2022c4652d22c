package modelapi

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestBillingFollowsWhatTheAnswersShow(t *testing.T) {
	t.Parallel()
	const token = "ANTHROPIC_API_KEY=sk-ant-oat01-a"
	header := func(name, value string) standin.Step { return standin.Step{Header: map[string]string{name: value}} }
	onPlan, litellm := standin.Step{QuotaUsed: 0.2}, header("x-litellm-call-id", "1")
	credits := header("anthropic-ratelimit-unified-overage-in-use", "true")
	credits.QuotaUsed = 0.2
	withCost := standin.Step{Edit: func(response standin.Object) { response["usage"].(standin.Object)["cost"] = 0.01 }}
	named := standin.Step{Edit: func(response standin.Object) { response["provider"] = "Together" }}
	advised := standin.Step{Edit: func(response standin.Object) {
		advice := standin.Object{"type": "advisor_message", "model": "claude-fable-5-1", "input_tokens": 700, "output_tokens": 70}
		response["usage"].(standin.Object)["iterations"] = []any{advice}
	}}
	const key = "ANTHROPIC_API_KEY=sk-ant-api03-a"
	ownMessages := side{messages(), standin.Anthropic, vllmModel}
	for name, test := range map[string]struct {
		on           side
		env          string
		first, last  standin.Step
		stated, want usage.Billing
	}{
		"vLLM":                       {on: vllmSide, want: usage.SelfHosted},
		"vLLM in a service mesh":     {on: vllmSide, first: header("x-envoy-upstream-service-time", "9"), want: usage.SelfHosted},
		"LiteLLM":                    {on: vllmSide, first: litellm, want: usage.UnknownBilling},
		"LiteLLM, as the config has": {on: vllmSide, first: litellm, stated: usage.SelfHosted, want: usage.SelfHosted},
		"an answer with a price":     {on: vllmSide, last: withCost, want: usage.UnknownBilling},
		"a paid model answers once":  {on: vllmSide, first: standin.Step{Model: "gemini-3-pro"}, want: usage.Metered},
		"a token, and the plan":      {on: anthropicSide, env: token, first: onPlan, last: onPlan, want: usage.Subscription},
		"a token, and once no plan":  {on: anthropicSide, env: token, last: onPlan, want: usage.UnknownBilling},
		"a window that is used up":   {on: anthropicSide, env: token, first: standin.Step{Overage: true}, last: onPlan, want: usage.Metered},
		"a key, said to be a plan":   {on: anthropicSide, env: key, stated: usage.Subscription, want: usage.Metered},
		"a token, said to be a plan": {on: anthropicSide, env: token, stated: usage.Subscription, want: usage.UnknownBilling},
		"vLLM, said to be a plan":    {on: vllmSide, stated: usage.Subscription, want: usage.UnknownBilling},
		"a gateway's stated plan":    {on: anthropicSide, env: key, first: onPlan, last: onPlan, stated: usage.Subscription, want: usage.Subscription},
		"vLLM, on Messages":          {on: ownMessages, want: usage.SelfHosted},
		"a price, on Messages":       {on: ownMessages, last: withCost, want: usage.UnknownBilling},
		"a seller, on Messages":      {on: ownMessages, first: named, want: usage.UnknownBilling},
		"a paid advisor":             {on: ownMessages, first: advised, want: usage.Metered},
		"credits, whatever is said":  {on: anthropicSide, env: token, last: credits, stated: usage.Subscription, want: usage.Metered},
	} {
		test.first.Tool, test.last.Text = use("get_a", "{}").Tool, "Done."
		f := newFixture(t, test.on, test.first, test.last)
		f.request.Settings.Billing, f.request.Environ = test.stated, []string{test.env}
		live := f.run("").Billing
		recovered := test.on.api.Recover(f.seen.checkpoints[len(f.seen.checkpoints)-1]).Billing
		if diff := cmp.Diff([]usage.Billing{test.want, test.want}, []usage.Billing{live, recovered}); diff != "" {
			t.Errorf("%s, live and recovered (-want +got):\n%s", name, diff)
		}
	}
}

func TestWhatAModelsIDShows(t *testing.T) {
	t.Parallel()
	for id, sold := range map[string]bool{
		"us.amazon.nova-pro-v1:0": true, "amazon.nova-lite-v1:0": true, "bedrock/us.meta.llama3-3-70b-instruct-v1:0": true,
		"openrouter/qwen/qwen3-coder": true, "grok-code-fast-1": true, "openai.gpt-oss-120b-1:0": true, "groq/llama-3.3-70b": true,
		vllmModel: false, "openai/gpt-oss-120b": false, "xai-org/grok-2": false, "Groq/Llama-3-Groq-8B-Tool-Use": false,
		"llama3.1:8b": false, "models/mistral.gguf": false, "hosted_vllm/qwen3-coder": false, "": false,
	} {
		if got := isSold(id, builtinPrices()); got != sold {
			t.Errorf("%q is sold: %t", id, got)
		}
	}
}

func TestWhatAnAddressShows(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		api                    *api
		address, route, region string
		billing                usage.Billing
	}{
		{messages(), "", "", "", usage.Subscription},
		{messages(), "https://me:secret@gateway.example/v1?key=secret", "gateway.example:443", "", usage.UnknownBilling},
		{messages(), "http://[::1]:8000", "[::1]:8000", "", usage.UnknownBilling},
		{chatCompletions(), "https://eu.api.openai.com/v1", "", "eu", usage.Metered},
		{chatCompletions(), "https://eu.gateway.example/v1", "eu.gateway.example:443", "", usage.UnknownBilling},
	} {
		request := paperRequest(provider.Settings{Model: "any", BaseURL: test.address}, "ANTHROPIC_API_KEY=sk-ant-oat01-a", "OPENAI_API_KEY="+dummyKey)
		to, err := test.api.resolve(request)
		if err != nil {
			t.Fatal(err)
		}
		ready := test.api.Screen(request)
		if diff := cmp.Diff([]any{test.route, test.region, test.billing}, []any{ready.Route, to.region(), ready.Billing}); diff != "" {
			t.Errorf("%q (-want +got):\n%s", test.address, diff)
		}
	}
}

func TestATokenThatAnthropicServesOutsideAnyPlanIsMetered(t *testing.T) {
	t.Parallel()
	request := paperRequest(provider.Settings{Model: "claude-opus-5-5"}, "ANTHROPIC_AUTH_TOKEN=sk-ant-oat01-of-a-console-login")
	to, err := messages().resolve(request)
	if err != nil {
		t.Fatal(err)
	}
	got := []usage.Billing{to.billing(request, payerEvidence{offPlan: true}), to.billing(request, payerEvidence{onPlan: true})}
	if diff := cmp.Diff([]usage.Billing{usage.Metered, usage.Subscription}, got); diff != "" {
		t.Error(diff)
	}
}

func TestOpenAIsOlderModelsArePriced(t *testing.T) {
	t.Parallel()
	for _, model := range []string{"gpt-4.1", "gpt-4.1-mini", "gpt-4o", "gpt-4o-mini", "o3"} {
		f := newFixture(t, side{chatCompletions(), standin.OpenAI, model})
		call := f.run("").Calls[0]
		if cost, _ := builtinPrices().Cost(call.Model, call.Tokens, pricing.Tier{}, time.Now()); cost <= 0 {
			t.Errorf("%+v costs %s", call, cost)
		}
	}
}
