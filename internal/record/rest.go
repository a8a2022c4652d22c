package record

import (
	"fmt"
	"slices"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// RestID is the ID of the step that holds what an attempt's event has of a model, and its other steps lack.
func RestID(attempt int, model string) string { return fmt.Sprintf("%d.rest.%s", attempt+1, model) }

// addUpTo makes the steps add up to the attempt's usage. Tokens that no step
// has, such as those that a recovery found in the CLI's files, become one more.
// It returns the spend that it took from steps because the event lacks it.
func (a *Attempt) addUpTo(rows []usage.ModelUsage, attempt int) (uncounted Spend) {
	var models []string
	rest, isFree := map[string]Spend{}, map[string]bool{}
	book := func(model string, spend Spend, sign int64) {
		if _, known := rest[model]; !known {
			models = append(models, model)
		}
		rest[model] = rest[model].add(spend, sign)
	}
	for _, row := range rows {
		book(row.Model, SpendOf(row), 1)
		isFree[row.Model] = row.CostUSD == 0
	}
	for i := range a.Steps {
		step := &a.Steps[i]
		if step.Spend == nil {
			continue
		}
		step.Spend = new(*step.Spend)
		if isFree[step.Model] { // only its end showed that the server is the operator's own
			step.CostUSD = 0
		}
		book(step.Model, *step.Spend, -1)
	}
	for _, model := range models {
		taken := a.takeExcess(model, rest[model])
		uncounted = uncounted.Plus(taken)
		switch spend, dearest := rest[model].Plus(taken), a.dearest(model); {
		case spend == Spend{}:
		case spend.onlyCost() && dearest != nil: // the event rounds once, and the steps each
			dearest.CostUSD += spend.CostUSD
		default:
			a.Steps = append(a.Steps, Step{ID: RestID(attempt, model), Kind: provider.UnattributedStep, Start: a.End, End: a.End, Model: model, Spend: &spend})
		}
	}
	return uncounted
}

func (s Spend) onlyCost() bool { return s == Spend{CostUSD: s.CostUSD} }

// takeExcess takes their spend from a model's steps until the rest is not negative. After a kill the event
// comes from the CLI's files. Those lack a response that broke off, and may lack the last ones, so these go first.
func (a *Attempt) takeExcess(model string, rest Spend) (taken Spend) {
	for _, onlyFailed := range []bool{true, false} {
		for i, step := range slices.Backward(a.Steps) {
			left := rest.Plus(taken)
			if left.onlyCost() || min(left.InputTokens, left.OutputTokens, left.CacheReadTokens, left.CacheCreationTokens, int64(left.CostUSD)) >= 0 {
				return taken
			}
			if step.Spend != nil && step.Model == model && (step.Failed() || !onlyFailed) {
				taken, a.Steps[i].Spend = taken.Plus(*step.Spend), nil
			}
		}
	}
	return taken
}

func (a *Attempt) dearest(model string) (spend *Spend) {
	for _, step := range a.Steps {
		if step.Spend != nil && step.Model == model && (spend == nil || step.CostUSD > spend.CostUSD) {
			spend = step.Spend
		}
	}
	return spend
}
