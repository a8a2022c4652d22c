package share

import (
	"slices"
	"time"

	"rig.internal/launcher/usage"
)

// mostlyLate is how many runs must find the window moved, for that to be their own first call and not other people.
const mostlyLate = 0.75

// untimed is an attempt whose event does not say when its readings were taken. A CLI's first
// reading follows its first call, but whoever wrote the event may have read the window before it.
type untimed struct {
	usage.WindowUse
	from, to time.Time
}

// firstCallsShare is how much of an attempt's cost a reading after its first call would show.
func firstCallsShare(attempt *usage.Attempt) float64 {
	hasMoved := slices.ContainsFunc(attempt.Quota, func(use usage.WindowUse) bool { return use.LastRatio != use.FirstRatio })
	switch {
	case !hasMoved:
		return 1
	case attempt.Turns > 1:
		return 1 / float64(attempt.Turns)
	}
	return 0
}

// placeFirstReadings puts the first call of untimed attempts before their first reading,
// if that is nearly always above the last reading of the run before.
func (p *pages) placeFirstReadings() {
	slices.SortStableFunc(p.untimed, func(a, b untimed) int { return a.from.Compare(b.from) })
	var moved, movedAtFirst float64
	for i := 1; i < len(p.untimed); i++ {
		before, run := p.untimed[i-1], p.untimed[i]
		if run.Window != before.Window || run.from.Before(before.to) || run.LastRatio <= before.LastRatio {
			continue
		}
		moved++
		if run.FirstRatio > before.LastRatio+slack {
			movedAtFirst++
		}
	}
	if movedAtFirst <= mostlyLate*moved {
		return
	}
	for i, spend := range p.spends {
		p.spends[i].lead = max(spend.lead, spend.leadIfLate)
	}
}
