package sample

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// Experiment makes up a live experiment in which every round of an issue is written and then reviewed.
// Against the arm medium, high is better, low is worse, and sonnet does as well for less.
func Experiment(issues int) (events, outcomes string, err error) {
	table, err := pricing.Load("")
	if err != nil {
		return "", "", err
	}
	f := fleet{Rand: rand.New(rand.NewPCG(19, 4)), table: table}
	arms := []struct {
		name string
		setting
	}{
		{"medium", setting{model: "claude-opus-5-5", effort: "medium", size: 1, merge: 0.7}},
		{"high", setting{model: "claude-opus-5-5", effort: "high", size: 1.5, merge: 0.92}},
		{"low", setting{model: "claude-opus-5-5", effort: "low", size: 0.6, merge: 0.4}},
		{"sonnet", setting{model: "claude-sonnet-5-5", effort: "high", size: 0.7, merge: 0.74}},
	}
	reviewer := setting{model: "gpt-6.1-sol", effort: "high", size: 0.3}
	var lines, sheet strings.Builder
	sheet.WriteString("repo,issue,state,size,rounds\n")
	for issue := 1; issue <= issues; issue++ {
		arm, large := arms[issue%len(arms)], f.IntN(2)
		rounds, state := 1+large+int(f.ExpFloat64()*(1.5-arm.merge)), "CLOSED"
		if f.Float64() < arm.merge {
			state = "MERGED"
		}
		fmt.Fprintf(&sheet, "example/shop,%d,%s,%s,%d\n", issue, state, []string{"small", "large"}[large], rounds)
		for n := range 2 * rounds {
			id := fmt.Sprintf("run-%d-%d", issue, n)
			event := &usage.Event{
				Type: usage.EventType, SchemaVersion: usage.SchemaVersion, Timestamp: f.moment(), EventID: id, RunID: id, Repo: "example/shop",
				IssueNumber: issue, Category: "review", Outcome: usage.Completed, PricingVersion: table.Version(),
			}
			served := reviewer
			if n%2 == 0 {
				served, event.Category, event.Experiment, event.Arm = arm.setting, "work", "effort", arm.name
			}
			attempt := f.attempt(served, 1, event.Timestamp)
			event.Hops, event.Hop, event.Model, event.Effort = []usage.Attempt{attempt}, attempt.Name, attempt.Model, attempt.Effort
			event.Sum()
			if err := json.MarshalWrite(&lines, event); err != nil {
				return "", "", err
			}
			lines.WriteString("\n")
		}
	}
	return lines.String(), sheet.String(), nil
}
