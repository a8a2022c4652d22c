package share

import "math"

const (
	// modelSpread is how far a model's rate is expected to lie from the common one, until the readings say more.
	modelSpread = 0.5
	// lowQuantile is where the fit begins. Others only ever add to a window, so the quieter stretches are the true ones.
	lowQuantile = 0.3

	firstRounds, laterRounds, descentRounds = 20, 60, 30
)

// sample is a stretch, as the fit sees it.
type sample struct {
	usd          [mostModels]float64
	total, moved float64
}

// weights are the rates of a sample's columns.
type weights [mostModels]float64

func (w *weights) excess(s *sample) float64 {
	excess := s.moved
	for i, usd := range s.usd {
		excess -= w[i] * usd
	}
	return excess
}

// regress fits the rates together with what others add, by expectation and maximisation from a low quantile.
func regress(samples []sample, leastNoise float64) (w weights, o others) {
	ratios, trust, added := make([]float64, len(samples)), make([]float64, len(samples)), make([]float64, len(samples))
	for i, s := range samples {
		ratios[i] = s.moved / s.total
	}
	spread := modelSpread * quantile(ratios, 0.5)
	if spread <= 0 {
		return w, o
	}
	for i := range w {
		w[i] = quantile(ratios, lowQuantile)
	}
	for range firstRounds {
		for i := range samples {
			excess, side := w.excess(&samples[i]), lowQuantile
			if excess < 0 {
				side = 1 - lowQuantile
			}
			trust[i] = 2 * side * min(leastNoise/math.Abs(excess), 1)
		}
		w.descend(samples, trust, added, leastNoise*leastNoise/(spread*spread))
	}

	for i := range samples {
		trust[i], ratios[i] = 1, math.Abs(w.excess(&samples[i]))
	}
	o = firstGuess(max(quantile(ratios, 0.3), leastNoise))
	excesses := make([]float64, len(samples))
	for range laterRounds {
		for i := range samples {
			excesses[i] = w.excess(&samples[i])
		}
		additions := o.judge(excesses)
		for i, a := range additions {
			added[i] = a.mean
		}
		o = refit(excesses, additions, leastNoise)
		w.descend(samples, trust, added, o.noise*o.noise/(spread*spread))
	}
	return w, o
}

// descend lowers the trusted squares one rate at a time. No rate is negative, and pull draws each to the common one.
func (w *weights) descend(samples []sample, trust, added []float64, pull float64) {
	var products [mostModels]weights
	var moved, usd weights
	var total float64
	for n := range samples {
		s := &samples[n]
		for i, own := range s.usd {
			if own == 0 {
				continue
			}
			for j, other := range s.usd {
				products[i][j] += trust[n] * own * other
			}
			moved[i] += trust[n] * own * (s.moved - added[n])
			usd[i] += trust[n] * own
		}
		total += trust[n] * s.total
	}
	for range descentRounds {
		common := 0.0
		for i := range w {
			common += w[i] * usd[i] / max(total, slack)
		}
		for i := range w {
			rest := moved[i] + pull*common
			for j := range w {
				if j != i {
					rest -= products[i][j] * w[j]
				}
			}
			w[i] = max(rest/(products[i][i]+pull), 0)
		}
	}
}
