package metrics

import (
	"maps"
	"slices"
	"time"

	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/usage"
)

// snapshotVersion rises when a snapshot's form changes, or how a ledger is counted.
// Every ledger is then read again, once; a new release alone is no cause for that.
const snapshotVersion = 3

// snapshot is a reading as it is stored, so that a pod need not read a long
// ledger at each start. Losing it costs only time.
type snapshot struct {
	Version int `json:"version"`
	// Schema is the newest of the events that its writer could read.
	Schema    int                          `json:"schema"`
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
	return state.Document[snapshot]{Dir: f.dir, Kind: state.Totals, Key: "ledger", IsSound: snapshot.isSound}
}

func (s snapshot) isSound() bool {
	for _, sums := range s.Counters {
		if slices.ContainsFunc(sums, func(stored storedSum) bool { return stored.Sum < 0 }) {
			return false
		}
	}
	for _, h := range s.Durations {
		if h.SumMs < 0 {
			return false
		}
	}
	return s.Damaged >= 0 && s.History.isSound()
}

func (f *follower) save() {
	stored := snapshot{
		Version: snapshotVersion, Schema: usage.SchemaVersion, Place: f.place, Start: f.start, Damaged: f.damaged,
		Counters: map[string][]storedSum{}, Durations: f.totals.durations, Values: f.totals.values, History: f.history,
	}
	for c, sums := range f.totals.sums {
		for s, sum := range sums {
			stored.Counters[c.name] = append(stored.Counters[c.name], storedSum{s[:len(c.labels)], sum})
		}
		slices.SortFunc(stored.Counters[c.name], func(a, b storedSum) int { return slices.Compare(a.Labels, b.Labels) })
	}
	_ = f.document().Put(stored) // at worst, the next process reads more
	f.saved = f.Offset
}

func (f *follower) load() (_ reading, found bool) {
	stored, found, _ := f.document().Get() // without it, the ledger is read again
	if !found || stored.Version != snapshotVersion || stored.Schema != usage.SchemaVersion {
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
