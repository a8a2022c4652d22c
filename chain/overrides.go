package chain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/provider"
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
	// ExtraArgsFamily, if set, is the CLI that ExtraArgs are for, whichever hop is first.
	ExtraArgsFamily string
	Role            Role
	// Subject picks an arm of the config's experiment.
	Subject Subject
	// NoFallback says that only one hop will run, so that the others need no warning.
	NoFallback bool
	// HeedQuota keeps Flags.Provider from overriding a cooldown or a reserve.
	HeedQuota bool

	// Defaults replace the providers' own, for the keys that the config leaves out.
	Defaults provider.Settings
	// ModelOptional lets a hop have no model. Such a plan can be checked, but not walked.
	ModelOptional bool
}

// level is one source of overrides.
type level struct {
	Overrides
	source func(key string) Source
	// yields says that what the profile gives to one hop is stronger.
	yields bool
}

// beats says whether the level may replace a hop's value.
func (l level) beats(hop *Hop, key string) bool {
	return !l.yields || hop.Sources[key].Kind != "profile"
}

// levels returns the overrides, weakest first.
func (p *planner) levels() []level {
	session := level{Overrides: p.sessionOverrides(), yields: true, source: func(key string) Source {
		return Source{Kind: "session", Field: "the session's " + key}
	}}
	stated := p.profile.Settings
	profile := level{Overrides: Overrides{Provider: stated.Provider, Model: stated.Model, Effort: stated.Effort}, yields: true, source: func(key string) Source {
		return Source{Kind: "profile", Field: p.profilePath() + "." + key, Line: p.profile.Lines[key]}
	}}
	env := level{Overrides: p.choices.Env, source: func(key string) Source {
		return Source{Kind: "env", Field: "LAUNCHER_" + strings.ToUpper(key)}
	}}
	flags := level{Overrides: p.choices.Flags, source: func(key string) Source { return Source{Kind: "flag", Field: "--" + key} }}

	// A profile that only the session asks for was, and stays, weaker than the session's other overrides.
	if flags.Profile+env.Profile+escalatedTo(p.config.Escalation, p.choices.Round).Profile == "" {
		session.yields = false
		return []level{profile, session, env, flags}
	}
	return []level{session, profile, env, flags}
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
	for i, level := range levels {
		var err error
		if hops, err = p.reorder(hops, level); err != nil {
			return nil, err
		}
		if level.Provider != "" || level.Model != "" {
			deciding = i
		}
	}
	stated := slices.Clone(hops)
	for i, level := range levels {
		if level.Model != "" {
			p.overrideModel(hops, stated, level, i == deciding)
		}
		if level.Effort != "" {
			overrideEffort(hops, level)
		}
	}
	hops[0].forced = p.choices.Flags.Provider != "" && !p.choices.HeedQuota
	for i := range hops {
		p.choices.Role.applyTo(&hops[i])
		if len(p.choices.ExtraArgs) > 0 && hops[i].Family() == cmp.Or(p.choices.ExtraArgsFamily, hops[0].Family()) {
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
	vendor := p.catalog.Vendor(model)
	return slices.IndexFunc(hops, func(hop Hop) bool { return vendor != "" && hop.Provider.Traits().Vendor == vendor })
}

func toFront(hops []Hop, i int) []Hop {
	hop := hops[i]
	return slices.Insert(slices.Delete(hops, i, i+1), 0, hop)
}

// overrideModel gives a level's model to the first hop and to those that had
// the same one before any override. Where a stronger level put another vendor
// in front, the model stays with its own vendor's hop.
func (p *planner) overrideModel(hops, stated []Hop, level level, decidesFront bool) {
	target := 0
	if !decidesFront && !hops[0].serves(level.Model, p.catalog) {
		if target = p.hopFor(hops, level.Model); target < 0 {
			return
		}
	}
	for i := range hops {
		if hop := &hops[i]; p.follows(stated[i], stated[target], level.Model) && level.beats(hop, "model") {
			hop.Settings.Model, hop.Sources["model"] = level.Model, level.source("model")
		}
	}
}

// follows says whether a hop changes to a model when the target does. Another
// vendor's hop does only if both really had the old model, and it can serve the new.
func (p *planner) follows(hop, target Hop, model string) bool {
	old := target.Settings.Model
	switch {
	case hop.Settings.Model != old:
		return false
	case hop.Provider.Traits().Vendor == target.Provider.Traits().Vendor:
		return true
	}
	return old != "" && target.serves(old, p.catalog) && hop.serves(old, p.catalog) && hop.serves(model, p.catalog)
}

func overrideEffort(hops []Hop, level level) {
	for i := range hops {
		if hop := &hops[i]; level.beats(hop, "effort") {
			hop.Settings.Effort, hop.Sources["effort"] = level.Effort, level.source("effort")
		}
	}
}
