package journal

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/usage"
)

// OpenRun is a run that is in flight, or dead and not yet closed, so that the ledger may lack its usage.
type OpenRun struct {
	Started time.Time
	// Attempts ends with the one that has not settled, if there is one. That has no Outcome.
	Attempts []usage.Attempt
}

// OpenRuns reads their journals, and changes nothing.
func (s *Store) OpenRuns() (runs []OpenRun, err error) {
	live, dead, err := s.Dir.Runs()
	for _, eventID := range append(live, dead...) {
		var run State
		if _, readErr := s.Dir.ReadJournal(eventID, run.applyLine); readErr != nil && !state.IsAbsent(readErr) {
			err = errors.Join(err, readErr)
		}
		open := OpenRun{Started: run.launched.Started, Attempts: run.attempts}
		if run.begun != nil {
			open.Started = run.begun.Started
		}
		if run.open {
			attempt := run.launched.Record
			attempt.Outcome, attempt.SessionID = "", cmp.Or(run.checkpoint.Session, run.launched.Resume)
			// A provider makes a checkpoint before it spends anything.
			if attempt.SessionID != "" || run.checkpoint.Data != nil {
				open.Attempts = append(open.Attempts, attempt)
			}
		}
		if len(open.Attempts) > 0 {
			runs = append(runs, open)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell which runs are under way: %w", err)
	}
	return runs, nil
}
