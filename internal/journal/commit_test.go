package journal

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/usage"
)

// writes are those of a commit, in order. "task" and "result" are made by the
// state directory itself, so a fault reaches them by way of their folders.
var writes = []string{"end", "ledger", "done ledger", "done log", "task", "done task", "result", "done result", "outbox", "done outbox", "remove"}

type killed struct{}

// commitWith commits a run whose writes go through around, until that kills it.
func commitWith(t *testing.T, run *Run, end Ending, s *sinks, around func(string, func() error) error) {
	t.Helper()
	defer func() {
		if cause := recover(); cause != nil && cause != (killed{}) {
			panic(cause)
		}
		s.around = justWrite
		run.Close()
	}()
	s.around = around
	_, _ = run.Commit(t.Context(), end)
}

// block makes a folder of the state directory unwritable, also to root.
func block(t *testing.T, store *Store, folder string) (unblock func()) {
	t.Helper()
	path := filepath.Join(store.Dir.Path, folder)
	must(t, os.Rename(path, path+".away"))
	must(t, os.WriteFile(path, nil, 0o600))
	return func() {
		must(t, os.Remove(path))
		must(t, os.Rename(path+".away", path))
	}
}

// failing fails the named writes with an error until it is undone.
func failing(t *testing.T, store *Store, names ...string) (around func(string, func() error) error, undo func()) {
	t.Helper()
	var unblocks []func()
	for _, name := range names {
		if name == "task" || name == "result" {
			unblocks = append(unblocks, block(t, store, name+"s"))
		}
	}
	around = func(name string, write func() error) error {
		if slices.Contains(names, name) {
			return errDisk
		}
		return write()
	}
	return around, func() {
		for _, unblock := range unblocks {
			unblock()
		}
	}
}

// expectOneEventAndNoReplay lets later launchers close the run, and checks all that it left.
func expectOneEventAndNoReplay(t *testing.T, store *Store, s *sinks, outcome usage.Outcome) {
	t.Helper()
	for range 2 {
		store.Recover(t.Context(), Recovery{})
	}
	events := s.recorded(t)
	if len(events) != 1 || events[0].Outcome != outcome || events[0].OutputTokens != 1000 {
		t.Fatalf("want one %s event of 1000 tokens in the ledger, got %+v", outcome, events)
	}
	if diff := cmp.Diff(events, append(s.kept["e1"], s.posted["e1"]...)); diff != "" {
		t.Errorf("what the conductor gets (-ledger +conductor):\n%s", diff)
	}
	work, err := store.LatestWork(t.Context(), "task")
	must(t, err)
	work.Incomplete = false // a doubt on top of the whole work does no harm
	if diff := cmp.Diff(pushed(), work); diff != "" {
		t.Errorf("the task's work (-want +got):\n%s", diff)
	}
	stored, _, err := store.LatestStored(t.Context(), "run-e1")
	must(t, err)
	if diff := cmp.Diff(&events[0], &stored.Result.Event); diff != "" {
		t.Errorf("the stored result (-ledger +stored):\n%s", diff)
	}
	if store.Dir.HasJournal("e1") {
		t.Error("the journal is left")
	}
}

func TestACommitMakesTheseWrites(t *testing.T) {
	store, s := newStore(t)
	run, end := beginAndPush(t, store, "e1")
	var made []string
	commitWith(t, run, end, s, func(name string, write func() error) error {
		made = append(made, name)
		return write()
	})
	want := slices.DeleteFunc(slices.Clone(writes), func(name string) bool { return name == "task" || name == "result" })
	if diff := cmp.Diff(want, made); diff != "" {
		t.Errorf("the tests below miss a write (-listed +made):\n%s", diff)
	}
	expectOneEventAndNoReplay(t, store, s, usage.Failed)
}

