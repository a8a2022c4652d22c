// Package share works out, from the readings of a quota window, when it runs
// out and who has used it. It does no I/O and reads no clock.
package share

import (
	"slices"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	// resetFall is the least fall that is taken for a reset. A smaller one is a reading that came late.
	resetFall = 0.05
	// lateBy is how long after a greater fall a reading can still show that it too was only late.
	lateBy = 10 * time.Minute
	// maxOpenPeriods is how many earlier periods a reading is matched with.
	maxOpenPeriods = 8
	// slack keeps 0.03 − 0.01 from counting as less than 0.02.
	slack = 1e-9
)

// Point is how much of a window was used at a time.
type Point struct {
	At    time.Time
	Ratio float64
}

// Period is a window from one reset to the next.
type Period struct {
	// Start is the earliest that it can have begun, and ResetsAt is zero if no reading says.
	Start, ResetsAt time.Time
	Length          time.Duration
	// Points are its readings in order, at least one. They never fall: one that stepped back is raised.
	Points []Point
}

// Last is the period's use, at the time of its last reading.
func (p Period) Last() Point { return p.Points[len(p.Points)-1] }

// IsOver says that the window has reset since.
func (p Period) IsOver(now time.Time) bool {
	if p.ResetsAt.IsZero() {
		return p.Length > 0 && now.Sub(p.Last().At) >= p.Length
	}
	return !now.Before(p.ResetsAt)
}

// Periods sorts one window's readings, given in any order, into its periods,
// oldest first. A period ends when the time of the reset changes, or when use falls for good.
func Periods(readings []provider.QuotaWindow) (periods []Period) {
	for _, announced := range byReset(readings) {
		for _, points := range splitAtFalls(announced.Points) {
			period := announced
			period.Points, period.Start = points, points[0].At
			if begins := period.ResetsAt.Add(-period.Length); !period.ResetsAt.IsZero() && begins.Before(period.Start) {
				period.Start = begins
			}
			if len(periods) > 0 {
				period.Start = later(period.Start, earlier(periods[len(periods)-1].Last().At, points[0].At))
			}
			periods = append(periods, period)
		}
	}
	return periods
}

func byReset(readings []provider.QuotaWindow) (periods []Period) {
	readings = slices.DeleteFunc(slices.Clone(readings), func(r provider.QuotaWindow) bool { return r.ReadAt.IsZero() || !(r.UsedRatio >= 0) })
	slices.SortStableFunc(readings, func(a, b provider.QuotaWindow) int { return a.ReadAt.Compare(b.ReadAt) })
	for _, reading := range readings {
		open := periods[max(len(periods)-maxOpenPeriods, 0):]
		i := slices.IndexFunc(open, func(p Period) bool { return usage.SameReset(p.ResetsAt, reading.ResetsAt) })
		if reading.ResetsAt.IsZero() && len(open) > 0 {
			if i = len(open) - 1; open[i].IsOver(reading.ReadAt) {
				i = -1
			}
		}
		point := Point{reading.ReadAt, reading.UsedRatio}
		if i < 0 {
			periods = append(periods, Period{ResetsAt: reading.ResetsAt, Length: usage.Window(reading.Name).Length(), Points: []Point{point}})
		} else {
			open[i].Points = append(open[i].Points, point)
		}
	}
	return periods
}

// splitAtFalls finds the resets that left the time of the next one as it was.
func splitAtFalls(points []Point) (parts [][]Point) {
	start, peak := 0, 0.0
	for i, point := range points {
		if hasFallen(points[i:], peak) {
			parts = append(parts, points[start:i])
			start, peak = i, 0
		}
		peak = max(peak, point.Ratio)
		points[i].Ratio = peak
	}
	return append(parts, points[start:])
}

func hasFallen(from []Point, peak float64) bool {
	for i, point := range from {
		if i > 1 && point.At.Sub(from[0].At) > lateBy {
			break
		}
		if peak-point.Ratio < resetFall-slack {
			return false
		}
	}
	return true
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
