// Bench measures the launcher beside the vendors' SDKs and the bare CLIs, and
// prints the figures of docs/maintainers/performance.md as Markdown. It fails if a run did
// not do its work, and not if a target is missed.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"strings"

	"rig.internal/launcher/test/harness"
)

// part is one group of comparisons.
type part struct {
	name    string
	rounds  int
	measure func(t harness.T, rounds int) []row
}

func main() {
	log.SetFlags(0)
	only := flag.String("only", "", "measure only these `PARTS` of cold,stream,real,conductor,ledger,idle,sleep,turns,sessions,brief")
	rounds := flag.Int("rounds", 0, "run each side `N` times, in place of each part's own number")
	flag.Parse()
	if runtime.GOOS != "linux" || os.Getenv("TEST_LAUNCHER") == "" {
		log.Fatal("The benchmark needs Linux and a release build: run `make bench`.")
	}
	parts, err := choose(*only, *rounds)
	if err == nil {
		err = harness.Do(func(t harness.T) { bench(t, parts) })
	}
	harness.RemovePrograms()
	if err != nil {
		log.Fatalf("The benchmark failed:\n%v", err)
	}
}

func choose(only string, rounds int) ([]part, error) {
	parts := []part{
		{"cold", 60, coldRuns},
		{"stream", 7, longStreams},
		{"real", 30, realRuns},
		{"conductor", 3, silentConductor},
		{"ledger", 60, fullLedger},
		{"idle", 1, idleServer},
		{"sleep", 1, sleepingTool},
		{"turns", 1, longRuns},
		{"sessions", 7, sessionReports},
		{"brief", 7, longBriefs},
	}
	if only != "" {
		names := strings.Split(only, ",")
		parts = slices.DeleteFunc(parts, func(p part) bool { return !slices.Contains(names, p.name) })
		if len(parts) != len(names) {
			return nil, fmt.Errorf("-only %s names a part that there is not; see -h", only)
		}
	}
	if rounds > 0 {
		for i := range parts {
			parts[i].rounds = rounds
		}
	}
	return parts, nil
}

func bench(t harness.T, parts []part) {
	machine := describeMachine(t)
	var rows []row
	for _, p := range parts {
		t.Logf("measuring: %s", p.name)
		// Each part's worlds end with it, and take their files and processes along.
		must(t, harness.Do(func(t harness.T) { rows = append(rows, p.measure(t, p.rounds)...) }))
	}
	fmt.Printf("\n%s\n%s\n", table(rows), machine)
}

func must(t harness.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
