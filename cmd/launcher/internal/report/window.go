package report

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// window is the time from since up to, but without, until. A zero end is open.
type window struct{ since, until time.Time }

func (w window) holds(t time.Time) bool {
	return !t.Before(w.since) && (w.until.IsZero() || t.Before(w.until))
}

func parseWindow(since, until string, now time.Time) (w window, err error) {
	if w.since, err = parseMoment(since, now, 0); err != nil {
		return w, fmt.Errorf("--since %w", err)
	}
	if w.until, err = parseMoment(until, now, day); err != nil {
		return w, fmt.Errorf("--until %w", err)
	}
	if !w.until.IsZero() && !w.since.Before(w.until) {
		return w, fmt.Errorf("--since %s is not before --until %s; swap them", since, until)
	}
	return w, nil
}

// parseMoment reads a date, a time or an age. A bare date is moved by intoDay.
func parseMoment(text string, now time.Time, intoDay time.Duration) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}, nil
	}
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return date.Add(intoDay), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if moment, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return moment.UTC(), nil
		}
	}
	age, err := time.ParseDuration(text)
	if count, isDays := strings.CutSuffix(text, "d"); isDays {
		var days uint64
		days, err = strconv.ParseUint(count, 10, 16)
		age = time.Duration(days) * day
	}
	if err != nil || age <= 0 {
		return time.Time{}, fmt.Errorf("%q is no time; write a date (2026-12-25), a time (2026-12-25T10:00:00Z) or an age (7d, 12h)", text)
	}
	return now.Add(-age).UTC().Truncate(time.Second), nil
}

// flags gives the window again, as fixed times.
func (w window) flags() []string {
	var flags []string
	add := func(flag string, moment time.Time, intoDay time.Duration) {
		switch {
		case moment.IsZero():
		case moment.Equal(moment.Truncate(day)):
			flags = append(flags, flag, moment.Add(-intoDay).Format(time.DateOnly))
		default:
			flags = append(flags, flag, moment.Format(time.RFC3339Nano))
		}
	}
	add("--since", w.since, 0)
	add("--until", w.until, day)
	return flags
}

// ParseSince reads the value of --since. An empty one is the zero time.
func ParseSince(text string, now time.Time) (time.Time, error) {
	w, err := parseWindow(text, "", now)
	return w.since, err
}
