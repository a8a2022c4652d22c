package chain

import (
	"slices"
	"strings"
	"time"
)

// Overrides replace what the config says; an empty field overrides nothing.
type Overrides struct {
	Provider string `json:"provider,omitempty"` // a hop's name, or a provider's
	Model    string `json:"model,omitempty"`
	Effort   string `json:"effort,omitempty"`
	Profile  string `json:"profile,omitempty"`
}

// Choices are what one run asks for beyond its config.
type Choices struct {
	// Strongest first; a profile ranks between Env and Session.
	Flags, Env, Session Overrides

	Round     int       // picks a profile by the config's escalation; 0 is none
	ExtraArgs []string  // for the hops on the first hop's CLI
	On        time.Time // the date on which to look models up
}

// level is one source of overrides.
type level struct {
	Overrides
	source func(key string) Source
}

// levels returns the overrides, weakest first.
func (p *planner) levels() []level {
	profile := p.profile.Settings
	return []level{
		{p.sessionOverrides(), func(key string) Source { return Source{Kind: "session", Field: "the session's " + key} }},
		{Overrides{Provider: profile.Provider, Model: profile.Model, Effort: profile.Effort}, func(key string) Source {
			return Source{Kind: "profile", Field: p.profilePath() + "." + key, Line: p.profile.Lines[key]}
		}},
		{p.choices.Env, func(key string) Source { return Source{Kind: "env", Field: "LAUNCHER_" + strings.ToUpper(key)} }},
		{p.choices.Flags, func(key string) Source { return Source{Kind: "flag", Field: "--" + key} }},
	}
}

// sessionOverrides leaves out a hop that today's config no longer has.
func (p *planner) sessionOverrides() Overrides {
	session := p.choices.Session
	if _, err := p.identify(mention{name: session.Provider}); err != nil {
		session.Provider = ""
	}
	return session
}

// override settles the order first, so that a model goes to the hop that ends
// up in front.
func (p *planner) override(hops []Hop) ([]Hop, error) {
	levels, deciding := p.levels(), -1
	// A session's profile is itself one of the session's overrides, and weaker than the rest of them.
	if p.name != "" && p.name == p.choices.Session.Profile && p.choices.Flags.Profile+p.choices.Env.Profile == "" && p.choices.Round == 0 {
		levels[0], levels[1] = levels[1], levels[0]
	}
	for i, level := range levels {
		var err error
		if hops, err = p.reorder(hops, level); err != nil {
			return nil, err
		}
		if level.Provider != "" || level.Model != "" {
			deciding = i
		}
	}
	for i, level := range levels {
		if level.Model != "" {
			p.overrideModel(hops, level, i == deciding)
		}
		if level.Effort != "" {
			overrideEffort(hops, level)
		}
	}
	hops[0].Forced = p.choices.Flags.Provider != ""
	for i := range hops {
		if len(p.choices.ExtraArgs) > 0 && hops[i].Provider.Traits().Family == hops[0].Provider.Traits().Family {
			hops[i].Settings.ExtraArgs = slices.Concat(hops[i].Settings.ExtraArgs, p.choices.ExtraArgs)
			hops[i].Sources["extraArgs"] = Source{Kind: "flag", Field: "--cli-arg"}
		}
	}
	return hops, nil
}

// reorder brings to the front the hop that a level names, or that its model needs.
func (p *planner) reorder(hops []Hop, level level) ([]Hop, error) {
	if level.Provider == "" {
		return toFront(hops, max(0, p.hopFor(hops, level.Model))), nil
	}
	i := indexOfHop(hops, level.Provider)
	if wanted, known := p.catalog.Find(level.Provider); i < 0 && known && entryOf(p.config, level.Provider).Name == "" {
		i = slices.IndexFunc(hops, func(hop Hop) bool { return hop.Settings.Provider == wanted.Traits().Name })
	}
	if i < 0 {
		hop, err := p.resolve(mention{name: level.Provider, source: level.source("provider")})
		if err != nil {
			return nil, err
		}
		i, hops = len(hops), append(hops, hop)
	}
	hops[i].Sources["provider"], hops[i].Implicit = level.source("provider"), false
	return toFront(hops, i), nil
}

// hopFor returns the first hop of a model's vendor, or -1.
func (p *planner) hopFor(hops []Hop, model string) int {
	vendor := p.catalog.Prices.Vendor(model)
	return slices.IndexFunc(hops, func(hop Hop) bool { return vendor != "" && hop.Provider.Traits().Vendor == vendor })
}

func toFront(hops []Hop, i int) []Hop {
	hop := hops[i]
	return slices.Insert(slices.Delete(hops, i, i+1), 0, hop)
}

// overrideModel gives a level's model to the first hop and to those that had
// the same one. Where a stronger level put another vendor in front, the model
// stays with its own vendor's hop.
func (p *planner) overrideModel(hops []Hop, level level, decidesFront bool) {
	target := 0
	if !decidesFront && !hops[0].serves(level.Model, p.catalog.Prices) {
		if target = p.hopFor(hops, level.Model); target < 0 {
			return
		}
	}
	prices, first := p.catalog.Prices, hops[target]
	replaced := first.Settings.Model
	for i := range hops {
		hop := &hops[i]
		// Another vendor's hop that merely inherits the model does not have it.
		shared := first.serves(replaced, prices) && hop.serves(replaced, prices) && hop.serves(level.Model, prices)
		if hop.Settings.Model == replaced && (hop.Provider.Traits().Vendor == first.Provider.Traits().Vendor || shared && replaced != "") {
			hop.Settings.Model, hop.Sources["model"] = level.Model, level.source("model")
		}
	}
}

// overrideEffort gives a level's effort to every hop, but for those to which
// that same profile gives one of their own.
func overrideEffort(hops []Hop, level level) {
	source := level.source("effort")
	for i := range hops {
		if hops[i].Sources["effort"].Kind != "profile" || source.Kind != "profile" {
			hops[i].Settings.Effort, hops[i].Sources["effort"] = level.Effort, source
		}
	}
}
