package chain_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

func layer(settings provider.Settings) chain.Layer { return chain.Layer{Settings: settings} }

func TestAConfigBuiltInGoMeansWhatItSays(t *testing.T) {
	config := &chain.Config{
		Layer:        layer(provider.Settings{Model: opus, PermissionMode: "plan", MaxRetries: 3, Command: "wrapper"}),
		Providers:    []chain.NamedLayer{{Name: "exec", Layer: layer(provider.Settings{Model: sol})}},
		MaxBudgetUSD: pricing.Dollar / 50,
	}
	plan, err := chain.NewPlan(config, chain.Choices{}, catalog())
	if err != nil {
		t.Fatal(err)
	}
	var got []provider.Settings
	for _, step := range plan.Preview(chain.Job{}) {
		s := step.Hop.Settings
		got = append(got, provider.Settings{Provider: s.Provider, PermissionMode: s.PermissionMode, MaxRetries: s.MaxRetries, Command: s.Command})
	}
	want := []provider.Settings{
		{Provider: "print", PermissionMode: "plan", MaxRetries: 3, Command: "wrapper"},
		{Provider: "exec", PermissionMode: "plan", MaxRetries: 3},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the hops (-want +got):\n%s", diff)
	}
	host := &testHost{plays: script{"print": {afterTool(fails(provider.Network), "x")}}}
	if reason := plan.Walk(t.Context(), chain.Job{Prompt: "task"}, host).Event.Reason; reason != "budget" {
		t.Errorf("the run ended for %q, want its budget", reason)
	}
}

func TestAMisspelledRuleIsRefused(t *testing.T) {
	config := &chain.Config{Layer: layer(provider.Settings{Model: opus}), OnPartialWork: "halt"}
	if _, err := chain.NewPlan(config, chain.Choices{}, catalog()); err == nil {
		t.Error("onPartialWork halt was taken for continue")
	}
}

func TestAProvidersOwnKeyReachesOnlyItsHops(t *testing.T) {
	toy := api{traits: provider.Traits{
		Name: "toy", Vendor: "acme", ModelPrefixes: []string{"toy-"}, Keys: []string{"region", "size"},
		Defaults: provider.Settings{Custom: map[string]any{"size": "small"}},
	}}
	withToy := catalog()
	withToy.Providers = append([]provider.Provider{toy}, withToy.Providers...)
	config := &chain.Config{
		Layer: layer(provider.Settings{Model: "toy-1", Custom: map[string]any{"region": "north"}}),
		Providers: []chain.NamedLayer{
			{Name: "far", Layer: layer(provider.Settings{Provider: "toy", Custom: map[string]any{"region": "south"}})},
			{Name: "exec", Layer: layer(provider.Settings{Model: sol})},
		},
	}
	plan, err := chain.NewPlan(config, chain.Choices{}, withToy)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]map[string]any{}
	for _, hop := range plan.Hops {
		got[hop.Name] = hop.Settings.Custom
	}
	want := map[string]map[string]any{"toy": {"region": "north", "size": "small"}, "far": {"region": "south", "size": "small"}, "exec": nil}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("own keys by hop (-want +got):\n%s", diff)
	}
}

func TestWhatIsLeftNilIsAnErrorOrEmpty(t *testing.T) {
	if _, err := chain.NewPlan(nil, chain.Choices{}, chain.Catalog{}); err == nil {
		t.Error("nothing at all made a plan")
	}
	config := &chain.Config{Layer: layer(provider.Settings{Model: opus}), Profiles: map[string]*chain.Config{"empty": nil}}
	plan, err := chain.NewPlan(config, chain.Choices{Flags: chain.Overrides{Profile: "empty"}}, chain.Catalog{Providers: catalog().Providers})
	if err != nil {
		t.Fatal(err)
	}
	job := chain.Job{Prompt: "task", NoFallback: true}
	if event := plan.Walk(t.Context(), job, &testHost{plays: script{"print": {{output: 1000}}}}).Event; event.CostUSD != pricing.Dollar/50 {
		t.Errorf("with no price table the run cost %s, want the built-in price", event.CostUSD)
	}
	for name, outcome := range map[string]chain.Outcome{
		"no host":     plan.Walk(t.Context(), job, nil),
		"no hops":     new(chain.Plan).Walk(t.Context(), job, &testHost{}),
		"no provider": (&chain.Plan{Hops: make([]chain.Hop, 1)}).Walk(t.Context(), job, &testHost{}),
	} {
		if outcome.Event.Outcome != usage.Failed {
			t.Errorf("%s: the walk is %s", name, outcome.Event.Outcome)
		}
	}
}
