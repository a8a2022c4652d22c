package chain

import (
	"cmp"
	"slices"
	"strings"

	"rig.internal/launcher/provider"
)

// mention is one place where a hop is named.
type mention struct {
	name     string
	source   Source
	implicit bool
}

// listHops resolves the hops that the config and its profile name, each once.
func (p *planner) listHops() ([]Hop, error) {
	primary, err := p.primary()
	if err != nil {
		return nil, err
	}
	mentions := append([]mention{primary}, p.fallbacks()...)
	if p.profile.States("provider") && p.profile.States("fallbackProviders") {
		mentions[0] = p.profilePrimary()
	}
	var hops []Hop
	for _, named := range mentions {
		if indexOfHop(hops, named.name) >= 0 {
			continue
		}
		hop, err := p.resolve(named)
		if err != nil {
			return nil, err
		}
		hops = append(hops, hop)
	}
	return hops, nil
}

// primary is the hop that the "llm" block itself describes.
func (p *planner) primary() (mention, error) {
	if p.config.States("provider") {
		return mention{name: p.config.Settings.Provider, source: Source{Kind: "llm", Field: "llm.provider", Line: p.config.Lines["provider"]}}, nil
	}
	if p.config.File != "" {
		return mention{name: p.catalog.Default, source: Source{Kind: "default"}}, nil
	}
	chosen := p.kept()
	model := cmp.Or(chosen.Model, p.profile.Settings.Model, p.config.Settings.Model)
	name := cmp.Or(chosen.Provider, p.catalog.forModel(model))
	switch {
	case model == "" && !p.choices.ModelOptional:
		return mention{}, p.noModel()
	case name == "":
		return mention{}, p.errorAt(Source{Field: "llm.provider"},
			"cannot tell whose model %q is; name its provider, one of %s", model, p.catalog.names())
	}
	return mention{name: name, source: Source{Kind: "default"}}, nil
}

func (p *planner) profilePrimary() mention {
	source := Source{Kind: "profile", Field: p.profilePath() + ".provider", Line: p.profile.Lines["provider"]}
	return mention{name: p.profile.Settings.Provider, source: source}
}

// fallbacks lists the hops after the primary. A profile that lists its own
// fallbacks has stated its whole chain, so llm's are left out.
func (p *planner) fallbacks() []mention {
	own := blockMentions(p.profile, "profile", p.profilePath())
	if p.profile.States("fallbackProviders") {
		return own
	}
	return append(blockMentions(p.config, "llm", "llm"), own...)
}

func blockMentions(block *Config, kind, path string) []mention {
	var mentions []mention
	for _, name := range block.FallbackProviders {
		source := Source{Kind: kind, Field: path + ".fallbackProviders", Line: block.Lines["fallbackProviders"]}
		mentions = append(mentions, mention{name: name, source: source})
	}
	for _, entry := range block.Providers {
		source := Source{Kind: kind, Field: path + ".providers." + entry.Name, Line: entry.Line}
		mentions = append(mentions, mention{name: entry.Name, source: source, implicit: true})
	}
	return mentions
}

// resolve builds a hop from the defaults, llm, its own entry and the profile.
func (p *planner) resolve(named mention) (Hop, error) {
	hop, err := p.identify(named)
	if err != nil {
		return Hop{}, err
	}
	primary, err := p.primary()
	if err != nil {
		return Hop{}, err
	}
	owner, err := p.identify(primary)
	if err != nil {
		return Hop{}, err
	}

	for _, defaults := range []provider.Settings{sharedDefaults, hop.traits().Defaults, p.choices.Defaults} {
		hop.apply(Layer{Settings: defaults}, "default", "")
	}
	hop.apply(p.config.Layer, "llm", "llm", privateKeys(owner, hop)...)
	hop.applyEntry(entryOf(p.config, hop.Name).Layer, "hop", "llm.providers."+hop.Name, owner)

	if p.profile.States("provider") {
		if owner, err = p.identify(p.profilePrimary()); err != nil {
			return Hop{}, err
		}
	}
	// A profile's model and effort are overrides, and are applied with the others.
	except := append(privateKeys(owner, hop), "model", "effort")
	if hop.leavesAccountOf(owner, entryOf(p.config, hop.Name).Layer) {
		except = append(except, "account")
	}
	hop.apply(p.profile.Layer, "profile", p.profilePath(), except...)
	hop.applyEntry(entryOf(p.profile, hop.Name).Layer, "profile", p.profilePath()+".providers."+hop.Name, owner)
	hop.Settings.Provider = hop.traits().Name
	return hop, nil
}

// identify finds a hop's name as the config spells it, and its provider.
func (p *planner) identify(named mention) (Hop, error) {
	hop := Hop{Name: strings.ToLower(named.name), Implicit: named.implicit, Line: named.source.Line}
	kind, source := named.name, named.source
	for _, block := range []struct {
		config     *Config
		kind, path string
	}{{p.config, "hop", "llm"}, {p.profile, "profile", p.profilePath()}} {
		entry := entryOf(block.config, named.name)
		if entry.States("provider") {
			hop.Name, kind = entry.Name, entry.Settings.Provider
			source = Source{Kind: block.kind, Field: block.path + ".providers." + entry.Name + ".provider", Line: entry.Lines["provider"]}
		}
	}
	found, known := p.catalog.Find(kind)
	if !known {
		return Hop{}, p.errorAt(source, "%q is no provider; use one of %s, or a hop of llm.providers that states its \"provider\"", kind, p.catalog.names())
	}
	hop.Provider, hop.Sources = found, map[string]Source{"provider": source}
	return hop, nil
}

func entryOf(block *Config, name string) NamedLayer {
	for _, entry := range block.Providers {
		if strings.EqualFold(entry.Name, name) {
			return entry
		}
	}
	return NamedLayer{}
}

func indexOfHop(hops []Hop, name string) int {
	return slices.IndexFunc(hops, func(hop Hop) bool { return strings.EqualFold(hop.Name, name) })
}
