package doctor

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
)

// home is a broken or unusual machine, and what becomes of one hop on it.
type home struct {
	name string
	llm  harness.Map
	// arrange changes a world that works.
	arrange func(*harness.World)
	// reason is why the hop cannot run; empty if it can.
	reason string
	// says must be in doctor's problem and in the run's error. For a hop that
	// can run, it must be among doctor's warnings and notes.
	says []string
	// rootRuns is for a home that only permissions break, as they do not bind root.
	rootRuns bool
	// after, if set, checks more of the run.
	after func(*harness.World, harness.Result)
}

// homes is filled by a file for each CLI.
var homes = slices.Concat(codexHomes, claudeHomes)

func TestDoctorAgreesWithTheRunAndNoLoginChanges(t *testing.T) {
	t.Parallel()
	for _, home := range homes {
		t.Run(home.name, func(t *testing.T) {
			t.Parallel()
			home.try(t)
		})
	}
}

func (h home) try(t *testing.T) {
	if h.rootRuns && os.Geteuid() == 0 {
		h.reason, h.says = "", nil
	}
	w := harness.New(t)
	w.LLM(h.llm)
	h.arrange(w)
	logins := loginFiles(t, w)

	exit := 0
	if h.reason != "" {
		exit = 1
	}
	hop := diagnose(t, w, exit).Hops[0]
	result := w.Run("Go.").Exits(exit).Result()

	if got := result.Event.Reason; hop.Reason != h.reason || h.reason != "" && got != h.reason {
		t.Errorf("doctor's reason is %q and the run's %q, want %q", hop.Reason, got, h.reason)
	}
	h.assertNamed(t, append(hop.Warnings, hop.Notes...), hop.Problem, result.Error)
	if asked := len(w.API.Requests()) > 0; asked != hop.Ready {
		t.Errorf("doctor says ready: %t, but a model was asked: %t", hop.Ready, asked)
	}
	if diff := cmp.Diff(logins, loginFiles(t, w)); diff != "" {
		t.Errorf("logins (-before +after):\n%s", diff)
	}
	if h.after != nil {
		h.after(w, result)
	}
}

func (h home) assertNamed(t *testing.T, remarks []string, problem, runError string) {
	t.Helper()
	for _, words := range h.says {
		if h.reason == "" {
			assertSays(t, words, remarks...)
			continue
		}
		assertSays(t, words, problem)
		assertSays(t, words, runError)
	}
}

// loginFiles returns the content of each file in the world that may hold a login.
func loginFiles(t *testing.T, w *harness.World) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if entry.Name() == "auth.json" || entry.Name() == ".credentials.json" || filepath.Base(filepath.Dir(path)) == "credentials" {
			data, _ := os.ReadFile(path) // of one that may not be read, the name and type remain
			files[path] = entry.Type().String() + string(data)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
