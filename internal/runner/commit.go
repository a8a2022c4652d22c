package runner

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/conductor"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/usage"
)

// deliveryTime keeps a slow conductor from delaying a run by more than 2 s.
const deliveryTime = 1700 * time.Millisecond

// closing is a run that has ended, and has yet to reach its sinks.
type closing struct {
	begun   begun
	journal *state.Journal
	result  *Result
	work    *chain.Work // set if the run held its task

	// The steps that a dead launcher has already taken.
	journaled, inLedger, remembered, delivered bool
}

// commit takes a run's event to the ledger, the outbox and the log, and its
// result and work to the state directory. The journal goes last, so a death at
// any point loses nothing and doubles nothing. If the disk fails, the event is
// posted directly, for as long as direct lasts.
func (r *Runner) commit(direct context.Context, c closing) error {
	event := &c.result.Event
	var journalErr, ledgerErr, rememberErr error
	if !c.journaled {
		kept := *c.result
		if !c.begun.Once {
			kept.Text = ""
		}
		journalErr = c.journal.Add(entry{Ended: &kept, Work: c.work})
	}
	if !c.inLedger {
		ledgerErr = r.State.Ledger().Append(event)
	}
	r.log.Named(EventLog).Info(usage.EventType, zap.Inline(inlined{event}))
	// If neither file has the run's end, its journal would be closed as another
	// event under the same id. So it goes before this one is sent.
	if journalErr != nil && ledgerErr != nil && event.Outcome != usage.Interrupted {
		journalErr, c.journal = errors.Join(journalErr, c.journal.Remove()), nil
	}
	if !c.remembered {
		rememberErr = r.remember(c)
	}
	handedOn, outboxErr := r.handOn(direct, c, ledgerErr == nil)
	if ledgerErr == nil && handedOn {
		return errors.Join(outboxErr, rememberErr, journalErr, c.journal.Remove())
	}
	if !c.remembered {
		_ = c.journal.Add(entry{Remembered: true}) // at worst, a task is continued from older work
	}
	c.journal.Abandon()
	return errors.Join(ledgerErr, outboxErr, rememberErr, journalErr)
}

// handOn leaves the event with the outbox, or else the conductor, and says
// whether it could. An event that is not in the ledger keeps its journal, which
// would hold it in the outbox; so it too is posted directly.
func (r *Runner) handOn(direct context.Context, c closing, inLedger bool) (handedOn bool, outboxErr error) {
	event := &c.result.Event
	if c.delivered || !c.begun.Posts {
		return true, nil
	}
	if inLedger {
		if outboxErr = r.Conductor.Keep(event); outboxErr == nil {
			return true, nil
		}
	}
	if !r.Conductor.Configured() || direct.Err() != nil {
		return false, outboxErr
	}
	if err := r.Conductor.Post(direct, event); err != nil {
		r.log.Warn("cannot post the event, and the outbox cannot keep it", zap.String("eventId", event.EventID), zap.Error(err))
		return false, outboxErr
	}
	_ = c.journal.Add(entry{Delivered: true}) // at worst, the event is posted again under its id
	return true, outboxErr
}

// remember stores what later runs need of this one.
func (r *Runner) remember(c closing) (err error) {
	id := c.begun.Identity
	switch {
	case c.work == nil:
	case c.result.Event.Outcome == usage.Completed || c.work.Tools.Total == 0:
		err = r.task(id.Task).Delete()
	default:
		err = r.task(id.Task).Put(*c.work)
	}
	if c.begun.Once {
		err = errors.Join(err, r.storedRun(id.RunID).Put(StoredRun{Prompt: c.begun.Prompt, Result: c.result}))
	}
	return err
}

// Flushed is what a Flush did and left.
type Flushed struct {
	// Closed counts the runs of dead launchers that it closed, and Unclosed those that it could not.
	Closed   int `json:"closed"`
	Unclosed int `json:"unclosed"`
	conductor.Backlog
}

// Flush closes the runs of dead launchers and delivers what is pending. With
// force it does not wait for an event's backoff to end.
func (r *Runner) Flush(ctx context.Context, force bool) Flushed {
	// New runs wait while dead ones are closed, so a slow conductor gets no longer than they would give it.
	direct, cancel := context.WithTimeout(ctx, deliveryTime)
	defer cancel()
	flushed := Flushed{Closed: r.closeDeadRuns(ctx, direct)}
	_, dead := r.State.Runs()
	flushed.Unclosed = len(dead)
	flushed.Backlog = r.Conductor.Deliver(ctx, conductor.DeliverOptions{Force: force, Held: r.State.HasJournal})
	r.State.Expire()
	return flushed
}
