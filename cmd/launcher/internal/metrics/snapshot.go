package metrics

import (
	"maps"
	"time"

	"rig.internal/launcher/internal/state"
)

const snapshotVersion = 2

// snapshot is a reading as it is stored, so that a pod need not read a long
// ledger at each start. Losing it costs only time.
type snapshot struct {
	Version int `json:"version"`
	// Release wrote it. Another may count otherwise, or read lines that this one could not.
	Release   string                       `json:"release"`
	Place     place                        `json:"place"`
	Start     time.Time                    `json:"start"`
	Damaged   int                          `json:"damaged"`
	Counters  map[string][]storedSum       `json:"counters"`
	Durations map[string]histogram         `json:"durations"`
	Values    map[string]map[string]string `json:"values"`
	History   history                      `json:"history"`
}

type storedSum struct {
	Labels []string `json:"labels"`
	Sum    int64    `json:"sum"`
}

func (f *follower) document() state.Document[snapshot] {
	return state.Document[snapshot]{Dir: f.dir, Kind: state.Totals, Key: "ledger"}
}

func (f *follower) save() {
	stored := snapshot{
		Version: snapshotVersion, Release: f.release, Place: f.place, Start: f.start, Damaged: f.damaged,
		Counters: map[string][]storedSum{}, Durations: f.totals.durations, Values: f.totals.values, History: f.history,
	}
	for c, sums := range f.totals.sums {
		for s, sum := range sums {
			stored.Counters[c.name] = append(stored.Counters[c.name], storedSum{s[:len(c.labels)], sum})
		}
	}
	_ = f.document().Put(stored) // at worst, the next process reads more
	f.saved = f.Offset
}

func (f *follower) load() (_ reading, found bool) {
	stored, found, _ := f.document().Get() // without it, the ledger is read again
	if !found || stored.Version != snapshotVersion || stored.Release != f.release {
		return reading{}, false
	}
	t := newTotals()
	maps.Copy(t.durations, stored.Durations)
	maps.Copy(t.values, stored.Values)
	for _, c := range counters {
		for _, sum := range stored.Counters[c.name] {
			var s series
			copy(s[:len(c.labels)], sum.Labels)
			t.sumsOf(c)[s] = sum.Sum
		}
	}
	return reading{place: stored.Place, totals: t, history: stored.History, start: stored.Start, damaged: stored.Damaged}, true
}
