// Command chaos runs a seeded campaign against one state directory: many runs,
// several at a time, under random signals to launcher or CLI, a conductor that
// is down, slow or drops its answer, and a full disk. It then compares the runs
// started, the ledger, the conductor and the process table, and exits 1 on any
// difference.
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
	parallel int
	fullDisk bool
	launcher string // empty builds the checkout's
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the campaign")
	flag.IntVar(&o.runs, "runs", 1000, "number of runs")
	flag.IntVar(&o.real, "real", 60, "how many of them use the real CLIs")
	flag.IntVar(&o.parallel, "parallel", 4, "runs at a time")
	flag.BoolVar(&o.fullDisk, "full-disk", runtime.GOOS == "linux", "fill the disk at times; needs user namespaces")
	flag.StringVar(&o.launcher, "launcher", "", "absolute path of the launcher to try (default: build this checkout)")
	flag.Parse()
	if o.runs < 1 || o.parallel < 1 || o.real < 0 || o.real > o.runs || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "chaos: -runs and -parallel must be at least 1, and -real from 0 to -runs")
		os.Exit(2)
	}

	began := time.Now()
	err := harness.Do(func(t harness.T) {
		report := runCampaign(t, o)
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
