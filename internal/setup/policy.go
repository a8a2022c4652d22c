package setup

import (
	"maps"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/provider"
)

// shortestCopiedKey keeps a dummy key, such as "EMPTY", from being found in other variables.
const shortestCopiedKey = 16

// Policy says which credentials a hop's children do not get: the subscription
// tokens of other vendors, and the keys that only other hops spend. It goes by
// what the providers declare in their Traits.
type Policy struct {
	providers []provider.Traits
	requestOf func(chain.Hop) provider.Request
	declared  []string // the providers' credential variables
	spent     []string // the variables that some hop spends
	// own has each hop's part of those, by name. Of two hops with one name, it has the first's.
	own map[string][]string
}

// NewPolicy makes the policy for a config with those hops.
func NewPolicy(catalog chain.Catalog, hops []chain.Hop, requestOf func(chain.Hop) provider.Request) *Policy {
	p := &Policy{requestOf: requestOf, own: map[string][]string{}}
	for _, each := range catalog.Providers {
		traits := each.Traits()
		p.providers, p.declared = append(p.providers, traits), append(p.declared, traits.CredentialVariables...)
	}
	for _, hop := range hops {
		spent := spentBy(hop, requestOf(hop))
		p.spent = append(p.spent, spent...)
		if _, known := p.own[hop.Name]; !known {
			p.own[hop.Name] = spent
		}
	}
	return p
}

// HopsOf returns a plan's hops, and then those of the config's other chains. A
// chain that cannot be planned spends nothing.
func HopsOf(config *chain.Config, plan *chain.Plan, catalog chain.Catalog) []chain.Hop {
	hops := slices.Clone(plan.Hops)
	for _, profile := range append(slices.Collect(maps.Keys(config.Profiles)), "") {
		if profile == plan.Profile {
			continue
		}
		choices := chain.Choices{Flags: chain.Overrides{Profile: profile}, On: time.Now(), ModelOptional: true}
		if other, err := chain.NewPlan(config, choices, catalog); err == nil {
			hops = append(hops, other.Hops...)
		}
	}
	return hops
}

// spentBy lists the launcher's variables from which a hop may take its credential.
func spentBy(hop chain.Hop, request provider.Request) (spent []string) {
	traits, settings := hop.Provider.Traits(), hop.Settings
	names := traits.CredentialVariables
	switch {
	case traits.Spends != nil:
		names = traits.Spends(request)
	case traits.Reads("apiKeyEnv") && settings.APIKeyEnv != "":
		names = []string{settings.APIKeyEnv}
	}
	stated := statedVariables(hop)
	for _, name := range names {
		if value, isStated := stated[name]; isStated {
			spent = append(spent, keysIn(value)...)
		} else if name != "" {
			spent = append(spent, name)
		}
	}
	return spent
}

// statedVariables returns, unexpanded, what a hop's config sets. One that it removes is empty.
func statedVariables(hop chain.Hop) map[string]string {
	stated := map[string]string{}
	for name, value := range hop.Settings.Env {
		stated[name] = ""
		if value != nil {
			stated[name] = *value
		}
	}
	if cliEnv, ok := hop.Settings.CLISettings["env"].(map[string]any); ok && hop.Provider.Traits().Reads("settings") {
		for name, value := range cliEnv {
			stated[name], _ = value.(string)
		}
	}
	return stated
}

// keysIn lists the variables that a credential's value takes a key from. A list
// of headers may name others too, such as ${USER}.
func keysIn(value string) (names []string) {
	expand(value, func(name string) string {
		reference := "${" + name + "}"
		if strings.TrimSpace(value) == reference || strings.Contains(value, "Bearer "+reference) || redact.IsSecretName(name) {
			names = append(names, name)
		}
		return ""
	})
	return names
}

func (p *Policy) ownOf(hop chain.Hop) []string {
	if own, known := p.own[hop.Name]; known {
		return own
	}
	return spentBy(hop, p.requestOf(hop))
}

// isOthers says whether a variable has a key of some hop, or a token of another vendor.
func (p *Policy) isOthers(vendor, name, value string) bool {
	return slices.Contains(p.spent, name) || slices.ContainsFunc(p.providers, func(traits provider.Traits) bool {
		return traits.Vendor != vendor && traits.IsSubscription != nil && traits.IsSubscription(name, value)
	})
}

// Withheld lists the variables that a hop would not get, whatever their values.
func (p *Policy) Withheld(hop chain.Hop) []string {
	own, stated, vendor := p.ownOf(hop), statedVariables(hop), hop.Provider.Traits().Vendor
	names := slices.DeleteFunc(slices.Concat(p.spent, p.declared), func(name string) bool {
		return slices.Contains(own, name) || stated[name] != "" || !p.isOthers(vendor, name, "")
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// split parts an environment into what a hop gets, and what is withheld from it.
func (p *Policy) split(hop chain.Hop, environ []string) (given []string, withheld map[string]string) {
	own, vendor := p.ownOf(hop), hop.Provider.Traits().Vendor
	withheld = map[string]string{}
	var keys []string
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); !slices.Contains(own, name) && p.isOthers(vendor, name, value) {
			withheld[name] = value
			keys = append(keys, strings.TrimSpace(value))
		}
	}
	// A key under a second name is still that key. A provider judges its own variables.
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		isCopy := len(value) >= shortestCopiedKey && slices.Contains(keys, strings.TrimSpace(value))
		if isCopy && !slices.Contains(own, name) && !slices.Contains(p.declared, name) {
			withheld[name] = value
		}
	}
	return without(environ, slices.Collect(maps.Keys(withheld))...), withheld
}

// Credentials returns, by name, the variables with which any vendor or any hop of the config could be paid.
func (c *Chain) Credentials() map[string]string {
	credentials := asMap(c.Base.Environ)
	maps.DeleteFunc(credentials, func(name, _ string) bool {
		isVendors := slices.ContainsFunc(c.policy.providers, func(traits provider.Traits) bool { return traits.Guarded != nil && traits.Guarded(name) })
		return !slices.Contains(c.policy.declared, name) && !slices.Contains(c.policy.spent, name) && (!isVendors || !redact.IsSecretName(name))
	})
	return credentials
}

// namingWithheld adds to an invocation the variables that the hop's config does not hand back.
func namingWithheld(invocation provider.Invocation, request provider.Request) provider.Invocation {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(request.Withheld)), func(name string) bool {
		_, isSet := invocation.Env[name]
		return isSet || request.Settings.Env[name] != nil
	})
	if len(names) == 0 {
		return invocation
	}
	invocation.UnsetEnv = slices.Compact(slices.Sorted(slices.Values(slices.Concat(invocation.UnsetEnv, names))))
	if len(invocation.Argv) == 0 { // there is no command line to show them in
		details := map[string]string{"withheld": strings.Join(names, ", ")}
		maps.Copy(details, invocation.Details)
		invocation.Details = details
	}
	return invocation
}
