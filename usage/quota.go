package usage

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
)

const (
	// maxWindowUses bounds an attempt's Quota, whatever a gateway reports.
	maxWindowUses = 32
	// resetDrift is how far two reports of one reset may lie apart. Codex counts it from its own clock.
	resetDrift = 5 * time.Minute
)

// WindowUse is an attempt's first and last reading of a quota window. They are
// shares of the whole account's quota, so other runs move them too. A window
// that resets during the attempt has one WindowUse before, and one after.
type WindowUse struct {
	Window     Window    `json:"window"`
	FirstRatio float64   `json:"firstRatio"`
	LastRatio  float64   `json:"lastRatio"`
	ResetsAt   time.Time `json:"resetsAt,omitzero"`
	FirstAt    time.Time `json:"firstAt,omitzero"`
	LastAt     time.Time `json:"lastAt,omitzero"`
}

// AddReading notes in the attempt's Quota how much of a window was used at a time.
func (a *Attempt) AddReading(window Window, ratio float64, resetsAt, at time.Time) {
	i := slices.IndexFunc(a.Quota, func(use WindowUse) bool { return use.Window == window && SameReset(use.ResetsAt, resetsAt) })
	switch {
	case i >= 0 && at.Before(a.Quota[i].FirstAt): // a sub-agent's may be found late
		a.Quota[i].FirstRatio, a.Quota[i].FirstAt = ratio, at
	case i >= 0 && at.Before(a.Quota[i].LastAt):
	case i >= 0:
		a.Quota[i].LastRatio, a.Quota[i].LastAt = ratio, at
	case len(a.Quota) < maxWindowUses:
		a.Quota = append(a.Quota, WindowUse{Window: window, FirstRatio: ratio, LastRatio: ratio, ResetsAt: resetsAt, FirstAt: at, LastAt: at})
	}
}

// SameReset says whether two times stand for one reset.
func SameReset(a, b time.Time) bool { return a.Sub(b).Abs() <= resetDrift }

// Window names a quota window by its length: "five_hour", "seven_day" or, say,
// "60_minute". One model's own window has a suffix, as in "seven_day_opus".
type Window string

func (w Window) parse() (length time.Duration, model string) {
	count, rest, _ := strings.Cut(string(w), "_")
	unit, model, _ := strings.Cut(rest, "_")
	switch minutes, err := strconv.ParseUint(count, 10, 24); {
	case count == "five" && unit == "hour":
		return 5 * time.Hour, model
	case count == "seven" && unit == "day":
		return 7 * 24 * time.Hour, model
	case err == nil && unit == "minute":
		return time.Duration(minutes) * time.Minute, model
	}
	return 0, ""
}

// Length is the time from one reset to the next, or 0 if the name does not say.
func (w Window) Length() time.Duration {
	length, _ := w.parse()
	return length
}

// Counts says whether a model is known to draw on the window.
func (w Window) Counts(model string) bool {
	length, own := w.parse()
	if length == 0 || own == "" {
		return length > 0
	}
	own, model = pricing.Normalize(strings.ToLower(own)), pricing.Normalize(model)
	return own == model || slices.Contains(strings.Split(model, "-"), own)
}
