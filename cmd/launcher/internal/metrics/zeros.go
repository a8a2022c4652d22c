package metrics

import (
	"maps"
	"strconv"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// addZeros adds the series that a chain is expected to fill.
func (t *totals) addZeros(agent string, hops []chain.Hop, prices *pricing.Table) {
	t.durations[t.admit("agent", agent)] = histogram{}
	for i, hop := range hops {
		name, model := hop.Settings.Provider, usage.ModelID(hop.Settings.Model)
		for _, outcome := range []usage.Outcome{usage.Completed, usage.Failed} {
			t.add(runs, 0, series{agent, hop.Name, name, model, expectedEffort(hop, prices), string(outcome), strconv.FormatBool(i > 0)})
		}
		t.add(attempts, 0, series{agent, hop.Name, model, string(usage.Completed), ""})
		if i > 0 {
			t.add(fallbacks, 0, series{agent, hops[i-1].Name, hop.Name, "quota"})
		}
		for _, billing := range []usage.Billing{usage.Subscription, usage.Metered} {
			t.addUsage(agent, name, billing, usage.ModelUsage{Model: model, Unpriced: true})
		}
	}
}

// expectedEffort is what a hop's runs will record: with none set, a CLI applies the model's own.
func expectedEffort(hop chain.Hop, prices *pricing.Table) string {
	if _, isCLI := hop.Provider.(provider.SessionKeeper); !isCLI || hop.Settings.Effort != "" {
		return hop.Settings.Effort
	}
	model, _ := prices.Lookup(hop.Settings.Model, time.Now())
	return model.DefaultEffort
}

// overlay replaces t's series with those of other, and keeps the rest.
func (t *totals) overlay(other *totals) {
	for c, sums := range other.sums {
		maps.Copy(t.sumsOf(c), sums)
	}
	maps.Copy(t.durations, other.durations)
}
