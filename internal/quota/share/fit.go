package share

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"
)

const (
	// fitSpan is how far back periods count, as a vendor may change a plan.
	fitSpan        = 15 * 24 * time.Hour
	leastStretches = 3
	// mostModels is how many get a rate of their own. The cheapest beyond that share the last.
	mostModels = 8
)

// Rates turn list price into a share of a window.
type Rates struct {
	// PerUSD is the rate of the models' mix.
	PerUSD float64
	// ByModel has each model that the readings have seen at work.
	ByModel map[string]float64

	// steady is what others use in an hour, if they never pause.
	steady float64
	others others
}

// Of is the share of the window that an amount on a model takes.
func (r *Rates) Of(model string, usd float64) float64 {
	if rate, seen := r.ByModel[model]; seen {
		return rate * usd
	}
	return r.PerUSD * usd
}

// Fit finds the rates at which the window's spends best explain its readings. It is nil if those are too few.
func (w Window) Fit() *Rates {
	var stretches []stretch
	var gaps []gap
	for _, period := range w.Periods {
		if w.Latest().Last().At.Sub(period.Last().At) <= fitSpan {
			found, idle := w.stretches(period)
			stretches = append(stretches, slices.DeleteFunc(found, func(s stretch) bool { return s.unsure || s.usd <= 0 })...)
			gaps = append(gaps, idle...)
		}
	}
	if len(stretches) < leastStretches {
		return nil
	}
	rates := w.fit(stretches, 0)
	if steady := steadyUse(gaps, rates.PerUSD, cmp.Or(w.Name.Length(), week)); steady > 0 {
		rates = w.fit(stretches, steady)
	}
	if !(rates.PerUSD > 0) {
		return nil
	}
	return rates
}

func (w Window) fit(stretches []stretch, steady float64) *Rates {
	costs := map[string]float64{}
	for _, s := range stretches {
		for _, p := range s.parts {
			costs[w.Spends[p.spend].Model] += p.usd
		}
	}
	models := slices.SortedFunc(maps.Keys(costs), func(a, b string) int { return cmp.Or(cmp.Compare(costs[b], costs[a]), cmp.Compare(a, b)) })
	column := map[string]int{}
	for i, model := range models {
		column[model] = min(i, mostModels-1)
	}
	samples := make([]sample, len(stretches))
	var moved, readings, total float64
	for _, s := range stretches {
		moved, readings, total = moved+s.moved, readings+float64(s.readings), total+s.usd
	}
	for i, s := range stretches {
		samples[i].total, samples[i].moved = s.usd, s.unrounded(moved/total)-steady*s.to.Sub(s.from).Hours()
		for _, p := range s.parts {
			samples[i].usd[column[w.Spends[p.spend].Model]] += p.usd
		}
	}
	// A whole-percent reading hides up to a percent, but no more than the run that brought it has moved.
	rounding := 0.45 * min(0.01, 2*moved/readings)
	found, others := regress(samples, rounding)
	rates := &Rates{ByModel: map[string]float64{}, steady: steady, others: others}
	for _, model := range models {
		rates.ByModel[model] = found[column[model]]
		rates.PerUSD += found[column[model]] * costs[model] / total
	}
	return rates
}

// steadyUse is what others use in an hour, if the window moves in nearly every
// spell without runs. No stretch is then free of them, as when a pod's events are missing.
func steadyUse(gaps []gap, perUSD float64, length time.Duration) float64 {
	var spells []float64
	var spell gap
	var moved, gross, hours float64
	for _, g := range gaps {
		gross += g.moved
		spell.lasted += g.lasted
		spell.moved += g.moved - perUSD*g.usd
		if spell.lasted >= length/42 {
			spells = append(spells, spell.moved)
			moved, hours = moved+spell.moved, hours+spell.lasted.Hours()
			spell = gap{}
		}
	}
	// Whether a whole-percent step falls in a gap is partly chance.
	if chance := math.Sqrt(gross * 0.01); len(spells) < 8 || moved < 4*chance || quantile(spells, 0.2) <= slack {
		return 0
	}
	return moved / hours
}

func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[int(q*float64(len(values)))]
}
