package promises

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/test/harness"
)

// TestEveryStateFormatOpensWhole opens testdata/state-N for each format so far.
// A launcher of that format wrote it, and only its limits' dates were moved on:
// a run through the API, one that the conductor refused, an unfinished task
// that is yet to be delivered, and a run whose launcher was killed.
func TestEveryStateFormatOpensWhole(t *testing.T) {
	for format := 1; format <= state.Format; format++ {
		t.Run(fmt.Sprint(format), func(t *testing.T) {
			w := harness.New(t)
			if err := os.CopyFS(w.State, os.DirFS(fmt.Sprint("testdata/state-", format))); err != nil {
				t.Fatal(err)
			}
			w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
			shows := func(text string, wants ...string) {
				t.Helper()
				for _, want := range wants {
					if !strings.Contains(text, want) {
						t.Errorf("%q is not in\n%s", want, text)
					}
				}
			}
			output := func(args ...string) string { return w.Launcher(args...).Exits(0).Stdout() }

			shows(output("flush"), "runs closed: 1", "400 Bad Request")
			output("flush", "--requeue")
			var runs []string
			for _, event := range w.Ledger() {
				runs = append(runs, fmt.Sprint(event.RunID, " ", event.Outcome, " ", event.CostUSD))
			}
			shows(strings.Join(runs, ", "), "stored completed $0.0038, refused completed $0.0039232, pending failed $0.0040464, killed interrupted $0.0042928")
			if delivered := w.Delivered(); len(delivered) != 3 {
				t.Errorf("%d events were delivered, want the refused, the pending and the killed one", len(delivered))
			}

			shows(output("cooldown"), "claude-cli", "2099-12-25T10:43:29Z")
			shows(output("run", "--dry-run", "--resume", w.Ledger()[0].SessionID), "--effort low")
			shows(output("run", "--dry-run", "--task", "unfinished"), "--resume "+w.Ledger()[2].SessionID)
			server := w.Serve()
			shows(server.Call("GET", "/v1/runs/stored", nil).Body, "The stored reply.")
			shows(server.Metrics(), `ledger="9115c5991721"`, `window="five_hour"`)
		})
	}
}
