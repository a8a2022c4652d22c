package report

import (
	"fmt"
	"time"

	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// mostCaughtUp is how many of its earlier steps a follower sees of a run that is well under way.
const mostCaughtUp = 20

// Feed tells a run in flight, a line for each thing that is new.
type Feed struct {
	// hasEnded has each attempt and step that was told, and whether its end was too.
	hasEnded map[string]bool
}

// News returns the lines for what has happened since the last call.
func (f *Feed) News(run *record.Run, now time.Time) string {
	d, s, told := newDigest(run, now), &screen{}, f.hasEnded
	f.hasEnded = map[string]bool{}
	skipped := 0
	if told == nil {
		skipped = d.introduce(s)
	}
	isNew := func(id string, hasEnded bool) bool {
		before, known := told[id]
		f.hasEnded[id] = hasEnded
		return !known || before != hasEnded
	}
	// What was told comes first, or the cost would fall at the end of a step that began before others.
	spent, next := d.tallyOf(func(s *step) bool { return told[s.ID] }).Spend, 0
	for i, attempt := range d.Attempts {
		if attempt.Outcome != usage.Skipped && isNew(fmt.Sprint("start of ", i), true) {
			s.line("→ " + attempt.Hop + ": " + modelAt(attempt.Model, attempt.Effort))
		}
		for ; next < len(d.steps) && d.steps[next].attempt == i; next++ {
			step := d.steps[next]
			if !told[step.ID] {
				spent = spent.Plus(step.Spent())
			}
			isOpen := step.End.IsZero()
			if isNew(step.ID, !isOpen) && step.isSingle() && (next >= skipped || isOpen) && (!isOpen || step.Kind != provider.CallStep) {
				s.line(fmt.Sprintf("  %8s %9s  %-14s %s", d.at(step), d.costOf(spent), d.status(step), step.title()))
			}
		}
		if attempt.Outcome != "" && isNew(fmt.Sprint("end of ", i), true) {
			s.line("← " + attempt.Hop + ": " + d.hopOutcome(attempt) + prefixed(": ", attempt.Error))
		}
	}
	return s.String()
}

// introduce begins a feed, and returns how many of the steps so far it leaves out.
func (d *digest) introduce(s *screen) (skipped int) {
	s.whole("Following run " + d.RunID)
	for _, note := range d.Notes {
		s.whole("Note: " + note)
	}
	if skipped = max(0, len(d.steps)-mostCaughtUp); skipped > 0 {
		s.whole("… " + plural(int64(skipped), "earlier step"))
	}
	return skipped
}

func (d *digest) status(s *step) string {
	switch {
	case s.End.IsZero():
		return "started"
	case s.OK == nil:
		return "no end seen"
	case s.Failed():
		return "failed " + d.tookWords(s)
	}
	return "took " + d.tookWords(s)
}
