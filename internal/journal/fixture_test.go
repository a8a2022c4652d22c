package journal

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// recoverer is a provider whose checkpoint is the number of output tokens so far.
type recoverer struct{ provider.Provider }

func (recoverer) Traits() provider.Traits { return provider.Traits{Name: "cli"} }

const usedTwoTools = `"two tools"`

func (recoverer) Recover(checkpoint json.RawMessage) provider.Result {
	if string(checkpoint) == usedTwoTools {
		return provider.Result{Session: "s1", Turns: 2, ToolCalls: 2}
	}
	var output int64
	_ = json.Unmarshal(checkpoint, &output) // a fuzzed one counts as none
	return provider.Result{Session: "s1", Turns: 1, Calls: []usage.Call{{Model: "claude-opus-5-5", Tokens: pricing.Tokens{Output: output}}}}
}

// sinks stands in for the outbox and the conductor, and can fail any write of a commit.
type sinks struct {
	usage.Ledger
	kept, posted map[string][]usage.Event

	// around is called for each write, by name, and must call it.
	around func(name string, write func() error) error
}

func (s *sinks) Configured() bool { return true }

func (s *sinks) Append(event *usage.Event) error {
	return s.around("ledger", func() error { return s.Ledger.Append(event) })
}

func (s *sinks) Keep(event *usage.Event) error {
	return s.around("outbox", func() error {
		s.kept[event.EventID] = []usage.Event{*event}
		return nil
	})
}

func (s *sinks) Post(_ context.Context, event *usage.Event) error {
	return s.around("post", func() error {
		s.posted[event.EventID] = append(s.posted[event.EventID], *event)
		return nil
	})
}

func justWrite(_ string, write func() error) error { return write() }

func newStore(t testing.TB) (*Store, *sinks) {
	t.Helper()
	dir, err := state.Open(t.TempDir())
	must(t, err)
	s := &sinks{Ledger: dir.Ledger(), kept: map[string][]usage.Event{}, posted: map[string][]usage.Event{}, around: justWrite}
	records, _ := record.NewStore(dir, "") // the default is valid
	catalog := chain.Catalog{Providers: []provider.Provider{recoverer{}}}
	return &Store{Dir: dir, Ledger: s, Outbox: s, Records: records, Catalog: catalog, Log: zap.NewNop()}, s
}

func (s *sinks) recorded(t testing.TB) (events []usage.Event) {
	t.Helper()
	_, err := s.ReadFrom(0, func(entry usage.Entry) error {
		event, err := entry.Decode()
		events = append(events, event)
		return err
	})
	must(t, err)
	return events
}

// faultyFile sends a journal's writes through sinks.around.
type faultyFile struct {
	file
	sinks *sinks
}

func (f faultyFile) Append(lines []byte) error {
	return f.sinks.around("entry", func() error { return f.file.Append(lines) })
}

func (f faultyFile) AppendLast(lines []byte) error {
	var entry Entry
	name := "other"
	switch _ = json.Unmarshal(lines, &entry); {
	case entry.Ended != nil:
		name = "end"
	case entry.Done != "":
		name = "done " + string(entry.Done)
	}
	return f.sinks.around(name, func() error { return f.file.AppendLast(lines) })
}

func (f faultyFile) Remove() error { return f.sinks.around("remove", f.file.Remove) }

var (
	errDisk = errors.New("no space left on device")
	started = time.Date(2026, 12, 1, 10, 0, 0, 0, time.UTC)
	push    = provider.ToolCall{Name: "Bash", Input: "git push"}
)

func begin(t testing.TB, store *Store, eventID string) *Run {
	t.Helper()
	run, err := store.Begin(Begun{
		Identity:  Identity{EventID: eventID, RunID: "run-" + eventID, Task: "task"},
		Requested: chain.Requested{Hop: "cli", Provider: "cli", Model: "claude-opus-5-5"},
		Started:   started, Prompt: "hash", Once: true,
	})
	must(t, err)
	run.file = faultyFile{run.file, store.Outbox.(*sinks)}
	return run
}

func pushed() chain.Work {
	var tools chain.ToolLog
	tools.Add(push)
	return chain.Work{}.After("cli", chain.Thread{Session: "s1", Prompt: "hash", Account: "a"}, tools)
}

// attempt is the entries of one that pushes and then meets its quota.
func attempt() []Entry {
	record := usage.Attempt{Name: "cli", Provider: "cli", Model: "claude-opus-5-5"}
	result := recoverer{}.Recover([]byte("1000"))
	result.Failure = provider.Failf(provider.Quota, "out")
	return []Entry{
		{Launched: &Launched{Record: record, Started: started, Marker: "no such process", Account: "a"}},
		{Checkpoint: &Checkpoint{Session: "s1", Data: []byte("1000")}},
		{Tool: &push},
		{Settled: &Settled{Record: chain.Settle(record, result, nil, started), Work: new(pushed()), Session: new("s1")}},
	}
}

// beginAndPush returns a run that has only its commit left.
func beginAndPush(t testing.TB, store *Store, eventID string) (*Run, Ending) {
	t.Helper()
	run := begin(t, store, eventID)
	must(t, run.HoldTask(chain.Work{}))
	for _, entry := range attempt() {
		must(t, run.Add(entry))
	}
	return run, Ending{Outcome: usage.Failed, Reason: "quota", At: started.Add(time.Minute), Text: "Half done.", Work: pushed()}
}
