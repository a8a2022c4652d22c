package record

import (
	"cmp"
	"slices"
	"strconv"

	"rig.internal/launcher/provider"
)

const (
	latestKept  = 200
	notableKept = 20
	maxSums     = 64
)

// thinner holds an attempt's steps once its run has had its share of detail. It
// keeps the latest, the dearest calls and the worst tools, and sums the others.
type thinner struct {
	prefix       string // of the attempt's step IDs
	latest       []pending
	next         int // in latest, once that is full
	calls, tools []pending
	sums         []Step
	changed      bool // since steps was last called
}

// pending is a step that is not yet masked, as most are never written.
type pending struct {
	provider.Step
	spend Spend
}

func (t *thinner) add(step pending) {
	t.changed = true
	if len(t.latest) < latestKept {
		t.latest = append(t.latest, step)
		return
	}
	step, t.latest[t.next] = t.latest[t.next], step
	t.next = (t.next + 1) % latestKept
	if step.Kind == provider.ToolStep {
		t.tools = t.keepIfNotable(t.tools, step, byTrouble)
	} else {
		t.calls = t.keepIfNotable(t.calls, step, byCost)
	}
}

func byCost(a, b pending) int { return cmp.Compare(b.spend.CostUSD, a.spend.CostUSD) }

// byTrouble puts failures first, and then the slowest.
func byTrouble(a, b pending) int {
	switch {
	case a.Failed == b.Failed:
		return cmp.Compare(b.End.Sub(b.Start), a.End.Sub(a.Start))
	case a.Failed:
		return -1
	}
	return 1
}

func (t *thinner) keepIfNotable(kept []pending, step pending, order func(a, b pending) int) []pending {
	if len(kept) == notableKept {
		last := kept[notableKept-1]
		if order(step, last) >= 0 {
			t.sum(step)
			return kept
		}
		t.sum(last)
		kept = kept[:notableKept-1]
	}
	at, _ := slices.BinarySearchFunc(kept, step, order)
	return slices.Insert(kept, at, step)
}

func (t *thinner) sum(step pending) {
	model := modelOf(step.Step)
	i := slices.IndexFunc(t.sums, func(sum Step) bool { return sum.Kind == step.Kind && sum.Model == model })
	if i < 0 && len(t.sums) == maxSums {
		return // a gateway names ever new models; their tokens come back as the rest
	}
	if i < 0 {
		i = len(t.sums)
		t.sums = append(t.sums, Step{ID: t.prefix + "sum" + strconv.Itoa(i+1), Kind: step.Kind, Start: step.Start, Model: model})
	}
	sum := &t.sums[i]
	sum.Count++
	if step.Start.Before(sum.Start) {
		sum.Start = step.Start
	}
	if step.End.After(sum.End) {
		sum.End = step.End
	}
	if step.spend != (Spend{}) {
		sum.Spend = new(sum.Spent().Plus(step.spend))
	}
}

// steps returns all that stands for the steps so far.
func (t *thinner) steps(finish func(pending) *Step) (entries []entry) {
	t.changed = false
	for _, sum := range t.sums {
		entries = append(entries, entry{Step: &sum})
	}
	for _, step := range slices.Concat(t.calls, t.tools, t.latest[t.next:], t.latest[:t.next]) {
		entries = append(entries, entry{Step: finish(step)})
	}
	return entries
}
