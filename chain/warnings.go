package chain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// warnings names what was stated and yet has no effect.
func (p *planner) warnings(hops []Hop) (warnings []string) {
	first := hops[0]
	// The config's own first hop: one that an override puts in front may well have another model.
	primary := entryOf(p.config, cmp.Or(p.config.Settings.Provider, p.catalog.Default))
	if model := p.config.Settings.Model; model != "" && primary.States("model") && primary.Settings.Model != model {
		warnings = append(warnings, fmt.Sprintf("llm.model is %s, but llm.providers.%s.model overrides it with %s on the first hop",
			model, primary.Name, primary.Settings.Model))
	}
	if len(p.choices.ExtraArgs) > 0 && p.choices.ExtraArgsFamily == "" && !first.traits().Reads("extraArgs") {
		warnings = append(warnings, "--cli-arg is ignored, as the first hop, "+first.Name+", has no CLI")
	}
	if family := p.choices.ExtraArgsFamily; family != "" && !slices.ContainsFunc(hops, func(hop Hop) bool { return hop.Family() == family }) {
		warnings = append(warnings, "the session's --cli-arg is left out, as no hop runs "+family)
	}
	if p.choices.Role.PermissionMode != "" && !first.traits().Reads("permissionMode") {
		warnings = append(warnings, "--permission-mode has no effect on the first hop, "+first.Name+"; --read-only holds on every hop")
	}
	return append(warnings, unusedAddresses(hops)...)
}

// unusedAddresses names each baseUrl that no hop reads, as the prompt then goes elsewhere than it seems to.
func unusedAddresses(hops []Hop) (warnings []string) {
	for _, hop := range hops {
		address := hop.Settings.BaseURL
		isUsed := slices.ContainsFunc(hops, func(other Hop) bool { return other.Settings.BaseURL == address && other.traits().Reads("baseUrl") })
		if address != "" && !isUsed && hop.Skip == nil {
			warnings = append(warnings, hop.Name+" ignores baseUrl, so its prompt does not go there; a CLI takes its address from the hop's env or its own settings")
		}
	}
	return warnings
}

// Caution is a place where a config means something else than it seems to.
type Caution struct {
	Line    int // in the config file, or 0
	Message string
}

func (p *planner) cautions(hops []Hop) (cautions []Caution) {
	first := hops[0]
	if keys := p.keysMeantForACLI(first); len(keys) > 0 {
		cautions = append(cautions, Caution{first.Sources[keys[0]].Line, fmt.Sprintf(
			"llm.provider is not set, so this runs on %s, which bills each token and ignores %s; set llm.provider to the CLI that is meant",
			first.Name, strings.Join(keys, ", "))})
	}
	for _, hop := range hops[1:] {
		if hop.Skip != nil || p.choices.NoFallback {
			continue
		}
		for _, lack := range hop.lacks(first) {
			cautions = append(cautions, Caution{hop.Line, fmt.Sprintf("fallback %s may do more than %s: %s", hop.Name, first.Name, lack)})
		}
	}
	return cautions
}

// keysMeantForACLI lists what a config states in vain for a first hop that is only the default.
func (p *planner) keysMeantForACLI(first Hop) (keys []string) {
	if p.config.File == "" || first.Sources["provider"].Kind != "default" {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(first.Sources)) {
		isForCLI := slices.ContainsFunc(p.catalog.Providers, func(other provider.Provider) bool {
			return other.Traits().Reads("command") && other.Traits().Reads(key)
		})
		if first.Sources[key].Kind != "default" && isForCLI && !first.traits().Reads(key) {
			keys = append(keys, key)
		}
	}
	return keys
}

// handover warns when a task's session goes on under another profile than it was last run with.
func (p *Plan) handover(job Job, hop Hop, opening Opening) []string {
	thread := job.Work.Threads[hop.Family()]
	if opening.Resume == "" || opening.Resume != thread.Session || opening.Resume == job.Resume.ID || thread.Profile == p.Profile || p.escalated {
		return nil
	}
	return []string{fmt.Sprintf("%s: the task's unfinished session passes from profile %s to profile %s, "+
		"which is told to continue its work; give each role a --task of its own",
		hop.Name, cmp.Or(thread.Profile, "(none)"), cmp.Or(p.Profile, "(none)"))}
}

// HopWarnings says what is amiss with a hop that runs all the same.
func (p *Plan) HopWarnings(hop Hop, billing usage.Billing, on time.Time) []string {
	var warnings []string
	warn := func(format string, args ...any) {
		warnings = append(warnings, hop.Name+": "+fmt.Sprintf(format, args...))
	}
	id := usage.ModelID(hop.Settings.Model)
	model, _ := p.prices.Lookup(id, on)

	if hop.Settings.Effort != hop.RequestedEffort {
		warn("%s has no effort %s here, so it runs with %s", id, hop.RequestedEffort, cmp.Or(hop.Settings.Effort, "no effort set"))
	}
	hasPrice := billing != usage.SelfHosted && (model.Priced || pricing.IsMovingAlias(id))
	if !hasPrice && (p.budget > 0 || hop.Settings.DailyBudgetUSD > 0) {
		warn("a budget cannot bind, as %s has no price; add a row with LAUNCHER_PRICING_FILE", id)
	}
	if retires := model.Retirement(billing == usage.Subscription); !retires.IsZero() && !on.Before(retires) {
		warn("%s was retired on %s for this kind of login; move to a newer model", id, retires.Format(time.DateOnly))
	}
	return warnings
}

// modelChange warns of an attempt that another model answered than its hop asked for.
func (p *Plan) modelChange(hop Hop, record usage.Attempt, on time.Time) []string {
	asked := usage.ModelID(hop.Settings.Model)
	if mayStandFor(asked, record.Model) {
		return nil
	}
	warnings := []string{fmt.Sprintf("%s: it asked for %s, but %s answered; check any gateway or setting between them", hop.Name, asked, record.Model)}
	if model, _ := p.prices.Lookup(record.Model, on); !model.Priced && hop.Settings.DailyBudgetUSD > 0 {
		warnings = append(warnings, fmt.Sprintf("%s: dailyBudgetUsd cannot bind, as %s has no price; add a row with LAUNCHER_PRICING_FILE", hop.Name, record.Model))
	}
	return warnings
}

// mayStandFor says whether a model is one that its caller can have meant.
func mayStandFor(asked, answered string) bool {
	asked, answered = pricing.Normalize(asked), pricing.Normalize(answered)
	if slices.Contains([]string{"best", "opusplan", "default"}, asked) { // these name no one family
		return true
	}
	return asked == answered || pricing.IsMovingAlias(asked) && strings.Contains(answered, asked)
}
