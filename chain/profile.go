package chain

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// pickProfile chooses the profile: the one named, else the round's, else the
// arm's, else the one that the resumed session began with.
func (p *planner) pickProfile() error {
	p.profile = &Config{}
	for _, step := range p.config.Escalation {
		if _, found := p.findProfile(step.Profile); !found {
			return p.unknownProfile(step.Profile, Source{Kind: "llm", Field: "llm.escalation", Line: step.Line})
		}
	}
	if err := p.checkExperiment(); err != nil {
		return err
	}
	var isKept bool
	p.assignment, isKept, p.armReason = p.assign()
	var name string
	var source Source
	switch step := escalatedTo(p.config.Escalation, p.choices.Round); {
	case p.choices.Flags.Profile != "":
		name, source = p.choices.Flags.Profile, Source{Kind: "flag", Field: "--profile"}
	case p.choices.Env.Profile != "":
		name, source = p.choices.Env.Profile, Source{Kind: "env", Field: "LAUNCHER_PROFILE"}
	case step.Profile != "":
		name, p.escalated = step.Profile, true
	case p.assignment.Arm != "" && !isKept:
		name = p.assignment.Arm
	default:
		// A profile that has left the config since must not strand the session.
		name, _ = p.findProfile(p.choices.Session.Profile)
		name = cmp.Or(name, p.assignment.Arm)
	}
	if name == "" {
		return nil
	}
	spelled, found := p.findProfile(name)
	if !found {
		return p.unknownProfile(name, source)
	}
	p.name, p.profile = spelled, cmp.Or(p.config.Profiles[spelled], p.profile)
	return nil
}

// escalatedTo returns the latest step that a round has reached.
func escalatedTo(steps []Escalation, round int) Escalation {
	var reached Escalation
	for _, step := range steps {
		if round > 0 && step.FromRound <= round && step.FromRound >= reached.FromRound {
			reached = step
		}
	}
	return reached
}

func (p *planner) findProfile(name string) (spelled string, found bool) {
	if _, found := p.config.Profiles[name]; found {
		return name, true
	}
	for _, spelled := range slices.Sorted(maps.Keys(p.config.Profiles)) {
		if strings.EqualFold(spelled, name) {
			return spelled, true
		}
	}
	return "", false
}

func (p *planner) unknownProfile(name string, source Source) error {
	if len(p.config.Profiles) == 0 {
		return p.errorAt(source, "there is no profile %q; define it under llm.profiles", name)
	}
	return p.errorAt(source, "there is no profile %q; use one of %s", name, strings.Join(slices.Sorted(maps.Keys(p.config.Profiles)), ", "))
}

func (p *planner) profilePath() string { return "llm.profiles." + p.name }
