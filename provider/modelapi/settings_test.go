package modelapi

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Describe and Check connect to nothing, so they can be shown any address.
func paperRequest(settings provider.Settings, environ ...string) provider.Request {
	return provider.Request{Settings: settings, Environ: environ, Prices: builtinPrices()}
}

func TestAddresses(t *testing.T) {
	t.Parallel()
	environ := []string{"OPENAI_BASE_URL=http://env.test/v1", "HOST=named.test"}
	for _, test := range []struct {
		on            side
		baseURL, want string
	}{
		{anthropicSide, "", "https://api.anthropic.com/v1/messages"},
		{anthropicSide, "http://a.test/claude/v1/", "http://a.test/claude/v1/messages"},
		{openAISide, "", "http://env.test/v1/chat/completions"},
		{openAISide, " http://a.test:8000 ", "http://a.test:8000/v1/chat/completions"},
		{openAISide, "https://${HOST}/openai/chat/completions", "https://named.test/openai/chat/completions"},
		{openAISide, "https://me:secret@a.test/v1?key=secret", "https://a.test/v1/chat/completions"},
	} {
		shown, err := test.on.api.Describe(paperRequest(provider.Settings{BaseURL: test.baseURL}, environ...))
		if err != nil || shown.Details["url"] != test.want {
			t.Errorf("%q: got %q, %v; want %q", test.baseURL, shown.Details["url"], err, test.want)
		}
	}
}

