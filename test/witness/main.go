// Command witness runs a seeded campaign on the real CLIs, and compares what each
// event claims with what the stand-in API served. Responses take time, break off,
// lack usage or come from another model, in the main loop, sub-agents, side calls
// and compaction, while the launcher or the CLI is stopped at a random moment.
// It exits 1 on any defect.
//
// The seed fixes each run's script, faults and stop. How the processes then
// interleave is up to the machine, so a race may need several replays.
package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"rig.internal/launcher/test/harness"
)

type options struct {
	seed     uint64
	runs     int
	subjects []subject
	parallel int
	only     int    // the one run to replay, from 1; zero plays all
	launcher string // empty is $TEST_LAUNCHER, or a build of the checkout
	// rerouteUnseen lets a single side call or compaction come from another model.
	rerouteUnseen bool
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the campaign")
	flag.IntVar(&o.runs, "runs", 1000, "number of runs")
	providers := flag.String("providers", "claude-cli,claude-tmux,codex-cli", "providers to try; add @new or @fleet to a Claude one for only that version")
	flag.IntVar(&o.parallel, "parallel", 5, "runs at a time")
	flag.IntVar(&o.only, "only", 0, "replay this run, after those that it resumes, show it in full and keep its world; needs the same -seed and -providers")
	flag.StringVar(&o.launcher, "launcher", "", "absolute path of the launcher to try (default: $TEST_LAUNCHER, else build this checkout)")
	flag.BoolVar(&o.rerouteUnseen, "reroute-unseen", false, "let a single side call or compaction, too, answer as another model")
	flag.Parse()
	for name := range strings.SplitSeq(*providers, ",") {
		if subjects[name] == nil {
			exit(2, fmt.Sprintf("witness: -providers has %q; use claude-cli, claude-tmux or codex-cli", name))
		}
		o.subjects = append(o.subjects, subjects[name]...)
	}
	if o.runs < 1 || o.parallel < 1 || o.only < 0 || flag.NArg() > 0 {
		exit(2, "witness: -runs and -parallel must be at least 1, -only may not be negative, and there are no arguments")
	}

	began := time.Now()
	result := runCampaign(o, makeSessions(o))
	harness.RemovePrograms()
	fmt.Printf("seed %d, %s\n%s", o.seed, time.Since(began).Round(time.Second), result)
	if len(result.defects) > 0 {
		exit(1, fmt.Sprintf("\nReplay run N with: go run ./test/witness -seed %d -providers %s -reroute-unseen=%t -only N", o.seed, *providers, o.rerouteUnseen))
	}
}

func exit(code int, message string) {
	fmt.Fprintln(os.Stderr, message)
	os.Exit(code)
}
