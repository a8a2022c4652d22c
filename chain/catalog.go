package chain

import (
	"slices"
	"strings"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
)

// Catalog is what a plan can be made of.
type Catalog struct {
	// Providers are in order of preference: when there is no config file, the
	// first one of the model's vendor serves it.
	Providers []provider.Provider
	Default   string // the provider of a config file that names none
	Prices    *pricing.Table
}

// Find returns the provider with that name or alias, in any letter case.
func (c Catalog) Find(name string) (provider.Provider, bool) {
	isName := func(known string) bool { return strings.EqualFold(known, name) }
	for _, p := range c.Providers {
		if traits := p.Traits(); isName(traits.Name) || slices.ContainsFunc(traits.Aliases, isName) {
			return p, true
		}
	}
	return nil, false
}

// Vendor says whose a model is: by the price table, else by the prefixes that
// the providers declare. It is "" if neither knows.
func (c Catalog) Vendor(model string) string {
	if vendor := c.Prices.Vendor(model); vendor != "" {
		return vendor
	}
	id := pricing.Normalize(model)
	for _, p := range c.Providers {
		traits := p.Traits()
		if slices.ContainsFunc(traits.ModelPrefixes, func(prefix string) bool { return strings.HasPrefix(id, prefix) }) {
			return traits.Vendor
		}
	}
	return ""
}

// forModel returns the name of the preferred provider for a model, or "".
func (c Catalog) forModel(model string) string {
	vendor := c.Vendor(model)
	for _, p := range c.Providers {
		if traits := p.Traits(); vendor != "" && traits.Vendor == vendor {
			return traits.Name
		}
	}
	return ""
}

func (c Catalog) names() string {
	names := make([]string, len(c.Providers))
	for i, p := range c.Providers {
		names[i] = p.Traits().Name
	}
	return strings.Join(names, ", ")
}
