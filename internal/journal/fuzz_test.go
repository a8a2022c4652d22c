package journal

import (
	"errors"
	"strings"
	"testing"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/brief"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/fuzzfile"
)

// FuzzTaskDocument holds that a task with a file never passes for untouched, and that its work can be told and added to.
func FuzzTaskDocument(f *testing.F) {
	for _, document := range fuzzfile.Released(f, "tasks", "") {
		f.Add(document)
	}
	f.Add([]byte(`{"format":1}`))
	f.Add([]byte(`{"format":1,"value":{"tools":{"total":-1},"incomplete":true}}`))
	store := &Store{Dir: state.Dir{Path: f.TempDir()}}
	file := fuzzfile.Of(f, store.task("task"))
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, content)
		work, err := store.Work("task")
		if err != nil {
			if !strings.Contains(err.Error(), file.Path+": a newer release") {
				t.Errorf("refused with %q", err)
			}
			return
		}
		if work.Tools.Total < 0 || work.Tools.Total == 0 && !work.Incomplete {
			t.Fatalf("read as %+v", work)
		}
		var more chain.ToolLog
		more.Add(provider.ToolCall{Name: "Bash", Input: "git push"})
		work = work.After("claude", chain.Thread{Session: "s"}, more)
		const tokens = 1000
		if told := brief.Compose(brief.Sources{Log: work.Tools.Log(), Incomplete: work.Incomplete}, tokens); told == "" || brief.Tokens(told) > tokens {
			t.Errorf("the brief is %q", told)
		}
		if _, err := state.EncodeLine(work); err != nil {
			t.Errorf("%+v cannot be stored: %v", work, err)
		}
	})
}

// FuzzResultDocument holds that a run with a file never passes for new, and that its result can be sent.
func FuzzResultDocument(f *testing.F) {
	for _, document := range fuzzfile.Released(f, "results", "") {
		f.Add(document)
	}
	store := &Store{Dir: state.Dir{Path: f.TempDir()}}
	file := fuzzfile.Of(f, store.result("run"))
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, content)
		stored, found, err := store.Stored("run")
		if err != nil {
			if !strings.Contains(err.Error(), file.Path) || !errors.Is(err, ErrResultLost) && !strings.Contains(err.Error(), "newer release") {
				t.Errorf("refused with %q", err)
			}
			return
		}
		if _, err := state.EncodeLine(stored); err != nil || !found {
			t.Errorf("read as %+v, found %t: %v", stored, found, err)
		}
	})
}
