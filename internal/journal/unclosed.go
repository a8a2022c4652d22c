package journal

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/usage"
)

// Unclosed is a run that still has its journal, for a person to look at.
type Unclosed struct {
	// Event is as far as the run has come: no outcome, the time when it was last
	// alive, and no usage of the attempt that is open. Once it has ended, it is the real one.
	Event   usage.Event
	Started time.Time
	Dead    bool // its launcher has died
}

// Unclosed reads the journals, and changes nothing. Despite an error, it returns all that it could read.
func (s *Store) Unclosed() ([]Unclosed, error) {
	live, dead, err := s.Dir.Runs()
	var runs []Unclosed
	for i, eventID := range slices.Concat(live, dead) {
		var run State
		lastAlive, readErr := s.Dir.ReadJournal(eventID, run.applyLine)
		switch {
		case state.IsAbsent(readErr): // it has just been closed
		case readErr != nil:
			err = errors.Join(err, readErr)
		case run.begun == nil || run.begun.Format > state.Format:
			err = errors.Join(err, fmt.Errorf("the journal of run %s is damaged, or from a newer release", eventID))
		default:
			runs = append(runs, Unclosed{Event: run.eventSoFar(lastAlive), Started: run.begun.Started.UTC(), Dead: i >= len(live)})
		}
	}
	return runs, err
}

func (s State) eventSoFar(lastAlive time.Time) usage.Event {
	if s.ended != nil {
		return s.ended.Event
	}
	if s.open {
		s.attempts = append(slices.Clip(s.attempts), s.launched.Record)
	}
	event := s.result(Ending{At: lastAlive}, "").Event
	event.Exact = false
	return event
}