func TestBadSettingsNameTheirKey(t *testing.T) {
	t.Parallel()
	for key, settings := range map[string]provider.Settings{"baseUrl": {BaseURL: "vllm:8000/v1"}, "apiKeyEnv": {APIKeyEnv: dummyKey}} {
		_, err := OpenAI().Describe(paperRequest(settings))
		if problem, ok := errors.AsType[*provider.SettingError](err); !ok || problem.Key != key || strings.Contains(err.Error(), dummyKey) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestBillingAndCredential(t *testing.T) {
	t.Parallel()
	const key = "OPENAI_API_KEY=" + dummyKey
	for name, test := range map[string]struct {
		settings provider.Settings
		env      string
		billing  usage.Billing
		missing  bool
	}{
		"the vendor":                    {provider.Settings{Model: "gpt-5.5"}, key, usage.Metered, false},
		"the vendor, with a blank key":  {provider.Settings{Model: "gpt-5.5"}, "OPENAI_API_KEY= ", usage.Metered, true},
		"the vendor's unknown model":    {provider.Settings{Model: "brand-new"}, key, usage.Metered, false},
		"a keyless server":              {provider.Settings{Model: vllmModel, BaseURL: "http://vllm.ai-team:8000"}, "", usage.SelfHosted, false},
		"a server in the cluster":       {provider.Settings{Model: vllmModel, BaseURL: "http://vllm.ai.svc:8000"}, key, usage.SelfHosted, false},
		"a server on the network":       {provider.Settings{Model: vllmModel, BaseURL: "http://10.1.2.3"}, key, usage.SelfHosted, false},
		"perhaps a reseller":            {provider.Settings{Model: vllmModel, BaseURL: "https://models.example"}, key, usage.UnknownBilling, false},
		"a gateway to the vendor":       {provider.Settings{Model: "gpt-5.5", BaseURL: "http://gateway"}, "", usage.Metered, false},
		"a gateway to an unlisted GPT":  {provider.Settings{Model: "gpt-9", BaseURL: "http://gateway"}, "", usage.Metered, false},
		"a GPT with open weights":       {provider.Settings{Model: "openai/gpt-oss-120b", BaseURL: "http://vllm"}, "", usage.SelfHosted, false},
		"as the config says":            {provider.Settings{Model: "gpt-5.5", BaseURL: "https://models.example", Billing: usage.SelfHosted}, key, usage.SelfHosted, false},
		"a named variable that is gone": {provider.Settings{Model: vllmModel, BaseURL: "http://vllm", APIKeyEnv: "VLLM_KEY"}, key, usage.SelfHosted, true},
	} {
		ready := OpenAI().Check(t.Context(), paperRequest(test.settings, test.env))
		if ready.Billing != test.billing || (ready.Obstacle != nil) != test.missing || (test.missing && ready.Obstacle.Reason != provider.NoCredential) {
			t.Errorf("%s: got %s and %v", name, ready.Billing, ready.Obstacle)
		}
	}
}

func TestAnthropicsCredentials(t *testing.T) {
	t.Parallel()
	for env, want := range map[string][]string{
		"ANTHROPIC_API_KEY=sk-ant-api03-a\n": {"sk-ant-api03-a", "", "metered"},
		"ANTHROPIC_API_KEY=sk-ant-oat01-a":   {"", "Bearer sk-ant-oat01-a", "unknown"},
		"ANTHROPIC_AUTH_TOKEN=gateway":       {"", "Bearer gateway", "metered"},
	} {
		f := newFixture(t, anthropicSide)
		f.request.Environ = []string{env}
		billing := f.run("").Billing
		header := f.server.Requests()[0].Header
		if got := []string{header.Get("X-Api-Key"), header.Get("Authorization"), string(billing)}; !cmp.Equal(got, want) {
			t.Errorf("%q: got %q", env, got)
		}
	}
}

func TestAFieldThatTheModelRejectsIsNotSent(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		on                    side
		model, effort, length string
		temperature           bool
	}{
		{anthropicSide, "claude-haiku-4-5-20251001", "", "max_tokens", true},
		{anthropicSide, "claude-sonnet-4-6", "", "max_tokens", true},
		{anthropicSide, "claude-sonnet-4-6", "high", "max_tokens", false},
		{anthropicSide, "claude-opus-4-7", "", "max_tokens", false},
		{openAISide, "gpt-5.5", "", "max_completion_tokens", false},
		{openAISide, "gpt-5.5", "none", "max_completion_tokens", true},
		{openAISide, "gpt-5.4-mini", "", "max_completion_tokens", true},
		{openAISide, "gpt-5.4-mini", "low", "max_completion_tokens", false},
		{openAISide, "gpt-4.1", "", "max_completion_tokens", true},
		{openAISide, "o3", "", "max_completion_tokens", false},
		{vllmSide, vllmModel, "", "max_tokens", true},
	} {
		f := newFixture(t, test.on)
		settings := &f.request.Settings
		settings.Model, settings.Effort, settings.Temperature, settings.MaxTokens = test.model, test.effort, new(0.0), 500
		result := f.run("")
		shown, _ := test.on.api.Describe(f.request)

		body := f.body(0)
		got := []bool{body["temperature"] == 0.0, shown.Details["temperature"] == "0", len(result.Warnings) == 0}
		if want := test.temperature; !cmp.Equal(got, []bool{want, want, want}) || body[test.length] != 500.0 {
			t.Errorf("%s at %q: sent %v, showed %v, warned %q", test.model, test.effort, body, shown.Details, result.Warnings)
		}
	}
}

func TestAFieldThatTheServerRejectsGivesWay(t *testing.T) {
	t.Parallel()
	const needsNone = "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions."
	for _, test := range []struct {
		on                       side
		field, complaint, effort string
	}{
		{anthropicSide, `"temperature"`, "`temperature` is deprecated for this model.", "high"},
		{anthropicSide, `"output_config"`, "This model does not support the effort parameter.", ""},
		{anthropicSide, `"cache_control"`, "cache_control: Extra inputs are not permitted", "high"},
		{anthropicSide, `"stream"`, "Streaming is not supported.", "high"},
		{openAISide, `"stream"`, "Your organization must be verified to stream this model.", "high"},
		{openAISide, `"stream_options"`, "Unrecognized request argument supplied: stream_options", "high"},
		{openAISide, `"reasoning_effort"`, "Unrecognized request argument supplied: reasoning_effort", ""},
		{openAISide, `"max_tokens"`, "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", "high"},
		{openAISide, `"reasoning_effort":"high"`, needsNone, "none"},
	} {
		f := newFixture(t, test.on)
		f.request.Settings = provider.Settings{Model: "unlisted", Effort: "high", Temperature: new(0.3), MaxTokens: 500}
		f.request.Agent.Tools = []provider.HTTPTool{{URL: neverCalled(t), Endpoints: []provider.Endpoint{{Path: "/a"}}}}
		reject := func(field string) {
			f.answerWith(func(w http.ResponseWriter, body string) {
				if strings.Contains(body, field) {
					http.Error(w, fmt.Sprintf(`{"error":{"message":%q}}`, test.complaint), http.StatusBadRequest)
					return
				}
				fmt.Fprint(w, `{"content":[{"type":"text","text":"Hi."}],"stop_reason":"end_turn","choices":[{"finish_reason":"stop","message":{"content":"Hi."}}],
					"usage":{"input_tokens":1,"output_tokens":1,"prompt_tokens":1,"completion_tokens":1}}`)
			})
		}
		reject(test.field)
		if result := f.run(""); result.Effort != test.effort || len(result.Warnings) != 1 || result.Turns != 1 {
			t.Errorf("%s: got %+v", test.complaint, result)
		}
		reject("")
		if result := test.on.api.Run(t.Context(), f.request); result.Failure == nil {
			t.Errorf("%s: completed although every request was rejected", test.complaint)
		}
	}
}
