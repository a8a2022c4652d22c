package config

import (
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config/document"
)

const maxWeight = 1_000_000

var experimentKeys = []string{"name", "arms"}

// readExperiment leaves it to the plan to judge what the arms add up to.
func readExperiment(v value) *chain.Experiment {
	members := v.members(exact)
	if len(members) == 0 { // as a chart leaves it
		return nil
	}
	for _, member := range members {
		if !member.isOneOf(experimentKeys) {
			member.warnUnknown(experimentKeys)
		}
	}
	name, arms := v.field("name"), v.field("arms")
	switch {
	case name.unset() || arms.unset():
		v.failf("is incomplete; give both name and arms")
		return nil
	case arms.Kind != document.Object:
		arms.failf("is %s; give each profile a weight, as in {medium: 1, high: 1}", arms.Kind)
		return nil
	}
	return &chain.Experiment{Name: name.name(), Arms: readEach(arms.members(anyCase), readArm), Line: v.Line}
}

func readArm(v value) chain.Arm {
	arm := chain.Arm{Profile: strings.TrimSpace(v.Key), Line: v.Line}
	switch {
	case !isName(arm.Profile):
		v.failf("is not a name; use that of a profile")
	case v.unset():
		v.failf("has no weight; give every arm 1 for equal shares")
	default:
		arm.Weight = v.decimal("", maxWeight)
	}
	return arm
}

// statedExperiment is an experiment as a file would have it.
func statedExperiment(experiment *chain.Experiment) map[string]any {
	if experiment == nil {
		return nil
	}
	arms := map[string]float64{}
	for _, arm := range experiment.Arms {
		arms[arm.Profile] = arm.Weight
	}
	return map[string]any{"name": experiment.Name, "arms": arms}
}
