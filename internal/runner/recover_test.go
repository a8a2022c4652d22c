package runner

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"go.uber.org/zap"

	"rig.internal/launcher/usage"
)

func replayed(journal []byte) *history {
	var h history
	for line := range bytes.Lines(journal) {
		h.replay(line)
	}
	return &h
}

// FuzzJournal holds that a torn line changes nothing, and that whatever is left
// closes as an event that the ledger can take.
func FuzzJournal(f *testing.F) {
	seeds, _ := filepath.Glob("../../test/promises/testdata/state-*/state/runs/*.jsonl")
	if len(seeds) == 0 {
		f.Fatal("the stored state directories have no journal")
	}
	for _, path := range seeds {
		journal, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(journal)
	}
	f.Add([]byte(`{"begun":{"identity":{"eventId":"e"}}}
{"work":{}}
{"tool":{"name":"Bash"}}
{"settled":{"record":{"outcome":"failed","usage":[{"model":"m","inputTokens":1}]},"lost":true}}
{"remembered":true}`))
	r, err := New([]string{"LAUNCHER_STATE_DIR=" + f.TempDir()}, zap.NewNop())
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, journal []byte) {
		h := replayed(journal)
		if torn := replayed(append(bytes.Clone(journal), "\n"+`{"delivered":true,"ended":{`...)); !reflect.DeepEqual(h, torn) {
			t.Fatalf("a torn line changed %+v to %+v", h, torn)
		}
		if h.begun == nil {
			return
		}
		event := r.interrupted(h, time.Unix(1e9, 0)).Event
		if _, err := json.Marshal(event); err != nil || event.Outcome != usage.Interrupted || event.DurationMs < 0 {
			t.Fatalf("closed as %+v: %v", event, err)
		}
	})
}
