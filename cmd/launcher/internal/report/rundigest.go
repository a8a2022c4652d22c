package report

import (
	"cmp"
	"slices"
	"time"

	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/provider"
)

// minCached is the context below which a vendor may cache nothing, so that reading none of it back is no miss.
const minCached = 4096

// digest is what a run's steps come to. Its text and its page both show this.
type digest struct {
	*record.Run
	end   time.Time // for a run that has not ended, as far as it is known
	steps []*step
	total record.Spend
	// thinned counts the steps that are only in a sum.
	thinned int64

	dearest, slowest []*step
	failed, open     []*step // in order of time
	misses           []*step // the largest first
	agents           []*step
}

// step is a record's step in its place among the others.
type step struct {
	record.Step
	attempt int
	agent   *step // nil in the main loop
	after   *step // of a call: the tool before it, whose output it was the first to read
	// missed is the context of the call before that this one did not get from the cache, idle after it.
	missed int64
	idle   time.Duration
	// Of a sub-agent: its own steps.
	own tally
}

// tally counts steps, those in a sum too.
type tally struct {
	record.Spend
	calls, tools int64
}

func (t *tally) add(s *step) {
	t.Spend = t.Plus(s.Spent())
	t.calls += one(s.Kind == provider.CallStep) * int64(max(s.Count, 1))
	t.tools += one(s.Kind == provider.ToolStep) * int64(max(s.Count, 1))
}

// isSingle is false for a step that stands for several, whose times and sizes are no one step's.
func (s *step) isSingle() bool { return s.Count == 0 && s.Kind != provider.UnattributedStep }

func (s *step) isCall() bool { return s.Kind == provider.CallStep || s.Kind == provider.CompactionStep }

func (s *step) context() int64 {
	spent := s.Spent()
	return spent.InputTokens + spent.CacheReadTokens + spent.CacheCreationTokens
}

func newDigest(run *record.Run, now time.Time) *digest {
	d := &digest{Run: run, end: run.Start}
	for i, attempt := range run.Attempts {
		d.addAttempt(i, attempt.Steps)
		d.end = latest(d.end, attempt.Start, attempt.End)
	}
	switch {
	case run.Event != nil:
		d.end = latest(d.end, run.Event.Timestamp)
	case run.State == record.Running:
		d.end = latest(d.end, now)
	}
	for _, s := range d.steps {
		d.classify(s)
	}
	slices.SortStableFunc(d.dearest, func(a, b *step) int {
		return cmp.Or(cmp.Compare(b.CostUSD, a.CostUSD), cmp.Compare(b.context(), a.context()))
	})
	slices.SortStableFunc(d.slowest, func(a, b *step) int { return cmp.Compare(d.took(b), d.took(a)) })
	slices.SortStableFunc(d.misses, func(a, b *step) int { return cmp.Compare(b.missed, a.missed) })
	return d
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func (d *digest) addAttempt(attempt int, recorded []record.Step) {
	steps, agents := make([]*step, len(recorded)), map[string]*step{}
	for i := range recorded {
		steps[i] = &step{Step: recorded[i], attempt: attempt}
		if steps[i].Kind == provider.AgentStep {
			agents[steps[i].ID] = steps[i]
		}
	}
	lastCall, lastTool := map[*step]*step{}, map[*step]*step{} // by sub-agent
	for _, s := range steps {
		s.agent, d.end = agents[s.Parent], latest(d.end, s.Start, s.End)
		if s.agent != nil {
			s.agent.own.add(s)
			s.agent.Model, s.agent.Effort = cmp.Or(s.agent.Model, s.Model), cmp.Or(s.agent.Effort, s.Effort)
		}
		switch {
		case !s.isSingle():
		case s.Kind == provider.CompactionStep: // the context after it is new
			delete(lastCall, s.agent)
		case s.Kind != provider.CallStep:
			lastTool[s.agent] = s
		case s.Spend != nil:
			// A tool may seem to start before the call that asked for it, as a CLI tells of each at its own pace.
			if tool := lastTool[s.agent]; tool != nil && tool.OK != nil && !tool.End.After(s.End) {
				s.after, lastTool[s.agent] = tool, nil
			}
			s.noteMiss(lastCall[s.agent])
			lastCall[s.agent] = s
		}
	}
	d.steps = append(d.steps, steps...)
}

// noteMiss marks a call that goes on from the one before, and yet read less than half of that from the cache.
func (s *step) noteMiss(before *step) {
	if before == nil || before.Model != s.Model {
		return
	}
	if known := before.context(); known >= minCached && s.context() >= known && s.CacheReadTokens < known/2 {
		s.missed, s.idle = known-s.CacheReadTokens, s.Start.Sub(latest(before.Start, before.End))
	}
}

func (d *digest) classify(s *step) {
	d.total = d.total.Plus(s.Spent())
	d.thinned += int64(s.Count)
	addIf := func(applies bool, list *[]*step) {
		if applies && s.isSingle() {
			*list = append(*list, s)
		}
	}
	addIf(s.Spend != nil, &d.dearest)
	addIf(s.Kind == provider.ToolStep && d.took(s) > 0, &d.slowest)
	addIf(s.Failed(), &d.failed)
	addIf(s.OK == nil, &d.open)
	addIf(s.missed > 0, &d.misses)
	addIf(s.Kind == provider.AgentStep, &d.agents)
}

// endOf takes a step whose end is not on record to last as long as its attempt.
func (d *digest) endOf(s *step) time.Time {
	return latest(s.Start, cmp.Or(s.End, d.Attempts[s.attempt].End, d.end))
}

func (d *digest) took(s *step) time.Duration { return d.endOf(s).Sub(s.Start) }

func (d *digest) span() time.Duration { return d.end.Sub(d.Start) }

func (d *digest) tallyOf(keep func(*step) bool) (sum tally) {
	for _, s := range d.steps {
		if keep(s) {
			sum.add(s)
		}
	}
	return sum
}

// busy is how long at least one such step was under way.
func (d *digest) busy(keep func(*step) bool) (total time.Duration) {
	var until time.Time
	for _, s := range d.steps { // they are in order of their start
		if end := d.endOf(s); s.isSingle() && keep(s) && end.After(until) {
			total += end.Sub(latest(s.Start, until))
			until = end
		}
	}
	return total
}