func TestEachStepOfACommitCanFail(t *testing.T) {
	for _, name := range writes {
		t.Run(name, func(t *testing.T) {
			store, s := newStore(t)
			run, end := beginAndPush(t, store, "e1")
			around, undo := failing(t, store, name)
			commitWith(t, run, end, s, around)
			undo()
			expectOneEventAndNoReplay(t, store, s, usage.Failed)
		})
	}
}

// A kill just after one write is a kill just before the next, so killing on
// both sides of the others also covers "task" and "result".
func TestACommitCanBeKilledAtEachStep(t *testing.T) {
	for _, name := range slices.DeleteFunc(slices.Clone(writes), func(name string) bool { return name == "task" || name == "result" }) {
		for _, when := range []string{"before", "after"} {
			t.Run(when+" "+name, func(t *testing.T) {
				store, s := newStore(t)
				run, end := beginAndPush(t, store, "e1")
				commitWith(t, run, end, s, func(made string, write func() error) error {
					if made != name {
						return write()
					}
					if when == "after" {
						must(t, write())
					}
					panic(killed{})
				})
				outcome := usage.Failed
				if when == "before" && name == "end" {
					outcome = usage.Interrupted
				}
				expectOneEventAndNoReplay(t, store, s, outcome)
			})
		}
	}
}

func TestAFullDiskLeavesOneEventAndNoBlankTask(t *testing.T) {
	store, s := newStore(t)
	run, end := beginAndPush(t, store, "e1")
	around, undo := failing(t, store, "end", "ledger", "task", "result", "outbox")
	commitWith(t, run, end, s, around)
	undo()
	store.Recover(t.Context(), Recovery{Post: true})

	if posted := s.posted["e1"]; len(posted) != 1 || len(s.recorded(t))+len(s.kept) > 0 {
		t.Errorf("want one posted event and no other; posted %+v, recorded %+v", posted, s.recorded(t))
	}
	work, err := store.LatestWork(t.Context(), "task")
	must(t, err)
	if !work.Incomplete {
		t.Errorf("the next run would start from %+v", work)
	}
	if stored, found, _ := store.LatestStored(t.Context(), "run-e1"); !found || stored.Result != nil {
		t.Errorf("the run id must be known, with no result; got %+v", stored)
	}
}

func TestWorkThatCannotBeStoredIsHandedOverOnce(t *testing.T) {
	store, s := newStore(t)
	run, end := beginAndPush(t, store, "e1")
	around, undo := failing(t, store, "task", "result")
	commitWith(t, run, end, s, around)

	work, err := store.LatestWork(t.Context(), "task")
	must(t, err)
	if diff := cmp.Diff(pushed(), work); diff != "" {
		t.Errorf("the work, while the disk is still full (-want +got):\n%s", diff)
	}
	if stored, _, _ := store.LatestStored(t.Context(), "run-e1"); stored.Result == nil || stored.Result.Text != "Half done." {
		t.Errorf("the result, while the disk is still full: %+v", stored)
	}

	undo()
	next := begin(t, store, "e2")
	must(t, next.HoldTask(work))
	_, err = next.Commit(t.Context(), Ending{Outcome: usage.Completed, Work: work})
	must(t, err)
	store.Recover(t.Context(), Recovery{})
	work, err = store.Work("task")
	must(t, err)
	if diff := cmp.Diff(chain.Work{}, work); diff != "" {
		t.Errorf("the older run brought a completed task back:\n%s", diff)
	}
}

func TestALedgerThatCannotBeReadGetsNoSecondEvent(t *testing.T) {
	store, s := newStore(t)
	run, end := beginAndPush(t, store, "e1")
	around, _ := failing(t, store, "done ledger", "remove")
	commitWith(t, run, end, s, around)

	store.Ledger = unreadable{s}
	if closed := store.Recover(t.Context(), Recovery{}); closed != 0 {
		t.Errorf("closed %d runs blind", closed)
	}
	store.Ledger = s
	expectOneEventAndNoReplay(t, store, s, usage.Failed)
}

type unreadable struct{ Ledger }

func (unreadable) ReadFrom(int64, func(usage.Entry) error) (int64, error) { return 0, errDisk }
