package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/test/harness"
)

// faultsFiles returns a directory's files by relative path.
func faultsFiles(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// faultsOldWorld holds what a launcher of that format left after three runs on
// the fake CLI: "refused", whose event the conductor refused; "pending", which
// ran out of quota in mid-task; and "dead", whose launcher was killed.
func faultsOldWorld(t *testing.T, format int) *harness.World {
	t.Helper()
	w := harness.NewOnFake(t)
	for name, content := range faultsFiles(t, fmt.Sprint("testdata/state/", format)) {
		w.Write(name, strings.ReplaceAll(content, "$WORLD", w.Dir))
	}
	return w
}

func TestFaultsEveryStateFormatOpensWhole(t *testing.T) {
	t.Parallel()
	for format := 1; format <= state.Format; format++ {
		w := faultsOldWorld(t, format)
		w.Launcher("flush", "--requeue").Exits(0)
		want := map[string]string{"refused": "completed 100", "pending": "failed 100", "dead": "interrupted 100"}
		ledger, delivered := map[string]string{}, map[string]string{}
		for _, event := range w.Ledger() {
			ledger[event.RunID] += fmt.Sprint(event.Outcome, " ", event.InputTokens)
		}
		for _, event := range w.Delivered() {
			delivered[event.RunID] += fmt.Sprint(event.Outcome, " ", event.InputTokens)
		}
		if diff := cmp.Diff(want, ledger) + cmp.Diff(want, delivered); diff != "" {
			t.Errorf("format %d, ledger and conductor (-want +got):\n%s", format, diff)
		}

		stored := w.Serve().Run(harness.Map{"prompt": "Reply.", "runId": "refused"})
		if stored.Text != "done" || w.Read("fake.log") != "" {
			t.Errorf("format %d: the stored result was not returned: %+v", format, stored)
		}
		// Naming the hop tries it whether or not its cooldown has run out by now.
		if resumed := w.Run("More.", "--resume", stored.Event.SessionID, "--provider", "claude-cli").Exits(0).Result(); resumed.Event.Effort != "low" {
			t.Errorf("format %d: the session lost its override: %+v", format, resumed)
		}
		if task := w.Run("Work.", "--task", "unfinished", "--provider", "claude-cli").Exits(0).Result(); !task.Event.Resumed {
			t.Errorf("format %d: the task was not continued: %+v", format, task)
		}
	}
}

func TestFaultsANewerStateFormatIsRefusedAndNeverRewritten(t *testing.T) {
	t.Parallel()
	w := faultsOldWorld(t, state.Format)
	w.Write("state/format", fmt.Sprintln(state.Format+1))
	before := faultsFiles(t, w.State)
	for _, args := range [][]string{{"run", "Work."}, {"flush"}, {"cooldown", "clear"}, {"serve", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"}} {
		if refusal := w.Launcher(args...).Exits(2).Stderr(); !strings.Contains(refusal, "upgrade") {
			t.Errorf("%s says %q", args[0], refusal)
		}
	}
	if diff := cmp.Diff(before, faultsFiles(t, w.State)); diff != "" {
		t.Errorf("the directory changed:\n%s", diff)
	}
}
