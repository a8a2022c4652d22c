package history

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"go.uber.org/zap"

	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/test/expect"
	"rig.internal/launcher/usage"
)

func minute(n int) time.Time { return time.Date(2001, 1, 1, 0, n, 0, 0, time.UTC) }

func line(eventID, runID string, endedAt int) string {
	event := usage.Event{Type: usage.EventType, SchemaVersion: 1, EventID: eventID, RunID: runID, Timestamp: minute(endedAt), Outcome: usage.Completed}
	return string(expect.Must(json.Marshal(event))) + "\n"
}

// newHistory has records off, and a ledger of these lines.
func newHistory(t *testing.T, lines ...string) (History, *[]string) {
	machine := expect.Must(setup.NewMachine([]string{"LAUNCHER_STATE_DIR=" + t.TempDir(), record.DaysVariable + "=0"}, zap.NewNop()))
	if err := os.WriteFile(machine.State.Ledger().Path, []byte(strings.Join(lines, "")), 0o600); err != nil {
		t.Fatal(err)
	}
	var warnings []string
	return History{Machine: machine, Warn: func(warning string) { warnings = append(warnings, warning) }}, &warnings
}

func begin(t *testing.T, h History, id string) *journal.Run {
	run := expect.Must(h.Machine.Journal.Begin(journal.Begun{Identity: journal.Identity{EventID: id, RunID: id}, Started: time.Now()}))
	t.Cleanup(run.Close)
	if err := run.Add(journal.Entry{Launched: &journal.Launched{Record: usage.Attempt{Name: "main", Model: "m"}}}); err != nil {
		t.Fatal(err)
	}
	return run
}

func list(t *testing.T, h History, query Query) (listed []string) {
	entries, more, err := h.List(query)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		listed = append(listed, entry.Event.EventID+" "+string(entry.State))
	}
	return append(listed, fmt.Sprint("more ", more))
}

func TestBackwardReadsEachWholeLineOnce(t *testing.T) {
	for _, sizes := range [][]int{
		{}, {1}, {chunkBytes - 1, chunkBytes - 1}, {5, chunkBytes, 5}, {3 * chunkBytes, 7, chunkBytes - 2}, slices.Repeat([]int{999}, 900),
	} {
		for _, torn := range []string{"", "half a line", strings.Repeat("t", chunkBytes+1)} {
			var want, got []string
			var text strings.Builder
			for i, size := range sizes {
				want = append(want, strings.Repeat(string(rune('a'+i%19)), size))
				text.WriteString(want[i] + "\n")
			}
			path := filepath.Join(t.TempDir(), "ledger")
			err := errors.Join(os.WriteFile(path, []byte(text.String()+torn), 0o600), readBackward(path, func(line []byte) bool {
				got = append(got, string(line))
				return true
			}))
			slices.Reverse(got)
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%d lines and %d torn bytes: read %d lines, error %v", len(sizes), len(torn), len(got), err)
			}
		}
	}
}

func TestListPutsRunsInFlightFirstWithRecordsOff(t *testing.T) {
	h, warnings := newHistory(t, line("old", "old", 1), "{damaged\n", line("new", "new", 3), line("closed-late", "x", 2))
	begin(t, h, "alive")
	begin(t, h, "dead").Close()

	expect.Equal(t, "all", list(t, h, Query{Limit: 9}), []string{"alive running", "dead orphaned", "new ended", "closed-late ended", "old ended", "more false"})
	expect.Equal(t, "warnings", *warnings, []string{h.Machine.State.Ledger().Path + ": damaged lines left out: 1"})
	expect.Equal(t, "since", list(t, h, Query{Limit: 9, Since: minute(3)}), []string{"alive running", "dead orphaned", "new ended", "more false"})
	query := Query{Limit: 1}
	expect.Equal(t, "error", query.Where.Set("model=m"), nil)
	expect.Equal(t, "where", list(t, h, query), []string{"alive running", "more true"})

	run := expect.Must(h.Read(expect.Must(h.Find("dead"))))
	expect.Equal(t, "the orphan", []any{run.RunID, run.State, run.Attempts[0].Hop}, []any{"dead", record.Orphaned, "main"})
}

func TestListPicksRunsByState(t *testing.T) {
	h, _ := newHistory(t, line("old", "old", 1))
	begin(t, h, "alive")
	begin(t, h, "dead").Close()
	for conditions, want := range map[string][]string{
		"state=orphaned":            {"dead orphaned"},
		"state!=ended":              {"alive running", "dead orphaned"},
		"state=running state=ended": {"alive running", "old ended"},
		"state!=running run=old":    {"old ended"},
	} {
		query := Query{Limit: 9}
		for condition := range strings.FieldsSeq(conditions) {
			expect.Equal(t, condition, query.Where.Set(condition), nil)
		}
		expect.Equal(t, conditions, list(t, h, query), append(want, "more false"))
	}
	expect.Equal(t, "a slip", fmt.Sprint(new(Filter).Set("state=failed")), "state is one of running, orphaned, ended")
	expect.Equal(t, "an unknown key's advice has state", strings.HasSuffix(fmt.Sprint(new(Filter).Set("stat=ended")), ", state"), true)
}

func TestListReadsOnlyTheEndOfALongLedger(t *testing.T) {
	lines := []string{"{a damaged line, of which a reader would warn\n"}
	for n := range 2 * maxOlder {
		lines = append(lines, line(fmt.Sprint("e", n), "r", n))
	}
	h, warnings := newHistory(t, lines...)
	expect.Equal(t, "latest", list(t, h, Query{Limit: 1}), []string{"e1999 ended", "more true"})
	expect.Equal(t, "since", list(t, h, Query{Limit: 9, Since: minute(1999)}), []string{"e1999 ended", "more false"})
	expect.Equal(t, "last", expect.Must(h.Find("last")).Event.EventID, "e1999")
	expect.Equal(t, "warnings", *warnings, nil)
}

func TestFind(t *testing.T) {
	lines := []string{line("e-short", "job", 0), line("019a-1", "nightly", 1), line("019a-2", "nightly", 2), line("019b-1", `say "é"`, 3)}
	for n := range 2 * maxCandidates {
		lines = append(lines, line(fmt.Sprint("f", n), fmt.Sprint("job-", n), 4+n))
	}
	h, warnings := newHistory(t, lines...)
	for name, want := range map[string]string{"019a-1": "019a-1", "019b": "019b-1", "night": "019a-2", `say "é`: "019b-1", "job": "e-short", "last": "f9"} {
		entry, err := h.Find(name)
		expect.Equal(t, name, fmt.Sprint(entry.Event.EventID, err), want+"<nil>")
	}
	for name, want := range map[string]error{"019a": ErrAmbiguous, "job-": ErrAmbiguous, "ightly": ErrNotFound, "": ErrNotFound, "../ledger": ErrNotFound} {
		if _, err := h.Find(name); !errors.Is(err, want) {
			t.Errorf("%q: %v, want %v", name, err, want)
		}
	}
	if _, err := h.ByID("night"); !errors.Is(err, ErrNotFound) {
		t.Errorf("the start of an id is taken for one: %v", err)
	}
	expect.Equal(t, "warnings", *warnings, nil)
	expect.Equal(t, "a repeated id", expect.Must(h.Find("nightly")).Event.EventID, "019a-2")
	if len(*warnings) != 1 || !strings.Contains((*warnings)[0], "019a-1") {
		t.Errorf("the earlier run of that id is not named: %q", *warnings)
	}
}
