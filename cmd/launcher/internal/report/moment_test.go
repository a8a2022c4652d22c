package report

import (
	"testing"
	"time"
)

// FuzzMoment holds that the flags which a report prints give its window again.
func FuzzMoment(f *testing.F) {
	for _, seed := range []string{"2026-12-25", "2026-12-25 10:00", "2026-12-25T10:00:00.5+02:00", "7d", "1h30m", "-1h"} {
		f.Add(seed)
	}
	now := time.Date(2026, 12, 25, 10, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		w, err := parseWindow("", text, now)
		if err != nil || w.until.IsZero() || w.until.Year() > 9999 {
			return
		}
		printed := w.flags()[1]
		if again, err := parseWindow("", printed, now); err != nil || !again.until.Equal(w.until) {
			t.Errorf("%q is %v, printed as %q, which is %v: %v", text, w.until, printed, again.until, err)
		}
	})
}
