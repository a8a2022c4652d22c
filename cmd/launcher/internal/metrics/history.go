package metrics

import (
	"cmp"
	"slices"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	// maxWindows bounds the windows of all accounts together. Those read longest ago give way.
	maxWindows = 100
	// A window's readings are thinned to about keptReadings when there are maxReadings.
	maxReadings, keptReadings = 1000, 500
)

// history is the readings that a forecast needs, by account and window. Its zero value is empty.
type history struct {
	Windows []*windowHistory `json:"windows"`
}

type windowHistory struct {
	Account  string                 `json:"account"`
	Latest   provider.QuotaWindow   `json:"latest"`
	Readings []provider.QuotaWindow `json:"readings"`
}

// isSound says that each window is there once, as a series that comes twice fails the whole scrape.
func (h *history) isSound() bool {
	seen := map[[2]string]bool{}
	for _, w := range h.Windows {
		if w == nil || seen[[2]string{w.Account, w.Latest.Name}] {
			return false
		}
		seen[[2]string{w.Account, w.Latest.Name}] = true
	}
	return true
}

func (h *history) addEvent(event *usage.Event) {
	for _, attempt := range event.Hops {
		for _, use := range attempt.Quota {
			h.add(attempt.Account, provider.QuotaWindow{Name: string(use.Window), UsedRatio: use.FirstRatio, ResetsAt: use.ResetsAt, ReadAt: use.FirstAt})
			h.add(attempt.Account, provider.QuotaWindow{Name: string(use.Window), UsedRatio: use.LastRatio, ResetsAt: use.ResetsAt, ReadAt: use.LastAt})
		}
	}
}

func (h *history) add(account string, reading provider.QuotaWindow) {
	if account == "" || reading.ReadAt.IsZero() {
		return
	}
	account, reading.Name = labelValue(account), labelValue(reading.Name)
	w := h.windowOf(account, reading)
	if reading.ReadAt.Equal(w.Latest.ReadAt) && reading.UsedRatio == w.Latest.UsedRatio {
		return // the same reading is no more evidence
	}
	if !reading.ReadAt.Before(w.Latest.ReadAt) {
		w.Latest = reading
	}
	if w.Readings = append(w.Readings, reading); len(w.Readings) >= maxReadings {
		w.thin()
	}
}

func (h *history) windowOf(account string, reading provider.QuotaWindow) *windowHistory {
	if i := slices.IndexFunc(h.Windows, func(w *windowHistory) bool { return w.Account == account && w.Latest.Name == reading.Name }); i >= 0 {
		return h.Windows[i]
	}
	if len(h.Windows) >= maxWindows {
		slices.SortFunc(h.Windows, func(a, b *windowHistory) int { return b.Latest.ReadAt.Compare(a.Latest.ReadAt) })
		h.Windows = h.Windows[:maxWindows-1]
	}
	added := &windowHistory{Account: account}
	h.Windows = append(h.Windows, added)
	return added
}

// thin keeps readings that are evenly spread over the window's length, and the latest.
func (w *windowHistory) thin() {
	length := cmp.Or(usage.Window(w.Latest.Name).Length(), 7*24*time.Hour)
	slices.SortStableFunc(w.Readings, func(a, b provider.QuotaWindow) int { return a.ReadAt.Compare(b.ReadAt) })
	var kept []provider.QuotaWindow
	next := w.Latest.ReadAt.Add(-length)
	for _, reading := range w.Readings[:len(w.Readings)-1] {
		if !reading.ReadAt.Before(next) {
			kept, next = append(kept, reading), reading.ReadAt.Add(length/keptReadings)
		}
	}
	kept = append(kept, w.Latest)
	w.Readings = kept
}

// clone returns a history that can be added to without changing this one.
func (h *history) clone() (copied history) {
	for _, w := range h.Windows {
		copied.Windows = append(copied.Windows, &windowHistory{Account: w.Account, Latest: w.Latest, Readings: slices.Clone(w.Readings)})
	}
	return copied
}
