package report

import (
	"cmp"
	"math"
	"slices"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// spend is tokens and dollars, with the dollars split by who pays.
type spend struct {
	tokens                      pricing.Tokens
	cost                        pricing.USD
	metered, subscription       pricing.USD
	unknownBilling, failedTries pricing.USD
	unpriced                    bool
}

// spendOf adds up a run's attempts, for one model only if that is given.
// Billing is each attempt's own: a fallback often changes who pays.
func spendOf(event *usage.Event, only *string) spend {
	s := spend{unpriced: only == nil && !event.Priced}
	for i := range event.Hops {
		attempt := &event.Hops[i]
		for _, used := range attempt.Usage {
			if only != nil && used.Model != *only {
				continue
			}
			s.tokens = s.tokens.Add(used.Tokens())
			s.cost += used.CostUSD
			s.unpriced = s.unpriced || used.Unpriced
			switch attempt.Billing {
			case usage.Metered:
				s.metered += used.CostUSD
			case usage.Subscription:
				s.subscription += used.CostUSD
			default:
				s.unknownBilling += used.CostUSD
			}
			if attempt.Outcome == usage.Failed {
				s.failedTries += used.CostUSD
			}
		}
	}
	return s
}

func (s *spend) include(other spend) {
	s.tokens = s.tokens.Add(other.tokens)
	s.cost += other.cost
	s.metered += other.metered
	s.subscription += other.subscription
	s.unknownBilling += other.unknownBilling
	s.failedTries += other.failedTries
	s.unpriced = s.unpriced || other.unpriced
}

// row is the runs that share one value of each key.
type row struct {
	values []string
	spend
	runs, completed, fallbacks int64
	pricedRuns, inexactRuns    int64
	pricedCost                 pricing.USD
	turns, durationsMs         []uint32
	overflowed                 bool
}

func (r *row) add(event *usage.Event, spent spend) {
	r.include(spent)
	r.overflowed = r.overflowed || r.cost < 0 || r.tokens.Total() < 0
	r.runs++
	r.completed += one(event.Outcome == usage.Completed)
	r.fallbacks += one(event.Fallback)
	r.inexactRuns += one(!event.Exact)
	if !spent.unpriced {
		r.pricedRuns++
		r.pricedCost += spent.cost
	}
	r.turns = append(r.turns, clamped(int64(event.Turns)))
	r.durationsMs = append(r.durationsMs, clamped(event.DurationMs))
}

func one(counts bool) int64 {
	if counts {
		return 1
	}
	return 0
}

// clamped halves the memory that medians take; 32 bits of milliseconds are 49 days.
func clamped(n int64) uint32 { return uint32(min(max(n, 0), math.MaxUint32)) }

func median(samples []uint32) float64 {
	n := len(samples)
	if n == 0 {
		return 0
	}
	slices.Sort(samples)
	return (float64(samples[(n-1)/2]) + float64(samples[n/2])) / 2
}

// per divides cost, and is nil when there is nothing to divide by.
func per(cost pricing.USD, n int64) *pricing.USD {
	if n == 0 {
		return nil
	}
	share := cost/pricing.USD(n) + pricing.USD(one(int64(cost)%n*2 >= n))
	return &share
}

type grouping struct {
	keys  []key
	split bool // by spentModel: a run counts once for each model that it used
	rows  []*row
	byID  map[string]*row

	values []string // scratch, to spare an allocation for each run
	id     []byte
}

func newGrouping(keys []key) *grouping {
	return &grouping{keys: keys, split: slices.Contains(namesOf(keys), spentModel), byID: map[string]*row{}}
}

func (g *grouping) add(event *usage.Event, spent spend) {
	parts := partsOf(event, g.keys)
	if parts == nil {
		g.addPart(event, spent)
	}
	for _, part := range parts {
		g.addPart(part, spendOf(part, nil))
	}
}

func (g *grouping) addPart(event *usage.Event, spent spend) {
	var models []string
	if g.split {
		models = modelsOf(event)
	}
	if len(models) == 0 {
		g.rowOf(event, "").add(event, spent)
	}
	for _, model := range models {
		g.rowOf(event, model).add(event, spendOf(event, &model))
	}
}

func modelsOf(event *usage.Event) []string {
	var models []string
	for _, attempt := range event.Hops {
		for _, used := range attempt.Usage {
			models = append(models, used.Model)
		}
	}
	slices.Sort(models)
	return slices.Compact(models)
}

func (g *grouping) rowOf(event *usage.Event, model string) *row {
	g.values, g.id = g.values[:0], g.id[:0]
	for _, k := range g.keys {
		value := model
		if k.of != nil {
			value = k.of(event)
		}
		g.values, g.id = append(g.values, value), appendID(g.id, value)
	}
	found := g.byID[string(g.id)]
	if found == nil {
		found = &row{values: slices.Clone(g.values)}
		g.byID[string(g.id)] = found
		g.rows = append(g.rows, found)
	}
	return found
}

// sort puts weeks, days and hours in order, and otherwise the dearest row first.
func (g *grouping) sort() {
	slices.SortFunc(g.rows, func(a, b *row) int {
		for i, k := range g.keys {
			if k.period && a.values[i] != b.values[i] {
				return cmp.Compare(a.values[i], b.values[i])
			}
		}
		if a.cost != b.cost {
			return cmp.Compare(b.cost, a.cost)
		}
		return slices.Compare(a.values, b.values)
	})
}
