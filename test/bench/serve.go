package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/sample"
)

const (
	ledgerEvents = 1_000_000
	idleTime     = 20 * time.Second
)

func fullLedger(t harness.T, rounds int) []row {
	v := vendors()[0]
	full, fresh := v.byLauncher(onFakeCLI(t, flood{})), v.byLauncher(onFakeCLI(t, flood{}))
	ledger, err := os.OpenFile(full.Write(full.State+"/ledger.jsonl", ""), os.O_WRONLY, 0)
	must(t, err)
	must(t, errors.Join(sample.Write(ledgerEvents, ledger, io.Discard), ledger.Sync(), ledger.Close()))
	interleave(rounds, full, fresh)

	began := time.Now()
	server := full.Serve()
	scrape := func() series {
		var answer harness.Response
		server.Await("a scrape to be answered", func() bool { // on a busy machine the first may time out
			answer, err = harness.Fetch(http.MethodGet, server.MetricsURL+"/metrics", "", nil)
			return err == nil
		})
		if counted, want := runsTotal(t, answer.Body), ledgerEvents+1+rounds; counted != want {
			t.Fatalf("a scrape counts %d runs, want %d", counted, want)
		}
		took := time.Since(began)
		began = time.Now()
		return series{milliseconds(took)}
	}
	return []row{
		compare("Cold run, a million events in the ledger", "ms", full.wall, "new ledger", fresh.wall, atMost(1.1)),
		alone("From the start of `serve` to its first scrape of them", "ms", scrape()),
		alone("The next scrape", "ms", scrape()),
		alone("Resident memory after it", "MB", resident(t, server)),
	}
}

func runsTotal(t harness.T, exposition string) (runs int) {
	for line := range strings.Lines(exposition) {
		if strings.HasPrefix(line, "launcher_runs_total{") {
			count, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			must(t, err)
			runs += int(count)
		}
	}
	return runs
}

// idleServer measures a server that has done a run, delivered it, and been scraped.
func idleServer(t harness.T, _ int) []row {
	w := vendors()[0].byLauncher(onFakeCLI(t, flood{})).World
	w.Env["CONDUCTOR_BASE_URL"] = w.Conductor.URL
	server := w.Serve()
	if text := server.Run(harness.Map{"prompt": prompt}).Text; text != reply || runsTotal(t, server.Metrics()) != 1 {
		t.Fatalf("the server replied %q, or did not count the run", text)
	}
	harness.Eventually(t, "the event's delivery", func() bool { return len(w.Delivered()) == 1 })

	share := cpuShare(t, server.Pid(), idleTime)
	return []row{
		under("Idle `serve`, resident memory", "MB", resident(t, server), 25),
		under(fmt.Sprintf("Idle `serve`, CPU over %.0f s", idleTime.Seconds()), "% of a core", series{share}, 0.1),
	}
}

func resident(t harness.T, server *harness.Server) series {
	process, err := procfs.NewProc(server.Pid())
	must(t, err)
	status, err := process.NewStatus()
	must(t, err)
	return series{megabytes(int(status.VmRSS))}
}
