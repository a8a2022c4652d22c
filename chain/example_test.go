package chain_test

import (
	"fmt"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

func ExampleNewPlan() {
	config := &chain.Config{
		Layer: chain.Layer{Settings: provider.Settings{Provider: "print", Model: "claude-sonnet-4-6"}},
		Providers: []chain.NamedLayer{{
			Name:  "exec",
			Layer: chain.Layer{Settings: provider.Settings{Model: "gpt-6.1-sol"}},
		}},
	}
	plan, err := chain.NewPlan(config, chain.Choices{Flags: chain.Overrides{Effort: "xhigh"}}, catalog())
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, hop := range plan.Hops {
		fmt.Println(hop.Name, hop.Settings.Model, hop.Settings.Effort)
	}
	// Output:
	// print claude-sonnet-4-6 high
	// exec gpt-6.1-sol xhigh
}
