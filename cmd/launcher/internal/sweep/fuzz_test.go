package sweep

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/run"
	"rig.internal/launcher/test/fuzzfile"
	"rig.internal/launcher/usage"
)

func encoded(tb testing.TB, value any) []byte {
	tb.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		tb.Fatalf("%+v cannot be stored: %v", value, err)
	}
	return data
}

func judgedManifest() *manifest {
	return &manifest{
		Format: format, ID: "abcdefgh2345", Name: "out", Verified: true, Repeats: 1, CheckTimeoutMs: 1000,
		Arms:  []setting{{Name: "first", Provider: "modal", Model: opus, Rights: "write"}, {Name: "second", Effort: "high"}},
		Tasks: []task{{Name: "one", Prompt: "Do it.", Check: "true", Base: revision{"HEAD", "5f3a"}, HeldOut: []string{"test/"}}},
		Judge: &judging{setting: setting{Name: judgeName}, Criteria: "It is tidy.", Repeats: 1},
	}
}

// FuzzManifest holds that a stored sweep never passes for a new one, or for another.
func FuzzManifest(f *testing.F) {
	f.Add(encoded(f, judgedManifest()))
	f.Add([]byte(`{"format":1,"id":"../a"}`))
	dir := f.TempDir()
	file := fuzzfile.At(f, filepath.Join(dir, manifestFile))
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, content)
		began, err := readManifest(dir)
		if err != nil {
			if !strings.Contains(err.Error(), dir) {
				t.Errorf("%q names no directory", err)
			}
			return
		}
		if marker := (&Sweep{manifest: began}).marker(); began.Format != format || filepath.Base(marker) != marker {
			t.Errorf("read as %+v", began)
		}
		now := judgedManifest()
		now.ID, now.Name, now.Verified = began.ID, began.Name, began.Verified
		if change := now.changeFrom(began); (change == "") != bytes.Equal(encoded(t, now), encoded(t, began)) {
			t.Errorf("the change from %+v is %q", began, change)
		}
	})
}

// FuzzTrial holds that a trial's file is refused by name, or else is that trial's and gives a report that adds up.
func FuzzTrial(f *testing.F) {
	event := &usage.Event{Outcome: usage.Completed, Hop: "modal", CostUSD: perCall, Priced: true, Exact: true}
	done := trial{
		Format: format, Task: "one", Arm: "first", Repeat: 1, HasDiff: true, Check: &checked{Passed: true},
		Runs:    []*try{{RunID: "a"}, {RunID: "b", Ended: true, Counts: true, Event: event}},
		Reviews: []*try{{RunID: "c", Ended: true, Counts: true, Event: event, Review: &review{"Tidy.", "PASS"}}},
	}
	f.Add(encoded(f, done))
	f.Add([]byte(`{"format":1,"task":"one","arm":"first","repeat":1,"runs":[{"event":{"costUsd":-1}}]}`))
	f.Add([]byte(`{}`))
	dir := f.TempDir()
	file := fuzzfile.At(f, filepath.Join(dir, trialFile))
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, content)
		m := judgedManifest()
		s := &Sweep{manifest: m, arms: []*player{{setting: m.Arms[0]}, {setting: m.Arms[1]}}, judge: &player{}, options: Options{Margin: 10}}
		read, other := &trial{Format: format, Task: "one", Arm: "first", Repeat: 1, arm: s.arms[0], dir: dir}, done
		other.Arm, other.arm = "second", s.arms[1]
		if err := read.load(true); err != nil {
			if !strings.Contains(err.Error(), file.Path) {
				t.Errorf("%q names no file", err)
			}
			return
		}
		var stated trial
		if json.Unmarshal(content, &stated) != nil || stated.String() != done.String() {
			t.Fatalf("it passed for the record of %s", read)
		}
		s.trials = []*trial{read, &other}
		report := s.report(false)
		encoded(t, report)
		if slices.ContainsFunc(slices.Concat(read.Runs, read.Reviews), func(run *try) bool { return run.cost() > 1e6*pricing.Dollar }) {
			return // sums of such amounts may overflow
		}
		if spend := report.Spend; spend.ArmsUSD < perCall || spend.LostUSD < 0 || spend.TotalUSD < spend.ArmsUSD+spend.JudgeUSD+spend.LostUSD {
			t.Errorf("it has cost %+v", spend)
		}
		if row := report.Trials[0]; row.Passed && (!row.CheckPassed || read.result() == nil) {
			t.Errorf("passed with no checked run: %+v", row)
		}
	})
}

// FuzzReview holds that a judge's answer is stored within its limit, and passes a trial only by saying so.
func FuzzReview(f *testing.F) {
	f.Add(encoded(f, review{"Tidy.", "PASS"}))
	f.Add(encoded(f, review{strings.Repeat("é", maxReasonBytes), "FAIL"}))
	f.Fuzz(func(t *testing.T, answer []byte) {
		got := new(Sweep).readReview(run.Result{Structured: answer, Event: usage.Event{Outcome: usage.Completed}})
		if got == nil {
			return
		}
		if len(got.Reason) > maxReasonBytes+len("…") || !utf8.ValidString(got.Reason) {
			t.Errorf("the reason is %q", got.Reason)
		}
		if reviewed := (trial{Check: &checked{Passed: true}, Reviews: []*try{{Counts: true, Review: got}}}); reviewed.passed() != (got.Verdict == "PASS") {
			t.Errorf("with the verdict %q, passed is %t", got.Verdict, reviewed.passed())
		}
	})
}
