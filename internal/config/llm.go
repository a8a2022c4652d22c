package config

import (
	"maps"
	"slices"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

func readLLM(llm value) *chain.Config {
	config := readConfig(llm, slices.Concat(hopKeys, chainKeys, rootKeys))
	profiles := slices.Collect(maps.Keys(config.Profiles))
	for i, step := range config.Escalation {
		config.Escalation[i].Profile, _ = spelling(step.Profile, profiles)
	}
	known := llm.reader.providerNames()
	known = spellHops(config, known)
	for _, profile := range config.Profiles {
		spellHops(profile, slices.Clip(known))
	}
	return config
}

// spellHops gives each hop's name the one spelling that it has in known, or
// else under "providers", so that the plan can compare names exactly.
func spellHops(config *chain.Config, known []string) []string {
	for i, hop := range config.Providers {
		config.Providers[i].Name, _ = spelling(hop.Name, known)
		known = append(known, config.Providers[i].Name)
	}
	for i, name := range config.FallbackProviders {
		config.FallbackProviders[i], _ = spelling(name, known)
	}
	config.Settings.Provider, _ = spelling(config.Settings.Provider, known)
	return known
}

func (r *reader) providerNames() []string {
	var names []string
	for _, p := range r.catalog.Providers {
		traits := p.Traits()
		names = append(append(names, traits.Name), traits.Aliases...)
	}
	return names
}

// readConfig reads "llm" or a profile.
func readConfig(block value, known []string) *chain.Config {
	config := &chain.Config{File: block.reader.file}
	config.Lines = block.eachKey(known, func(key string, v value) {
		switch key {
		case "fallbackProviders":
			for _, word := range v.words() {
				config.FallbackProviders = append(config.FallbackProviders, word.name())
			}
		case "providers":
			config.Providers = readHops(v)
		case "fallbackOn":
			config.FallbackOn = []provider.Reason{}
			for _, word := range v.words() {
				config.FallbackOn = append(config.FallbackOn, oneOf(word, fallbackReasons))
			}
		case "onPartialWork":
			config.OnPartialWork = oneOf(v, partialWorkRules)
		case "deadlineMs":
			config.DeadlineMs = v.milliseconds()
		case "maxBudgetUsd":
			config.MaxBudgetUSD = v.dollars()
		case "profiles":
			config.Profiles = readProfiles(v)
		case "escalation":
			config.Escalation = readEscalation(v)
		default:
			readSetting(&config.Settings, key, v)
		}
	})
	return config
}

// eachKey reads the known keys that have a value and returns their lines. It
// warns of the others.
func (v value) eachKey(known []string, read func(key string, v value)) map[string]int {
	lines := map[string]int{}
	for _, member := range v.members(anyCase) {
		key, isKnown := spelling(member.Key, known)
		switch {
		case !isKnown:
			member.warnUnknown(known)
		case !member.unset():
			lines[key] = member.Line
			read(key, member)
		}
	}
	return lines
}

func (v value) warnUnknown(known []string) {
	if _, misplaced := spelling(v.Key, slices.Concat(chainKeys, rootKeys)); misplaced {
		v.warnf(codeUnknownKey, "is not read here; move it directly under llm")
		return
	}
	v.warnf(codeUnknownKey, "unknown key, ignored; did you mean %q?", nearest(v.Key, known))
}

// named returns the hops or the profiles of an object.
func (v value) named() []value {
	const most = 64
	members := v.members(anyCase)
	if len(members) > most {
		v.failf("has %d entries; keep it to %d", len(members), most)
		return nil
	}
	for _, member := range members {
		if !isName(strings.TrimSpace(member.Key)) {
			member.failf("is not a name; use one line of up to %d bytes that does not start with -", maxNameBytes)
		}
	}
	return members
}

func readHops(providers value) []chain.NamedLayer {
	members := providers.named()
	if providers.reader.fromHelm {
		// The chart renders the character with toJson, which sorts keys.
		slices.SortFunc(members, func(a, b value) int { return strings.Compare(a.Key, b.Key) })
	}
	var hops []chain.NamedLayer
	for _, member := range members {
		hop := chain.NamedLayer{Name: member.Key, Line: member.Line}
		hop.Lines = member.eachKey(hopKeys, func(key string, v value) { readSetting(&hop.Settings, key, v) })
		hops = append(hops, hop)
	}
	return hops
}

func readProfiles(v value) map[string]*chain.Config {
	profiles := map[string]*chain.Config{}
	for _, member := range v.named() {
		profiles[strings.TrimSpace(member.Key)] = readConfig(member, slices.Concat(hopKeys, chainKeys))
	}
	return profiles
}

func readEscalation(v value) []chain.Escalation {
	var steps []chain.Escalation
	for _, item := range v.items() {
		step := chain.Escalation{Line: item.Line}
		stated := item.eachKey(escalationKeys, func(key string, v value) {
			if key == "fromRound" {
				step.FromRound = v.count()
			} else {
				step.Profile = v.name()
			}
		})
		switch {
		case len(stated) < len(escalationKeys):
			item.failf("is incomplete; give both fromRound and profile")
		case slices.ContainsFunc(steps, func(earlier chain.Escalation) bool { return earlier.FromRound == step.FromRound }):
			item.failf("is a second step from round %d; keep one", step.FromRound)
		}
		steps = append(steps, step)
	}
	return steps
}
