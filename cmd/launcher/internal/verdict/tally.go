package verdict

import "rig.internal/launcher/pricing"

// unit is what counts as one observation: the mean of an arm's judged trials of one task or piece of work.
type unit struct {
	work       string
	trials     float64
	pass, cost float64
	// ceiling is the cost, were each inexact trial as dear as the arm's dearest.
	ceiling  float64
	unpriced bool
}

type tally struct {
	Arm
	units      []unit
	unitOf     map[string]int
	dearest    pricing.USD
	judgedCost pricing.USD
}

func tallyArms(trials []Trial, order []string) (tallies []*tally) {
	byName := map[string]*tally{}
	named := func(name string) *tally {
		if byName[name] == nil {
			byName[name] = &tally{Arm: Arm{Name: name}, unitOf: map[string]int{}}
			tallies = append(tallies, byName[name])
		}
		return byName[name]
	}
	for _, name := range order {
		named(name)
	}
	for _, trial := range trials {
		named(trial.Arm).count(trial)
	}
	for _, trial := range trials {
		if trial.Judged {
			byName[trial.Arm].observe(trial)
		}
	}
	for _, t := range tallies {
		t.finish()
	}
	return tallies
}

func (t *tally) count(trial Trial) {
	t.Runs += max(trial.Runs, 1)
	t.Cost += trial.Cost
	t.Unpriced += one(!trial.Priced)
	t.Inexact += one(!trial.Exact)
	t.dearest = max(t.dearest, trial.Cost)
}

func (t *tally) observe(trial Trial) {
	t.Judged++
	t.Passed += one(trial.Passed)
	t.judgedCost += trial.Cost
	i, known := t.unitOf[trial.Work]
	if !known {
		i = len(t.units)
		t.unitOf[trial.Work] = i
		t.units = append(t.units, unit{work: trial.Work})
	}
	u := &t.units[i]
	u.trials++
	u.pass += float64(one(trial.Passed))
	u.cost += trial.Cost.Float()
	u.unpriced = u.unpriced || !trial.Priced
	if trial.Exact {
		u.ceiling += trial.Cost.Float()
	} else {
		u.ceiling += t.dearest.Float()
	}
}

func (t *tally) finish() {
	priced := true
	for i := range t.units {
		u := &t.units[i]
		u.pass /= u.trials
		u.cost /= u.trials
		u.ceiling /= u.trials
		priced = priced && !u.unpriced
	}
	t.Work = len(t.units)
	if priced && t.Passed > 0 {
		t.CostPerPass = new(t.judgedCost / pricing.USD(t.Passed))
	}
}

// matched returns the units of the tasks that both arms had judged, in one order.
func matched(arm, baseline *tally) (ours, theirs []unit) {
	for _, u := range arm.units {
		if i, found := baseline.unitOf[u.work]; found {
			ours = append(ours, u)
			theirs = append(theirs, baseline.units[i])
		}
	}
	return ours, theirs
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}
