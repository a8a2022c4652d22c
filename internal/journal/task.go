package journal

import (
	"context"
	"errors"
	"fmt"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/usage"
)

// task holds the work of a task whose last run did not complete. It is dirty
// from a run's start until that run's work is stored, so work that could be
// stored nowhere still leaves a sign.
func (s *Store) task(key string) state.Document[chain.Work] {
	return state.Document[chain.Work]{Dir: s.Dir, Kind: state.Tasks, Key: key, IsSound: isWorthStoring}
}

func isWorthStoring(work chain.Work) bool {
	return work.Tools.Total > 0 || work.Tools.Total == 0 && work.Incomplete
}

// Work returns what is stored of a task's work. A record that is damaged or
// behind is Incomplete; an error means that it could not be read at all.
func (s *Store) Work(key string) (chain.Work, error) {
	work, _, err := s.task(key).Get()
	if errors.Is(err, state.ErrDamaged) {
		return chain.Work{Incomplete: true}, nil
	}
	dirty, dirtyErr := s.task(key).IsDirty()
	work.Incomplete = work.Incomplete || dirty
	if err = errors.Join(err, dirtyErr); err != nil {
		return chain.Work{}, fmt.Errorf("cannot read the task's earlier work, and will not repeat it blind: %w", err)
	}
	return work, nil
}

// LatestWork is Work for the holder of the task's lock. It first closes the
// task's dead runs, and takes over the work of one that cannot be stored.
func (s *Store) LatestWork(ctx context.Context, key string) (chain.Work, error) {
	var unstored *chain.Work
	err := s.closeInTurn(ctx, func(dead *State) bool { return dead.holdsTask(key) }, func(dead *Run) {
		if dead.state.work == nil || dead.state.done[stepTask] {
			return
		}
		unstored = new(dead.unfinishedWork())
		// Unless its journal learns of this, the same work is handed over again, without what follows it.
		if dead.writeLast(Entry{Done: stepTask}) != nil {
			unstored.Incomplete = true
		}
	})
	switch {
	case err != nil:
		return chain.Work{}, err
	case unstored != nil:
		return *unstored, nil
	}
	return s.Work(key)
}

// ErrUnmarked says that a task's runs can leave no sign of their work.
var ErrUnmarked = errors.New("the task cannot be marked as begun")

// HoldTask makes the run responsible for storing its task's work.
func (r *Run) HoldTask(work chain.Work) error {
	err := r.Add(Entry{Work: &work})
	if markErr := r.store.task(r.state.begun.Identity.Task).SetDirty(true); markErr != nil {
		return fmt.Errorf("%w: %w", ErrUnmarked, markErr)
	}
	return err
}

// unfinishedWork is what the task's next run must know of this one.
func (r *Run) unfinishedWork() chain.Work {
	switch ended := r.state.ended; {
	case ended == nil:
		return r.state.workSoFar()
	case ended.Event.Outcome == usage.Completed:
		return chain.Work{}
	}
	return *r.state.work
}

func (r *Run) storeWork() (err error) {
	task := r.store.task(r.state.begun.Identity.Task)
	if work := r.unfinishedWork(); isWorthStoring(work) {
		err = task.Put(work)
	} else {
		err = task.Delete()
	}
	if err != nil {
		return err
	}
	return task.SetDirty(false)
}
