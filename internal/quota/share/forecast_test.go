package share

import (
	"slices"
	"testing"
	"time"

	"rig.internal/launcher/provider"
)

var monday = time.Date(2026, 12, 21, 0, 0, 0, 0, time.UTC)

func hour(n float64) time.Time { return monday.Add(time.Duration(n * float64(time.Hour))) }

// readingsOf takes pairs of an hour and a percentage.
func readingsOf(resetHour float64, pairs ...float64) (readings []provider.QuotaWindow) {
	for pair := range slices.Chunk(pairs, 2) {
		readings = append(readings, provider.QuotaWindow{Name: "seven_day", ReadAt: hour(pair[0]), UsedRatio: pair[1] / 100, ResetsAt: hour(resetHour)})
	}
	return readings
}

func TestRunsOutAt(t *testing.T) {
	const never = -1
	for name, c := range map[string]struct {
		readings  []provider.QuotaWindow
		now, want float64
	}{
		"two readings":               {readingsOf(168, 0, 0, 20, 20), 20, never},
		"readings of a few minutes":  {readingsOf(168, 0, 0, 0.1, 2, 0.2, 4), 0.2, never},
		"a surge":                    {readingsOf(168, 0, 0, 1, 20, 2, 40), 2, 5},
		"one step of a percent":      {readingsOf(168, 0, 90, 2, 90, 4, 91), 4, never},
		"a steady pace":              {readingsOf(168, 0, 0, 10, 10, 20, 20), 20, 100},
		"in any order":               {readingsOf(168, 20, 20, 0, 0, 10, 10), 20, 100},
		"the reset comes first":      {readingsOf(168, 0, 0, 10, 5, 20, 10), 20, never},
		"the reset has passed":       {readingsOf(168, 0, 0, 10, 50, 20, 100), 169, never},
		"full":                       {readingsOf(168, 10, 100, 20, 100), 30, 10},
		"idle since":                 {readingsOf(168, 0, 0, 10, 25, 20, 50), 40, 80},
		"only old readings":          {readingsOf(168, 0, 0, 10, 45, 20, 90), 100, never},
		"the last three days count":  {readingsOf(168, 0, 0, 28, 0, 100, 72), 100, 128},
		"a slower last day":          {readingsOf(168, 0, 0, 48, 60, 72, 66), 72, never},
		"a faster last day":          {readingsOf(168, 0, 0, 48, 12, 72, 36), 72, 136},
		"a small step back":          {readingsOf(168, 0, 0, 10, 10, 20, 20, 20, 18), 20, 100},
		"one reading far behind":     {readingsOf(168, 0, 0, 10, 10, 15, 1, 20, 20), 20, 100},
		"a fall, with the same time": {readingsOf(168, 0, 50, 10, 90, 20, 0, 30, 10, 40, 20), 40, 120},
		"too soon after a fall":      {readingsOf(168, 0, 50, 5, 70, 10, 90, 20, 0), 20, never},
		"an early reset, and a late reading of the old week": {
			append(readingsOf(168, 0, 50, 10, 90, 41, 91), readingsOf(188, 20, 0, 30, 10, 41, 21)...), 41, 120,
		},
	} {
		periods := Periods(c.readings)
		at, runsOut := periods[len(periods)-1].RunsOutAt(hour(c.now))
		if runsOut != (c.want != never) || runsOut && !at.Equal(hour(c.want)) {
			t.Errorf("%s: runs out = %t at hour %g, want %g", name, runsOut, at.Sub(monday).Hours(), c.want)
		}
	}
}
