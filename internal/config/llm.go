package config

import (
	"maps"
	"slices"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

func readLLM(llm value) *chain.Config {
	config := readBlock(llm, inLLM)
	profiles := slices.Collect(maps.Keys(config.Profiles))
	for i, step := range config.Escalation {
		config.Escalation[i].Profile = spellName(step.Profile, profiles)
	}
	if experiment := config.Experiment; experiment != nil {
		for i, arm := range experiment.Arms {
			experiment.Arms[i].Profile = spellName(arm.Profile, profiles)
		}
	}
	known := llm.reader.providerNames()
	known = spellHops(config, known)
	for _, profile := range config.Profiles {
		spellHops(profile, slices.Clip(known))
	}
	llm.reader.warnOfModelIDs(config, llm.path)
	return config
}

// spellHops gives each hop's name the one spelling that it has in known, or
// else under "providers", so that the plan can compare names exactly.
func spellHops(config *chain.Config, known []string) []string {
	for i, hop := range config.Providers {
		config.Providers[i].Name = spellName(hop.Name, known)
		known = append(known, config.Providers[i].Name)
	}
	for i, name := range config.FallbackProviders {
		config.FallbackProviders[i] = spellName(name, known)
	}
	config.Settings.Provider = spellName(config.Settings.Provider, known)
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

// readBlock reads "llm", a profile or a hop, and warns of the keys that it does not take.
func readBlock(block value, at level) *chain.Config {
	config := &chain.Config{File: block.reader.file}
	config.Lines = map[string]int{}
	for _, member := range block.members(anySpelling) {
		k, known := block.reader.keys.find(member.Key)
		switch {
		case !known || k.level > at:
			member.warnNotRead(at)
		case !member.unset():
			config.Lines[k.name] = member.Line
			k.read(config, member)
		}
	}
	return config
}

func readReasons(v value) []provider.Reason {
	reasons := []provider.Reason{}
	for _, word := range v.words() {
		reasons = append(reasons, oneOf(word, fallbackReasons))
	}
	return reasons
}

// named returns the hops or the profiles of an object.
func (v value) named(each level) []value {
	const most = 64
	members := slices.DeleteFunc(v.members(anyCase), func(member value) bool { return member.warnIfAmongNames(each) })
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
	members := providers.named(inHop)
	if providers.reader.fromHelm {
		// The chart renders the character with toJson, which sorts keys.
		slices.SortFunc(members, func(a, b value) int { return strings.Compare(a.Key, b.Key) })
	}
	return readEach(members, func(hop value) chain.NamedLayer {
		return chain.NamedLayer{Name: hop.Key, Line: hop.Line, Layer: readBlock(hop, inHop).Layer}
	})
}

func readProfiles(v value) map[string]*chain.Config {
	profiles := map[string]*chain.Config{}
	for _, member := range v.named(inProfile) {
		profiles[strings.TrimSpace(member.Key)] = readBlock(member, inProfile)
	}
	return profiles
}

var escalationKeys = []string{"fromRound", "profile", "fresh"}

func readEscalation(v value) []chain.Escalation {
	var steps []chain.Escalation
	for _, item := range v.items() {
		for _, member := range item.members(exact) {
			if !member.isOneOf(escalationKeys) {
				member.warnUnknown(escalationKeys)
			}
		}
		round, profile := item.field("fromRound"), item.field("profile")
		if round.unset() || profile.unset() {
			item.failf("is incomplete; give both fromRound and profile")
			continue
		}
		step := chain.Escalation{FromRound: round.count(), Profile: profile.name(), Line: item.Line}
		if fresh := item.field("fresh"); !fresh.unset() {
			step.Fresh = fresh.boolean()
		}
		if slices.ContainsFunc(steps, func(earlier chain.Escalation) bool { return earlier.FromRound == step.FromRound }) {
			item.failf("is a second step from round %d; keep one", step.FromRound)
		}
		steps = append(steps, step)
	}
	return steps
}
