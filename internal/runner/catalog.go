package runner

import (
	"rig.internal/launcher/chain"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/claude"
	"rig.internal/launcher/provider/codex"
	"rig.internal/launcher/provider/modelapi"
)

// Catalog returns every provider, and the price table with pricingFile, if
// any, laid over it.
func Catalog(pricingFile string) (chain.Catalog, error) {
	prices, err := pricing.Load(pricingFile)
	if err != nil {
		return chain.Catalog{}, err
	}
	return chain.Catalog{
		Providers: []provider.Provider{
			claude.Print(),
			claude.Interactive(),
			codex.New(),
			modelapi.OpenAI(),
			modelapi.Anthropic(),
		},
		Default: "anthropic",
		Prices:  prices,
	}, nil
}
