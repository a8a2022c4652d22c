package runner

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Recover closes the runs whose launcher has died, and counts them. It ends
// their processes, and reads their usage from the CLIs' files.
func (r *Runner) Recover(ctx context.Context) (closed int) {
	// A run is about to start, and must not wait for the conductor.
	noTime, cancel := context.WithCancel(ctx)
	cancel()
	return r.closeDeadRuns(ctx, noTime)
}

// closeDeadRuns is Recover; direct is for commit.
func (r *Runner) closeDeadRuns(ctx, direct context.Context) (closed int) {
	err := r.State.EachDeadRun(ctx, func(journal *state.Journal) {
		if err := r.closeDead(direct, journal); err != nil {
			r.log.Warn("cannot finish closing the run of a dead launcher", zap.Error(err))
		} else {
			closed++
		}
	})
	if err != nil && ctx.Err() == nil {
		r.log.Warn("cannot look for the runs of dead launchers", zap.Error(err))
	}
	return closed
}

// history is a journal, replayed.
type history struct {
	begun    *begun
	attempts []usage.Attempt
	work     *chain.Work
	ended    *Result

	remembered, delivered bool

	// The latest attempt; open says that it never settled.
	launched   launched
	open       bool
	checkpoint checkpoint
	tools      chain.ToolLog
}

func (h *history) replay(line []byte) {
	var e entry
	if json.Unmarshal(line, &e) != nil {
		return // the launcher died in mid-line
	}
	switch {
	case e.Begun != nil:
		h.begun = e.Begun
	case e.Ended != nil:
		h.ended, h.work = e.Ended, e.Work
	case e.Work != nil:
		h.work = e.Work
	case e.Launched != nil:
		h.launched, h.open, h.checkpoint, h.tools = *e.Launched, true, checkpoint{}, chain.ToolLog{}
	case e.Checkpoint != nil:
		h.checkpoint = *e.Checkpoint
	case e.Tool != nil:
		h.tools.Add(*e.Tool)
	case e.Settled != nil:
		h.attempts, h.open = append(h.attempts, e.Settled.Record), false
		if h.work != nil {
			h.work = &e.Settled.Work
		}
		if e.Settled.Lost && e.Settled.Record.Outcome != usage.Skipped {
			h.checkpoint.Session = ""
		}
	case e.Remembered:
		h.remembered = true
	case e.Delivered:
		h.delivered = true
	}
}

func (r *Runner) closeDead(direct context.Context, journal *state.Journal) error {
	var h history
	lastAlive, err := journal.Read(h.replay)
	switch {
	case err != nil:
		journal.Abandon()
		return err
	case h.begun == nil:
		// The machine went down before the journal was synced, so before any CLI started.
		return errors.Join(errors.New("its journal does not say which run it was, and is dropped"), journal.Remove())
	case h.begun.Format > state.Format:
		journal.Abandon()
		return fmt.Errorf("run %s has format %d, from a newer release; upgrade the launcher", h.begun.Identity.RunID, h.begun.Format)
	}
	c := closing{begun: *h.begun, journal: journal, result: h.ended, journaled: h.ended != nil, remembered: h.remembered, delivered: h.delivered}
	if !c.journaled {
		if h.open {
			r.settleOpen(journal, &h, lastAlive)
		}
		c.result = r.interrupted(&h, lastAlive)
	}
	// What the ledger says stands, even if the journal had no room for it.
	if event := r.findEvent(h.begun.Identity.EventID, h.begun.LedgerOffset); event != nil {
		c.result.Event, c.inLedger = *event, true
	}
	c.work = h.work
	return r.commit(direct, c)
}

func (r *Runner) findEvent(eventID string, offset int64) (found *usage.Event) {
	// An error leaves nothing found, and the Append that follows reports it.
	_, _ = r.State.Ledger().ReadFrom(offset, func(line usage.Entry) error {
		if found == nil && bytes.Contains(line.Line, []byte(eventID)) {
			if event, err := line.Decode(); err == nil && event.EventID == eventID {
				found = &event
			}
		}
		return nil
	})
	return found
}

// interrupted makes the result of a run that never ended.
func (r *Runner) interrupted(h *history, lastAlive time.Time) *Result {
	event := h.begun.Requested.Event(h.attempts)
	event.Outcome, event.SessionID = usage.Interrupted, h.checkpoint.Session
	event.Resumed = h.launched.Resume != "" && event.SessionID != ""
	r.finishEvent(&event, *h.begun, lastAlive)
	return &Result{Type: resultType, Error: "interrupted: the run's launcher died before it ended", Warnings: []string{}, Event: event}
}

// settleOpen ends the attempt that was running, and books what it did.
func (r *Runner) settleOpen(journal *state.Journal, h *history, lastAlive time.Time) {
	attempt := h.launched
	if err := proc.Sweep(context.Background(), attempt.Marker); err != nil {
		r.log.Warn("cannot end every process of a dead launcher", zap.Error(err))
	}
	// With no checkpoint, no CLI was started.
	result := provider.Result{Inexact: h.checkpoint.Data != nil}
	p, known := r.Catalog.Find(attempt.Record.Provider)
	if recoverer, recovers := p.(provider.Recoverer); recovers && h.checkpoint.Data != nil {
		result = recoverer.Recover(h.checkpoint.Data)
		if found := result.Session; found != "" && h.checkpoint.Session == "" {
			if !r.claimSession(journal, checkpoint{Session: found, Data: h.checkpoint.Data}, p) {
				result = provider.Result{Inexact: true}
			}
		}
	}
	if filepath.Base(attempt.Scratch) == filepath.Base(r.scratchPath(attempt.Marker)) {
		_ = os.RemoveAll(attempt.Scratch) // it went with the pod, if this is a new one
	}

	record := chain.Settle(attempt.Record, result, r.Catalog.Prices, h.begun.Started)
	record.Outcome, record.Reason = usage.Interrupted, ""
	record.DurationMs = max(0, lastAlive.Sub(attempt.Started).Milliseconds())
	h.attempts, h.checkpoint.Session = append(h.attempts, record), result.Session
	if h.work != nil && known {
		h.work = new(h.work.After(p.Traits().Family, chain.Thread{Session: result.Session, Prompt: h.begun.Prompt}, h.tools))
	}
}

// claimSession gives a dead attempt a session that its provider found by
// likeness, unless another run has it and so counts its tokens.
func (r *Runner) claimSession(journal *state.Journal, found checkpoint, p provider.Provider) bool {
	session := r.session(found.Session)
	if _, taken := session.Get(); taken {
		return false
	}
	// The journal goes first, or a second try at closing would find the session taken.
	if journal.Add(entry{Checkpoint: &found}) == nil {
		_ = session.Put(sessionRecord{Family: p.Traits().Family}) // without it, the CLI's files name the owner
	}
	return true
}
