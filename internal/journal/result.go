package journal

import (
	"context"
	"errors"
	"fmt"

	"rig.internal/launcher/internal/state"
)

// StoredRun is a run that is done at most once under its id.
type StoredRun struct {
	Prompt string  `json:"prompt"` // its chain.PromptHash
	Result *Result `json:"result"` // nil until it has ended
}

// The answers to a known run id that has no result to give.
var (
	ErrOtherPrompt = errors.New("this runId belongs to a run with another prompt; use a new runId")
	ErrResultLost  = errors.New("a run with this runId has begun before, and its result is lost; to run it again, use a new runId")
)

// RunLock names the lock that a run with that id holds until its result is stored.
func RunLock(runID string) string { return "run " + runID }

func (s *Store) result(runID string) state.Document[StoredRun] {
	return state.Document[StoredRun]{Dir: s.Dir, Kind: state.Results, Key: runID}
}

// Stored returns the run with that id, if one has begun within a day.
func (s *Store) Stored(runID string) (stored StoredRun, found bool, err error) {
	stored, found, err = s.result(runID).Get()
	switch {
	case errors.Is(err, state.ErrDamaged):
		err = fmt.Errorf("%w (%w)", ErrResultLost, err)
	case err != nil:
		err = fmt.Errorf("cannot tell whether this runId has run before: %w", err)
	}
	return stored, found, err
}

// LatestStored is Stored once any dead run with that id has been closed. It
// also finds a result that is only in that run's journal.
func (s *Store) LatestStored(ctx context.Context, runID string) (stored StoredRun, found bool, err error) {
	err = s.closeInTurn(ctx, func(dead *State) bool { return dead.HasID(runID) }, func(dead *Run) {
		if dead.state.ended != nil && !dead.state.done[stepResult] {
			stored, found = StoredRun{Prompt: dead.state.begun.Prompt, Result: dead.state.ended}, true
		}
	})
	if found || err != nil {
		return stored, found, err
	}
	return s.Stored(runID)
}

func (r *Run) storeResult() error {
	result := r.store.result(r.state.begun.Identity.RunID)
	// One that the run stored before it died may have more than its journal does.
	if stored, _, _ := result.Get(); stored.Result != nil && stored.Result.Event.EventID == r.state.begun.Identity.EventID {
		return nil
	}
	return result.Put(StoredRun{Prompt: r.state.begun.Prompt, Result: r.state.ended})
}
