package check

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/pricing"
)

// findDuplicateIDs reports each of the releases, since either may be the new one.
func (s *survey) findDuplicateIDs() {
	byID := map[string][]*Agent{}
	for _, agent := range s.agents {
		if agent.AgentID != "" {
			byID[agent.AgentID] = append(byID[agent.AgentID], agent)
		}
	}
	for _, agent := range s.agents {
		namesakes := byID[agent.AgentID]
		if i := slices.IndexFunc(namesakes, agent.runsBeside); i >= 0 {
			s.add(Finding{codeDuplicateAgentID, Error, agent.File, agent.pod.variables["AGENT_ID"].line, maskf(
				"AGENT_ID %s is also that of %s, so their runs are counted as one agent's; give each its own",
				agent.AgentID, namesakes[i].File)}, "")
		}
	}
}

// runsBeside says whether two agents are different releases in one namespace.
func (a *Agent) runsBeside(other *Agent) bool {
	switch {
	case a == other || a.Namespace != other.Namespace:
		return false
	case filepath.Dir(a.File) == filepath.Dir(other.File):
		// Bare values files side by side are as likely one agent's environments.
		return a.Release != "" || a.File == other.File
	}
	// One name in two directories is one release, as two clusters have it.
	return a.Namespace != "" && a.Release != other.Release
}

// choice is the model that an agent turns to first among a vendor's.
type choice struct {
	agent *Agent
	hop   chain.Hop
	place int // in the chain
	model string
}

// siblings names the chains whose choices should agree.
type siblings struct{ profile, character, vendor string }

func (s *survey) findDrift() {
	groups := map[siblings][]choice{}
	for _, agent := range s.agents {
		for profile, plan := range agent.plans {
			seen := map[string]bool{}
			for place, hop := range plan.Hops {
				vendor := s.Catalog.Vendor(hop.Settings.Model)
				if agent.Name == "" || vendor == "" || hop.Skip != nil || seen[vendor] {
					continue
				}
				seen[vendor] = true
				key := siblings{profile, strings.ToLower(agent.Name), vendor}
				groups[key] = append(groups[key], choice{agent, hop, place, s.canonical(hop.Settings.Model)})
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b siblings) int { return cmp.Compare(a.profile, b.profile) }) {
		usual := usualChoice(groups[key])
		for _, c := range groups[key] {
			if c.model != usual.model {
				s.add(Finding{codeModelDrift, Warning, c.agent.File, c.agent.lineOf(c.hop.Sources["model"]), maskf(
					"%s runs %s here but %s in %s; make them agree", c.agent.Name, c.model, usual.model, usual.agent.File)}, key.profile)
			}
		}
	}
}

// usualChoice is the commonest model; of equals, the one earliest in a chain.
func usualChoice(choices []choice) choice {
	counts := map[string]int{}
	for _, c := range choices {
		counts[c.model]++
	}
	return slices.MinFunc(choices, func(a, b choice) int {
		return cmp.Or(cmp.Compare(counts[b.model], counts[a.model]), cmp.Compare(a.place, b.place))
	})
}

// canonical is equal for the spellings of one model.
func (s *survey) canonical(model string) string {
	if known, found := s.Catalog.Prices.Lookup(model, s.On); found {
		return known.ID
	}
	return pricing.Normalize(model)
}
