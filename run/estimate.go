package run

import (
	"slices"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// estimateWindow is how much of the ledger's end an estimate reads: some 30,000
// runs, so that a dry-run stays quick and follows the present work.
const estimateWindow = 32 << 20

// Estimate is what like runs have taken. With no Runs, it has nothing else.
type Estimate struct {
	Runs       int                  `json:"runs"`
	PricedRuns int                  `json:"pricedRuns"`
	CostUSD    *Spread[pricing.USD] `json:"costUsd"` // of the priced runs
	Tokens     *Spread[int64]       `json:"tokens"`
	DurationMs *Spread[int64]       `json:"durationMs"`
	// WeekRatio is the share of the account's week, of the runs for which the readings tell it.
	WeekRatio *Spread[float64] `json:"weekRatio"`
}

// Spread is a median and a 90th percentile, by nearest rank.
type Spread[T ~int64 | ~float64] struct {
	Median T `json:"median"`
	P90    T `json:"p90"`
}

func spreadOf[T ~int64 | ~float64](values []T) *Spread[T] {
	n := len(values)
	if n == 0 {
		return nil
	}
	slices.Sort(values)
	return &Spread[T]{Median: (values[(n-1)/2] + values[n/2]) / 2, P90: values[(9*n+9)/10-1]}
}

type sample struct {
	costs             []pricing.USD
	tokens, durations []int64
	// runs are the numbers of its events.
	runs []int
}

// estimate returns an Estimate for each step, from an agent's latest runs of the same profile.
func estimate(ledger usage.Ledger, id journal.Identity, steps []chain.Step) ([]Estimate, error) {
	samples := make([]sample, len(steps))
	var weeks share.Weeks
	number := 0
	_, err := ledger.ReadFrom(max(0, ledger.Size()-estimateWindow), func(line usage.Entry) error {
		event, err := line.Decode()
		if err != nil {
			return nil
		}
		number++
		weeks.Add(&event, func(*usage.Attempt, usage.ModelUsage) int { return number })
		if event.AgentID == id.AgentID && event.Profile == id.Profile {
			for i, step := range steps {
				samples[i].addIfLike(&event, number, step.Hop)
			}
		}
		return nil
	})
	estimates, ratios := make([]Estimate, len(steps)), weeks.Ratios()
	for i, s := range samples {
		estimates[i] = Estimate{
			Runs: len(s.tokens), PricedRuns: len(s.costs),
			CostUSD: spreadOf(s.costs), Tokens: spreadOf(s.tokens), DurationMs: spreadOf(s.durations), WeekRatio: spreadOf(s.known(ratios)),
		}
	}
	return estimates, err
}

func (s *sample) known(ratios map[int]float64) (known []float64) {
	for _, run := range s.runs {
		if ratios[run] > 0 {
			known = append(known, ratios[run])
		}
	}
	return known
}

// addIfLike takes a run that this provider, model and effort completed alone:
// one that shared its work with another hop says little of either.
func (s *sample) addIfLike(event *usage.Event, number int, hop chain.Hop) {
	model := pricing.Normalize(hop.Settings.Model)
	sameModel := pricing.Normalize(event.Model) == model || !event.Substituted && pricing.Normalize(event.RequestedModel) == model
	sameEffort := event.Effort == hop.Settings.Effort || hop.Settings.Effort == "" && event.RequestedEffort == ""
	shared := slices.ContainsFunc(event.Hops, func(a usage.Attempt) bool { return a.Name != event.Hop && len(a.Usage) > 0 })
	if event.Outcome != usage.Completed || event.Provider != hop.Settings.Provider || !sameModel || !sameEffort || shared {
		return
	}
	if event.Priced {
		s.costs = append(s.costs, event.CostUSD)
	}
	s.tokens = append(s.tokens, event.InputTokens+event.OutputTokens+event.CacheReadTokens+event.CacheCreationTokens)
	s.durations = append(s.durations, event.DurationMs)
	s.runs = append(s.runs, number)
}
