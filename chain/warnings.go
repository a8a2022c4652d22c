package chain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// warnings names what was stated and yet has no effect.
func (p *planner) warnings(first Hop) (warnings []string) {
	// The config's own first hop: one that an override puts in front may well have another model.
	primary := entryOf(p.config, cmp.Or(p.config.Settings.Provider, p.catalog.Default))
	if model := p.config.Settings.Model; model != "" && primary.States("model") && primary.Settings.Model != model {
		warnings = append(warnings, fmt.Sprintf("llm.model is %s, but llm.providers.%s.model overrides it with %s on the first hop",
			model, primary.Name, primary.Settings.Model))
	}
	if len(p.choices.ExtraArgs) > 0 && !first.Provider.Traits().Reads("extraArgs") {
		warnings = append(warnings, "--cli-arg is ignored, as the first hop, "+first.Name+", has no CLI")
	}
	return warnings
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
