package promises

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

// filesIn returns a directory's files by relative path.
func filesIn(t *testing.T, dir string) map[string]string {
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

// oldWorld holds testdata/state-N, which a launcher of that format wrote: a run
// through the API, one that the conductor refused, an unfinished task that is
// yet to be delivered, and runs on an API, Claude and Codex whose launchers were
// killed. Only its limits' dates were moved on, and its paths made to start at $WORLD.
func oldWorld(t *testing.T, format int) *harness.World {
	t.Helper()
	w := harness.NewOnFake(t)
	for name, content := range filesIn(t, fmt.Sprint("testdata/state-", format)) {
		w.Write(name, strings.ReplaceAll(content, "$WORLD", w.Dir))
	}
	return w
}

func TestEveryStateFormatOpensWhole(t *testing.T) {
	for format := 1; format <= state.Format; format++ {
		t.Run(fmt.Sprint(format), func(t *testing.T) {
			w := oldWorld(t, format)
			shows := func(text string, wants ...string) {
				t.Helper()
				for _, want := range wants {
					if !strings.Contains(text, want) {
						t.Errorf("%q is not in\n%s", want, text)
					}
				}
			}
			output := func(args ...string) string { return w.Launcher(args...).Exits(0).Stdout() }

			shows(output("flush"), "runs closed: 3", "400 Bad Request")
			output("flush", "--requeue")
			var runs []string
			for _, event := range w.Ledger() {
				runs = append(runs, fmt.Sprint(event.RunID, " ", event.Outcome, " ", event.CostUSD))
			}
			shows(strings.Join(runs, ", "), "stored completed $0.0038, refused completed $0.0039232, pending failed $0.0040464, killed interrupted $0.0042928")
			shows(strings.Join(runs, ", "), "killed-claude interrupted $0.0034, killed-codex interrupted $0.0017")
			if delivered := w.Delivered(); len(delivered) != 5 {
				t.Errorf("%d events were delivered, want the refused, the pending and the three killed ones", len(delivered))
			}

			shows(output("cooldown"), "claude-cli", "2099-12-25T10:43:29Z")
			shows(output("run", "--dry-run", "--resume", w.Ledger()[0].SessionID), "--effort low")
			shows(output("run", "--dry-run", "--task", "unfinished"), "--resume "+w.Ledger()[2].SessionID)
			server := w.Serve()
			shows(server.Call("GET", "/v1/runs/stored", nil).Body, "The stored reply.")
			shows(server.Metrics(), `ledger="9115c5991721"`, `window="five_hour"`)
			// Naming the hop tries it in spite of its cooldown.
			if resumed := w.Run("More.", "--resume", w.Ledger()[4].SessionID, "--provider", "claude-cli").Exits(0).Result().Event; !resumed.Resumed || resumed.InputTokens != harness.FakeCallInput {
				t.Errorf("the killed run's session was not resumed: %+v", resumed)
			}
		})
	}
}

func TestANewerStateFormatIsRefusedAndNeverRewritten(t *testing.T) {
	t.Parallel()
	w := oldWorld(t, state.Format)
	w.Write("state/format", fmt.Sprintln(state.Format+1))
	before := filesIn(t, w.State)
	for _, args := range [][]string{{"run", "Work."}, {"flush"}, {"cooldown", "clear"}, {"serve", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0"}} {
		if refusal := w.Launcher(args...).Exits(2).Stderr(); !strings.Contains(refusal, "upgrade") {
			t.Errorf("%s says %q", args[0], refusal)
		}
	}
	if diff := cmp.Diff(before, filesIn(t, w.State)); diff != "" {
		t.Errorf("the directory changed:\n%s", diff)
	}
}
