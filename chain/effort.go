package chain

import (
	"slices"
	"strings"

	"rig.internal/launcher/pricing"
)

// capEffort lowers a hop's effort to the highest that its model and provider
// take, or to none. A model that the table lacks gets it as given.
func (p *planner) capEffort(hop *Hop) error {
	effort := strings.ToLower(strings.TrimSpace(hop.Settings.Effort))
	hop.Settings.Effort, hop.RequestedEffort = effort, effort
	if effort == "" {
		return nil
	}
	levels := pricing.Efforts()
	rank := slices.Index(levels, effort)
	if rank < 0 {
		return p.errorAt(hop.Sources["effort"], "%q is no effort; use one of %s", effort, strings.Join(levels, ", "))
	}
	model, known := p.catalog.Prices.Lookup(hop.Settings.Model, p.choices.On)
	if !known && !pricing.IsMovingAlias(hop.Settings.Model) {
		return nil
	}
	sendable := hop.Provider.Traits().Efforts
	hop.Settings.Effort = ""
	for _, level := range levels[:rank+1] {
		if (!known || slices.Contains(model.Efforts, level)) && (len(sendable) == 0 || slices.Contains(sendable, level)) {
			hop.Settings.Effort = level
		}
	}
	return nil
}
