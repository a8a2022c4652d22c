// Package journal keeps the one account of a run, from which its event is made
// whether it ends or its launcher dies, and commits that event exactly once. It
// also keeps what a run leaves for later ones: its task's work, its session and
// its result.
package journal

import (
	"context"
	"errors"
	"sync"

	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/internal/trace"
	"rig.internal/launcher/usage"
)

// Store holds the journals of one state directory, and where their runs end up.
type Store struct {
	Dir     state.Dir
	Ledger  Ledger
	Outbox  Outbox
	Records *record.Store
	Traces  *trace.Exporter // nil if tracing is off
	Catalog chain.Catalog   // to read and price what a dead run used
	Log     *zap.Logger
}

// Ledger is a usage.Ledger.
type Ledger interface {
	Append(*usage.Event) error
	ReadFrom(offset int64, visit func(usage.Entry) error) (next int64, err error)
	Size() int64
}

// Outbox is the way to the conductor.
type Outbox interface {
	Configured() bool
	// Keep stores an event until it is delivered; Post sends it at once instead.
	Keep(*usage.Event) error
	Post(context.Context, *usage.Event) error
}

// file is a state.Journal.
type file interface {
	Append(lines []byte) error
	AppendLast(lines []byte) error
	Sync() error
	Remove() error
	Close()
}

// Run is the journal of one run. It works on in memory when the disk fails.
// Add and Sync are safe for concurrent use.
type Run struct {
	store *Store
	file  file // nil if there is none
	// endIsSaved says that the file has the run's end.
	endIsSaved bool
	// maskedText is the reply as its record shows it. A recovery has none, as it knows no secrets.
	maskedText string

	mu    sync.Mutex
	state State
	// backlog holds the entries that the disk has refused. They go first at the
	// next try, so that the file is always a prefix of the journal.
	backlog []byte
}

// Begin starts a run's journal. Despite an error, the Run can be used.
func (s *Store) Begin(begun Begun) (*Run, error) {
	begun.Format, begun.Posts, begun.LedgerOffset = state.Format, s.Outbox.Configured(), s.Ledger.Size()
	first := Entry{Begun: &begun}
	run := &Run{store: s}
	run.state.apply(first)

	line, err := state.EncodeLine(first)
	if err != nil {
		return run, err
	}
	journal, err := s.Dir.BeginJournal(begun.Identity.EventID, line)
	if err == nil {
		run.file = journal
	}
	if begun.Once {
		err = errors.Join(err, s.result(begun.Identity.RunID).Put(StoredRun{Prompt: begun.Prompt}))
	}
	return run, err
}

// Add applies an entry and writes it.
func (r *Run) Add(entry Entry) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.state.apply(entry)
	if r.file == nil {
		return nil
	}
	line, err := state.EncodeLine(entry)
	if err != nil {
		return err
	}
	wasBehind := r.backlog != nil
	r.backlog = append(r.backlog, line...)
	lines := r.backlog
	if wasBehind {
		lines = append(lines, caughtUp...)
	}
	if err := r.file.Append(lines); err != nil {
		if !wasBehind {
			_ = r.file.AppendLast([]byte(fellBehind)) // err already says that the disk fails
		}
		return err
	}
	r.backlog = nil
	return nil
}

// These go only to the file: in memory, nothing is missing.
const (
	fellBehind = `{"behind":true}` + "\n"
	caughtUp   = `{"behind":false}` + "\n"
)

// Sync waits until what was written would outlast the machine's crash.
func (r *Run) Sync() error {
	if r.file == nil {
		return nil
	}
	return r.file.Sync()
}

// writeLast writes an entry that needs none before it, in the room that is kept for those.
func (r *Run) writeLast(entry Entry) error {
	if r.file == nil {
		return nil
	}
	line, err := state.EncodeLine(entry)
	if err != nil {
		return err
	}
	return r.file.AppendLast(line)
}

// Close lets go of the run. If its commit did not finish, a later launcher goes on with it.
func (r *Run) Close() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}
