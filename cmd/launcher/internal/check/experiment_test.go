package check

import (
	"strings"
	"testing"
)

func withArms(second, arms string) tree {
	return tree{"a.yaml": `name: A
llm:
  provider: claude-cli
  model: claude-opus-5-5
  profiles: {a: {effort: medium}, b: ` + second + `}
  experiment:
    name: trial
    arms:
      A: 3
      ` + arms}
}

func TestAnExperimentIsJudged(t *testing.T) {
	unsound := []string{"a.yaml:10 warning unsound-arms"}
	for second, want := range map[string][]string{
		"{effort: high}":                           nil,
		"{effort: medium, maxBudgetUsd: 2}":        nil,
		"{effort: medium, labels: {side: b}}":      unsound,
		"{effort: high, readOnly: true}":           unsound,
		"{effort: high, permissionMode: dontAsk}":  unsound,
		"{effort: high, model: claude-unheard-of}": {"a.yaml:5 warning unpriced-model"},
	} {
		assertFindings(t, checkTree(t, withArms(second, "b: 1")), want...)
	}
	assertFindings(t, checkTree(t, withArms("{}", "c: 1")), "a.yaml:10 error invalid")
	assertFindings(t, checkTree(t, withArms("{}", "b: 1\n  escalation: [{fromRound: 1, profile: a}]")), "a.yaml:11 warning unsound-arms")
}

func TestAnExperimentIsListedAndCompared(t *testing.T) {
	before := checkTree(t, withArms("{}", "b: 1"))
	if text := before.Text(); !strings.Contains(text, "trial (a 75%, b 25%)") {
		t.Errorf("the shares are not in\n%s", text)
	}
	changes := changesOf(before.Agents[0], checkTree(t, withArms("{}", "b: 3")).Agents[0])
	if len(changes) != 1 || changes[0].Details[0] != "experiment trial (a 75%, b 25%) → trial (a 50%, b 50%)" {
		t.Errorf("the changes are %+v", changes)
	}
}
