package share

import (
	"cmp"
	"math"
	"slices"
	"time"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	leastReadings = 3
	// leastMovement is two steps of a whole-percent reading. One step may be next to nothing.
	leastMovement = 0.02
	// surge is a movement that tells of the pace, however short its time.
	surge = 0.1
	// newPace is how far the last day must differ from the days before, to be more than chance.
	newPace = 0.25
)

// RunsOutAt is when the period's quota is used up, if it goes on at its BurnRate.
// It is false if the reset comes first, or if the readings are too few to tell.
// For a window that is full it gives the time of the first reading that said so.
func (p Period) RunsOutAt(now time.Time) (time.Time, bool) {
	if p.IsOver(now) {
		return time.Time{}, false
	}
	if full := slices.IndexFunc(p.Points, func(point Point) bool { return point.Ratio >= 1 }); full >= 0 {
		return p.Points[full].At.UTC(), true
	}
	perHour, known := p.BurnRate(now)
	if !known || perHour == 0 {
		return time.Time{}, false
	}
	from := later(now, p.Last().At)
	hours := (1 - p.Last().Ratio) / perHour
	if hours >= cmp.Or(p.ResetsAt, from.Add(cmp.Or(p.Length, week))).Sub(from).Hours() {
		return time.Time{}, false
	}
	return from.Add(time.Duration(hours * float64(time.Hour))).UTC().Round(time.Second), true
}

// BurnRate is the share of the window that is used in an hour, over the last
// 3/7 of its length: for a week three whole days, so that nights weigh as they should.
// If the pace has changed, as when a reserve begins to hold, the last day alone counts.
// The time since the last reading counts as idle, as every run brings a reading.
func (p Period) BurnRate(now time.Time) (perHour float64, known bool) {
	length, last := cmp.Or(p.Length, week), p.Last()
	span := last.At.Sub(p.Points[0].At)
	moved := last.Ratio - p.Points[0].Ratio + slack
	isTelling := moved >= surge || moved >= leastMovement && span >= length/50 || span >= length/5
	if p.IsOver(now) || len(p.Points) < leastReadings || !isTelling {
		return 0, false
	}
	now = later(now, last.At)
	from := later(p.Points[0].At, now.Add(-length/7*3))
	if !from.Before(last.At) {
		return 0, false
	}
	since := func(from time.Time) float64 { return (last.Ratio - p.RatioAt(from)) / now.Sub(from).Hours() }
	perHour = since(from)
	if lastDay := since(now.Add(-day)); last.At.Sub(from) >= 2*day && math.Abs(lastDay-perHour) > newPace*perHour {
		return lastDay, true
	}
	return perHour, true
}

// RatioAt is the use at a time, on a straight line between the readings around it.
func (p Period) RatioAt(at time.Time) float64 {
	i, _ := slices.BinarySearchFunc(p.Points, at, func(point Point, at time.Time) int { return point.At.Compare(at) })
	if i == 0 || i == len(p.Points) {
		return p.Points[max(i-1, 0)].Ratio
	}
	before, after := p.Points[i-1], p.Points[i]
	return before.Ratio + (after.Ratio-before.Ratio)*float64(at.Sub(before.At))/float64(after.At.Sub(before.At))
}
