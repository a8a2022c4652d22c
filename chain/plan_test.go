package chain_test

import (
	"strings"
	"testing"

	"rig.internal/launcher/chain"
)

const threeHops = `{"provider":"tui","model":"claude-opus-5-5","fallbackProviders":["print","tui"],
	"providers":[{"name":"exec","model":"gpt-6.1-sol"},{"name":"print"}],
	"profiles":{"cheap":{"model":"gpt-6-luna","effort":"high"},"alone":{"effort":"xhigh","fallbackProviders":[]},"deep":{"effort":"max"}},
	"escalation":[{"fromRound":5,"profile":"cheap"},{"fromRound":3,"profile":"deep"}]}`

func TestPlanOrdersAndOverridesHops(t *testing.T) {
	type o = chain.Overrides
	for name, tc := range map[string]struct {
		config  string
		choices chain.Choices
		want    string
	}{
		"each name once, in order": {threeHops, chain.Choices{}, "tui=claude-opus-5-5 print=claude-opus-5-5 exec=gpt-6.1-sol"},
		"the default provider":     {`{"model":"claude-opus-5-5"}`, chain.Choices{}, "print=claude-opus-5-5"},
		"equal settings are dropped": {
			`{"provider":"http","model":"gpt-6-luna","fallbackProviders":["SDK"],"providers":[{"name":"again","provider":"http","command":"unread"}]}`,
			chain.Choices{}, "http=gpt-6-luna",
		},
		"a named hop": {
			`{"provider":"print","model":"claude-opus-5-5","providers":[{"name":"Small","provider":"print","model":"claude-sonnet-4-6"}]}`,
			chain.Choices{Flags: o{Effort: "XHigh"}}, "print=claude-opus-5-5@xhigh Small=claude-sonnet-4-6@high",
		},
		"another vendor's model is not inherited": {
			`{"provider":"print","model":"claude-opus-5-5","fallbackProviders":["exec"]}`,
			chain.Choices{}, "print=claude-opus-5-5 exec=claude-opus-5-5!model_unavailable",
		},
		"unless the hop is routed": {`{"provider":"print","model":"gpt-6-luna","env":{"GATEWAY":"x"}}`, chain.Choices{}, "print=gpt-6-luna"},
		"a model goes to hops that had the same": {
			threeHops, chain.Choices{Flags: o{Model: sonnet}}, "tui=claude-sonnet-4-6 print=claude-sonnet-4-6 exec=gpt-6.1-sol",
		},
		"also on another provider that serves both": {
			`{"provider":"http","model":"local-a","fallbackProviders":["print"]}`, chain.Choices{Flags: o{Model: "local-b"}}, "http=local-b print=local-b",
		},
		"but not to one that only inherits it": {
			`{"provider":"print","model":"claude-opus-5-5","fallbackProviders":["exec"]}`,
			chain.Choices{Flags: o{Model: "local"}}, "print=local exec=claude-opus-5-5!model_unavailable",
		},
		"a model that is overridden in turn leaves no trace": {
			`{"model":"claude-opus-5-5","providers":[{"name":"small","provider":"print","model":"claude-sonnet-4-6"}]}`,
			chain.Choices{Env: o{Model: sonnet}, Flags: o{Model: opus}}, "print=claude-opus-5-5 small=claude-sonnet-4-6",
		},
		"a session outlives the hop of its model": {
			`{"provider":"print","model":"claude-opus-5-5"}`, chain.Choices{Session: o{Model: luna, Effort: "low"}}, "print=claude-opus-5-5@low",
		},
		"a model moves its vendor to the front": {
			threeHops, chain.Choices{Flags: o{Model: luna}}, "exec=gpt-6-luna tui=claude-opus-5-5 print=claude-opus-5-5",
		},
		"a provider from outside the chain joins it": {
			`{"provider":"print","model":"claude-opus-5-5"}`, chain.Choices{Flags: o{Provider: "exec", Model: sol}}, "exec=gpt-6.1-sol print=claude-opus-5-5",
		},
		"flag beats env beats profile beats session": {
			threeHops, chain.Choices{Flags: o{Effort: "low", Profile: "cheap"}, Env: o{Effort: "medium", Model: sol}, Session: o{Model: sonnet}},
			"exec=gpt-6.1-sol@low tui=claude-sonnet-4-6@low print=claude-sonnet-4-6@low",
		},
		"a weaker model stays with its vendor": {
			threeHops, chain.Choices{Flags: o{Provider: "print", Profile: "cheap"}}, "print=claude-opus-5-5@high exec=gpt-6-luna@high tui=claude-opus-5-5@high",
		},
		"a profile's own fallbacks are its whole chain": {threeHops, chain.Choices{Env: o{Profile: "Alone"}}, "tui=claude-opus-5-5@xhigh"},
		"a session keeps its flags over its profile":    {threeHops, chain.Choices{Session: o{Profile: "alone", Effort: "low"}}, "tui=claude-opus-5-5@low"},
		"what a named profile gives one hop beats the session": {
			`{"model":"claude-opus-5-5","providers":[{"name":"exec","model":"gpt-6.1-sol"}],
				"profiles":{"p":{"providers":[{"name":"print","model":"claude-sonnet-4-6","effort":"high"}]}}}`,
			chain.Choices{Flags: o{Profile: "p"}, Session: o{Model: opus, Effort: "low"}}, "print=claude-sonnet-4-6@high exec=gpt-6.1-sol@low",
		},
		"a round before any escalation names no profile": {
			threeHops, chain.Choices{Round: 1, Session: o{Profile: "alone", Effort: "low"}}, "tui=claude-opus-5-5@low",
		},
		"a session outlives its hop and profile": {
			`{"provider":"print","model":"claude-opus-5-5"}`, chain.Choices{Session: o{Provider: "gone", Profile: "gone"}}, "print=claude-opus-5-5",
		},
		"before any escalation":             {threeHops, chain.Choices{Round: 2}, "tui=claude-opus-5-5 print=claude-opus-5-5 exec=gpt-6.1-sol"},
		"the round's profile":               {threeHops, chain.Choices{Round: 4}, "tui=claude-opus-5-5@max print=claude-opus-5-5@max exec=gpt-6.1-sol@max"},
		"past the last step":                {threeHops, chain.Choices{Round: 9}, "exec=gpt-6-luna@high tui=claude-opus-5-5@high print=claude-opus-5-5@high"},
		"a model with no effort":            {`{"model":"claude-haiku-4-5","effort":"high"}`, chain.Choices{}, "print=claude-haiku-4-5"},
		"a model not in the table":          {`{"model":"claude-opus-9","effort":"max"}`, chain.Choices{}, "print=claude-opus-9@max"},
		"an effort that the provider lacks": {`{"provider":"http","model":"gpt-6.1-sol","effort":"ultra"}`, chain.Choices{}, "http=gpt-6.1-sol@xhigh"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := sketch(mustPlan(tc.config, tc.choices).Hops); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestPlanErrorsNameThePlaceAndTheFix(t *testing.T) {
	for _, tc := range []struct {
		config string
		flags  chain.Overrides
		want   string
	}{
		{`{"provider":"print"}`, chain.Overrides{}, "agent.json: llm.model: no model is set"},
		{`{"provider":"prnt","model":"m"}`, chain.Overrides{}, `agent.json:7: llm.provider: "prnt" is no provider; use one of print, tui`},
		{`{"model":"m","fallbackProviders":["x"]}`, chain.Overrides{}, `agent.json:7: llm.fallbackProviders: "x" is no provider`},
		{`{"model":"m","effort":"hihg"}`, chain.Overrides{}, `agent.json:7: llm.effort: "hihg" is no effort; use one of`},
		{`{"model":"m"}`, chain.Overrides{Effort: "hihg"}, `--effort: "hihg" is no effort`},
		{`{"model":"--help"}`, chain.Overrides{}, `agent.json:7: llm.model: "--help" is no model id`},
		{`{"model":"gpt-6-luna"}`, chain.Overrides{}, "agent.json:7: llm.model: gpt-6-luna is a model of openai, which hop print cannot serve; use provider exec"},
		{threeHops, chain.Overrides{Provider: "exec", Model: opus}, "--model: claude-opus-5-5 is a model of"},
		{threeHops, chain.Overrides{Profile: "x"}, `--profile: there is no profile "x"; use one of alone, cheap, deep`},
		{`{"model":"m","escalation":[{"fromRound":2,"profile":"x"}]}`, chain.Overrides{}, `agent.json: llm.escalation: there is no profile "x"`},
	} {
		_, err := chain.NewPlan(configOf(tc.config), chain.Choices{Flags: tc.flags}, catalog())
		if err == nil || !strings.HasPrefix(err.Error(), tc.want) {
			t.Errorf("%s: got %v, want %s…", tc.config, err, tc.want)
		}
	}
}

func TestWithNoFileTheVendorPicksTheProvider(t *testing.T) {
	plan, err := chain.NewPlan(&chain.Config{}, chain.Choices{Env: chain.Overrides{Model: sol}}, catalog())
	if err != nil || sketch(plan.Hops) != "exec=gpt-6.1-sol" {
		t.Fatalf("got %+v, %v", plan, err)
	}
	_, err = chain.NewPlan(&chain.Config{}, chain.Choices{Flags: chain.Overrides{Model: "mystery"}}, catalog())
	if err == nil || !strings.Contains(err.Error(), "llm.provider: cannot tell whose model \"mystery\" is; name its provider, one of print, tui, exec, http") {
		t.Errorf("an unknown vendor gave %v", err)
	}
}

func TestWhatBelongsToOneCLIStaysWithIt(t *testing.T) {
	hops := mustPlan(`{"provider":"print","model":"claude-opus-5-5","command":"/opt/one","maxTurns":9,
		"providers":[{"name":"tui"},{"name":"exec","model":"gpt-6-luna"}]}`, chain.Choices{ExtraArgs: []string{"-x"}}).Hops
	if same := hops[1].Settings; same.Command != "/opt/one" || len(same.ExtraArgs) != 1 {
		t.Errorf("the same CLI got %+v", same)
	}
	if other := hops[2].Settings; other.Command != "" || len(other.ExtraArgs) != 0 || other.MaxTurns != 9 {
		t.Errorf("another CLI got %+v", other)
	}
	paid := mustPlan(`{"provider":"http","model":"local","baseUrl":"http://127.0.0.1:1","billing":"self-hosted",
		"providers":[{"name":"print","model":"claude-opus-5-5"}]}`, chain.Choices{}).Hops[1].Settings
	if paid.Billing != "" || paid.BaseURL != "" {
		t.Errorf("a paid fallback of a self-hosted hop got %+v", paid)
	}
}

func TestSourcesAndTheShadowedModelWarning(t *testing.T) {
	plan := mustPlan(`{"model":"claude-opus-5-5","maxTurns":3,"providers":[{"name":"print","model":"claude-sonnet-4-6"}]}`,
		chain.Choices{Env: chain.Overrides{Effort: "low"}})
	for key, want := range map[string]string{"model": "hop", "maxTurns": "llm", "effort": "env", "timeoutMs": "default"} {
		if got := plan.Hops[0].Sources[key].Kind; got != want {
			t.Errorf("%s is from %q, want %q", key, got, want)
		}
	}
	if len(plan.Warnings) != 1 || !strings.Contains(plan.Warnings[0], "llm.providers.print.model") {
		t.Errorf("warnings: %q", plan.Warnings)
	}
	if moved := mustPlan(threeHops, chain.Choices{Flags: chain.Overrides{Provider: "exec"}}); len(moved.Warnings) > 0 {
		t.Errorf("a fallback with its own model, moved to the front, gave %q", moved.Warnings)
	}
}

func TestArgumentsForAHopWithNoCLIAreAWarning(t *testing.T) {
	plan := mustPlan(`{"provider":"http","model":"local"}`, chain.Choices{ExtraArgs: []string{"-x"}})
	if len(plan.Warnings) != 1 || !strings.Contains(plan.Warnings[0], "--cli-arg is ignored") {
		t.Errorf("warnings: %q", plan.Warnings)
	}
}

func TestAnAddressThatNoHopReadsIsAWarning(t *testing.T) {
	for config, want := range map[string]bool{
		`{"provider":"print","model":"claude-opus-5-5","baseUrl":"http://gateway.example"}`: true,
		`{"provider":"http","model":"local","baseUrl":"http://gateway.example"}`:            false,
	} {
		warnings := mustPlan(config, chain.Choices{}).Warnings
		if strings.Contains(strings.Join(warnings, " "), "ignores baseUrl") != want {
			t.Errorf("%s: warnings are %q", config, warnings)
		}
	}
}

func TestHashFollowsSettingsButNotSecrets(t *testing.T) {
	hash := func(effort, token string) string {
		return mustPlan(`{"model":"claude-opus-5-5","effort":"`+effort+`","env":{"GH_TOKEN":"`+token+`"}}`, chain.Choices{}).Hash()
	}
	if hash("low", "one") != hash("low", "two") || hash("low", "one") == hash("high", "one") {
		t.Errorf("hashes: %s %s %s", hash("low", "one"), hash("low", "two"), hash("high", "one"))
	}
}
