// Command chaos runs a seeded campaign against one state directory: many runs,
// several at a time, under random signals to launcher or CLI, a conductor that
// is down, slow or drops its answer, and a full disk. It then compares the runs
// started, the ledger, the conductor and the process table, and exits 1 on any
// difference.
//
// Episodes follow, each with a state directory of its own. In one, clients
// repeat and cancel run ids while a server is killed or drained, or the disk
// fills in mid-task; then each unfinished task is run again.
//
// The seed fixes each run's CLI, fault and timing, and the outages. How the
// processes then interleave is up to the machine.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"time"

	"rig.internal/launcher/test/harness"
)

type options struct {
	seed     uint64
	runs     int
	real     int
	episodes int
	only     int // the one episode to play, from 1; zero plays all
	parallel int
	fullDisk bool
	launcher string // empty builds the checkout's
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the campaign")
	flag.IntVar(&o.runs, "runs", 1000, "number of runs")
	flag.IntVar(&o.real, "real", 60, "how many of them, at most, use the real CLIs")
	flag.IntVar(&o.episodes, "episodes", 180, "number of episodes with a server or a disk that fills")
	flag.IntVar(&o.only, "only", 0, "play only the episode of this number, and no runs")
	flag.IntVar(&o.parallel, "parallel", 4, "runs or episodes at a time")
	flag.BoolVar(&o.fullDisk, "full-disk", runtime.GOOS == "linux", "fill the disk at times; needs user namespaces")
	flag.StringVar(&o.launcher, "launcher", "", "absolute path of the launcher to try (default: build this checkout)")
	flag.Parse()
	if o.only > 0 {
		o.runs, o.episodes = 0, o.only
	}
	if min(o.runs, o.real, o.episodes, o.only) < 0 || o.runs+o.episodes == 0 || o.parallel < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "chaos: no number may be negative, and -parallel and one of -runs and -episodes must be at least 1")
		os.Exit(2)
	}

	began := time.Now()
	err := harness.Do(func(t harness.T) {
		report := newReport()
		if o.runs > 0 {
			report.add(runCampaign(t, o))
		}
		report.add(playEpisodes(o))
		fmt.Printf("seed %d, %s\n%s", o.seed, time.Since(began).Round(time.Second), report)
		for _, defect := range report.defects {
			t.Errorf("%s", defect)
		}
	})
	harness.RemovePrograms()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
