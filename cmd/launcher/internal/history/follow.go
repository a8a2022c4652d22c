package history

import (
	"slices"
	"time"

	"rig.internal/launcher/internal/record"
)

// pollInterval is how often a follower looks. No file event tells that a lock is free, and so that a launcher has died.
const pollInterval = 200 * time.Millisecond

// Follow waits until a run has ended or its launcher has died, and returns it as
// it is then. Until then watch, unless it is nil, sees each change of its record.
func (h History) Follow(entry Entry, watch func(*record.Run) error) (Entry, error) {
	eventID := entry.Event.EventID
	var seen *record.Stamp
	for {
		began := time.Now()
		live, _, err := h.Machine.State.Runs()
		if err != nil && len(live) == 0 { // with any, it is about one journal, which counts as alive
			return entry, err
		}
		// The record is read after the lock is tested, so that its last steps are seen too.
		if stamp := h.Machine.Records.Stamp(eventID); watch != nil && (seen == nil || stamp != *seen) {
			seen = &stamp
			run, err := h.Read(entry)
			if err == nil {
				err = watch(run)
			}
			if err != nil {
				return entry, err
			}
		}
		if !slices.Contains(live, eventID) {
			return h.ByID(eventID)
		}
		time.Sleep(max(pollInterval, 10*time.Since(began))) // a large record takes a tenth of a core at most
	}
}
