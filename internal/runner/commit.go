package runner

import (
	"bytes"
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
	// recovered says that a dead launcher may have taken some of the steps.
	recovered bool
	delivered bool
}

// commit takes a run's event to the ledger, the log and the outbox, and its
// result and work to the state directory. Every step can be repeated, and the
// journal goes last, so a death at any point loses nothing and doubles nothing.
func (r *Runner) commit(c closing) error {
	event := &c.result.Event
	kept := *c.result
	if !c.begun.Once {
		kept.Text = ""
	}
	journalErr := c.journal.Add(entry{Ended: &kept})

	var ledgerErr error
	if !c.recovered || !r.ledgerHas(event.EventID, c.begun.LedgerOffset) {
		ledgerErr = r.State.Ledger().Append(event)
	}
	r.log.Named(EventLog).Info(usage.EventType, zap.Inline(inlined{event}))
	rememberErr := r.remember(c)

	// An event that is not in the ledger keeps its journal, which would hold it
	// in the outbox; so it is posted directly.
	var sendErr, outboxErr error
	if !c.delivered {
		if ledgerErr == nil {
			outboxErr = r.Conductor.Enqueue(event)
		}
		if ledgerErr != nil || outboxErr != nil {
			sendErr = r.postDirectly(c)
		}
	}
	// A journal without its end would be closed as another event under the same id.
	if (ledgerErr != nil || sendErr != nil) && (journalErr == nil || c.recovered) {
		c.journal.Abandon()
	} else {
		journalErr = errors.Join(journalErr, c.journal.Remove())
	}
	return errors.Join(ledgerErr, outboxErr, rememberErr, journalErr)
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

func (r *Runner) postDirectly(c closing) error {
	ctx, cancel := context.WithTimeout(context.Background(), deliveryTime)
	defer cancel()
	if err := r.Conductor.Post(ctx, &c.result.Event); err != nil {
		r.log.Warn("cannot post the event, and the outbox cannot keep it", zap.String("eventId", c.result.Event.EventID), zap.Error(err))
		return err
	}
	_ = c.journal.Add(entry{Delivered: true}) // at worst, the event is posted again under its id
	return nil
}

func (r *Runner) ledgerHas(eventID string, offset int64) (found bool) {
	// An error leaves found false, and the Append that follows reports it.
	_, _ = r.State.Ledger().ReadFrom(offset, func(line usage.Entry) error {
		if !found && bytes.Contains(line.Line, []byte(eventID)) {
			event, err := line.Decode()
			found = err == nil && event.EventID == eventID
		}
		return nil
	})
	return found
}

// deliver sends a run's own event, and as much of the backlog as time allows.
// A run that was canceled still delivers.
func (r *Runner) deliver(eventID string) {
	ctx, cancel := context.WithTimeout(context.Background(), deliveryTime)
	defer cancel()
	r.Conductor.Deliver(ctx, conductor.DeliverOptions{First: eventID, Held: r.State.HasJournal})
	r.Conductor.Close(ctx)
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
	flushed := Flushed{Closed: r.Recover(ctx)}
	_, dead := r.State.Runs()
	flushed.Unclosed = len(dead)
	flushed.Backlog = r.Conductor.Deliver(ctx, conductor.DeliverOptions{Force: force, Held: r.State.HasJournal})
	if r.State.Ledger().Size() > 0 {
		r.State.Expire()
	}
	return flushed
}
