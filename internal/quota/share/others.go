package share

import "math"

const (
	// What others add must stand out from the noise, and leave some stretches alone, or it could not be told from a higher rate.
	leastAdded = 2.0 // deviations
	mostOften  = 0.6
	// stays is the chance that a stretch is like the one before, beyond luck: a person works for hours, and rests for hours.
	stays = 0.6
	// certain is the number of deviations beyond which nothing is in doubt, and a density would overflow.
	certain = 8
)

// others describes how far stretches move beyond their runs: by normal noise,
// to which someone else adds an exponential amount in a share of them.
type others struct{ noise, often, added float64 }

// addition is the chance that others have added to a stretch, with the mean and the mean square of the amount.
type addition struct{ chance, mean, square float64 }

func firstGuess(noise float64) others {
	return others{noise: noise, often: 0.4, added: 2 * leastAdded * noise}
}

// ifAdded returns how much likelier an excess is with an addition than without, and what the addition would be.
func (o others) ifAdded(excess float64) (odds float64, a addition) {
	center := excess - o.noise*o.noise/o.added
	z := min(max(center/o.noise, -certain), certain)
	// The normal distribution over its density, at z.
	mills := math.Sqrt(math.Pi/2) * math.Erfc(-z/math.Sqrt2) * math.Exp(z*z/2)
	center = max(center, z*o.noise)
	mean := center + o.noise/mills
	return o.noise / o.added * mills, addition{mean: mean, square: center*mean + o.noise*o.noise}
}

// judge weighs each of a series of excesses together with its neighbours, as a hidden Markov chain.
func (o others) judge(excesses []float64) []addition {
	additions, odds := make([]addition, len(excesses)), make([]float64, len(excesses))
	afterQuiet, afterAdded := (1-stays)*o.often, stays+(1-stays)*o.often
	prior := o.often
	for i, excess := range excesses {
		odds[i], additions[i] = o.ifAdded(excess)
		additions[i].chance = prior * odds[i] / (prior*odds[i] + 1 - prior)
		prior = afterQuiet + stays*additions[i].chance
	}
	ahead := 1.0 // how much likelier the later excesses are if this stretch has an addition
	for i := len(excesses) - 1; i >= 0; i-- {
		a := &additions[i]
		a.chance = a.chance * ahead / (a.chance*ahead + 1 - a.chance)
		a.mean, a.square = a.chance*a.mean, a.chance*a.square
		ahead = (afterAdded*odds[i]*ahead + 1 - afterAdded) / (afterQuiet*odds[i]*ahead + 1 - afterQuiet)
	}
	return additions
}

// refit returns the description that makes the judged excesses likeliest.
func refit(excesses []float64, additions []addition, leastNoise float64) (o others) {
	var chances, amounts, squares float64
	for i, a := range additions {
		chances += a.chance
		amounts += a.mean
		squares += excesses[i]*excesses[i] - 2*excesses[i]*a.mean + a.square
	}
	n := float64(len(excesses))
	o.noise = max(math.Sqrt(max(squares, 0)/n), leastNoise)
	o.often = min(max(chances/n, 1e-6), mostOften)
	o.added = max(amounts/max(chances, slack), leastAdded*o.noise)
	return o
}
