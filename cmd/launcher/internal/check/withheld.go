package check

import (
	"maps"
	"slices"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/cmd/launcher/internal/table"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/provider"
)

// findWithheld notes what a plan's hops do not get, of the variables that the pod may have.
func (s *survey) findWithheld(agent *Agent, plan *chain.Plan) {
	request := func(hop chain.Hop) provider.Request {
		return hopCheck{survey: s, agent: agent, pod: agent.pod, hop: hop, traits: hop.Provider.Traits()}.podRequest()
	}
	policy := setup.NewPolicy(s.Catalog, setup.HopsOf(agent.character.LLM, plan, s.Catalog), request)
	for _, hop := range plan.Hops {
		names := agent.Withheld[hop.Name]
		for _, name := range slices.Concat(policy.Withheld(hop), withheldByProvider(hop, request(hop))) {
			if agent.pod.mayHave(name) {
				names = append(names, mask(name)) // a slip may have put a key in its name's place
			}
		}
		if len(names) > 0 {
			slices.Sort(names)
			agent.Withheld[hop.Name] = slices.Compact(names)
		}
	}
}

// withheldByProvider lists the variables that would have changed the hop's model, credential or address.
func withheldByProvider(hop chain.Hop, request provider.Request) []string {
	guarded := hop.Provider.Traits().Guarded
	invocation, _ := hop.Provider.Describe(request) // the hop's own check reports an error
	return slices.DeleteFunc(invocation.UnsetEnv, func(name string) bool { return guarded == nil || !guarded(name) })
}

// mayHave is true of any variable if there is no pod to ask.
func (p pod) mayHave(name string) bool {
	return !p.described || p.variables[name].isSet() || slices.ContainsFunc(p.optional, func(secret optionalSecret) bool { return secret.Variable == name })
}

func (r *Report) withheld(header ...string) table.Table {
	var rows [][]string
	for _, agent := range r.Agents {
		for _, hop := range slices.Sorted(maps.Keys(agent.Withheld)) {
			rows = append(rows, []string{agent.label(), hop, strings.Join(agent.Withheld[hop], ", ")})
		}
	}
	return table.Table{Header: header, Rows: rows}
}
