package usage_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"rig.internal/launcher/usage"
)

func appendEvent(t *testing.T, ledger usage.Ledger, id string) {
	t.Helper()
	if err := ledger.Append(&usage.Event{Type: usage.EventType, SchemaVersion: usage.SchemaVersion, EventID: id}); err != nil {
		t.Error(err)
	}
}

// readIDs returns the event ids from an offset on, with "!" for a damaged line.
func readIDs(t *testing.T, ledger usage.Ledger, offset int64) (ids []string, next int64) {
	t.Helper()
	next, err := ledger.ReadFrom(offset, func(entry usage.Entry) error {
		event, err := entry.Decode()
		if err != nil {
			event.EventID = "!"
		}
		ids = append(ids, event.EventID)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return ids, next
}

func TestLedgerUnderConcurrentWritersAndAReader(t *testing.T) {
	ledger := usage.Ledger{Path: filepath.Join(t.TempDir(), "ledger")}
	const writers, each = 8, 20
	var group sync.WaitGroup
	for writer := range writers {
		group.Go(func() {
			for i := range each {
				appendEvent(t, ledger, fmt.Sprint(writer, "-", i))
			}
		})
	}
	var seen []string
	for offset := int64(0); len(seen) < writers*each && !t.Failed(); {
		var ids []string
		ids, offset = readIDs(t, ledger, offset)
		seen = append(seen, ids...)
	}
	group.Wait()
	slices.Sort(seen)
	if distinct := slices.Compact(seen); len(distinct) != writers*each || distinct[0] == "!" {
		t.Errorf("read %d distinct events, from %q on", len(distinct), distinct[0])
	}
}

func TestATornLineCostsOnlyItself(t *testing.T) {
	ledger := usage.Ledger{Path: filepath.Join(t.TempDir(), "ledger")}
	appendEvent(t, ledger, "whole")
	appendEvent(t, ledger, "torn")
	if err := os.Truncate(ledger.Path, ledger.Size()-40); err != nil {
		t.Fatal(err)
	}
	_, offset := readIDs(t, ledger, 0)
	appendEvent(t, ledger, "later")

	if ids, _ := readIDs(t, ledger, 0); !slices.Equal(ids, []string{"whole", "!", "later"}) {
		t.Errorf("from the start: %q", ids)
	}
	if ids, _ := readIDs(t, ledger, offset); !slices.Equal(ids, []string{"later"}) {
		t.Errorf("from the tear: %q", ids)
	}
}

func TestANewerEventIsNotMisread(t *testing.T) {
	_, err := usage.Entry{Line: []byte(`{"type":"TOKEN_USAGE","schemaVersion":2,"eventId":"a","costUsd":{"micros":1}}`)}.Decode()
	if !errors.Is(err, usage.ErrNewerEvent) {
		t.Errorf("got %v", err)
	}
}

func FuzzEntryDecode(f *testing.F) {
	f.Add([]byte(`{"type":"TOKEN_USAGE","schemaVersion":1,"eventId":"a","costUsd":0.0035,"hops":[{"usage":[{"model":"m","costUsd":1e-9}]}]}`))
	f.Fuzz(func(t *testing.T, line []byte) {
		if event, err := (usage.Entry{Line: line}).Decode(); err == nil && (event.EventID == "" || event.Type != usage.EventType) {
			t.Errorf("accepted %q", line)
		}
	})
}
