package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"rig.internal/launcher/test/harness"
)

const ccusagePackage = "test/bench/ccusage/node_modules/@ccusage/ccusage-linux-x64"

// sessionReports has both programs report by day on the same files, which are in the page cache.
func sessionReports(t harness.T, rounds int) []row {
	h := writeHomes(harness.New(t), 1e9)
	ours := h.byLauncher()
	var reported struct{ Totals counts }
	theirs := &side{World: h.World, read: func(stdout string) (work, error) {
		// Its totals are shown, and not judged, but it must have read the files of both CLIs.
		err := json.Unmarshal([]byte(stdout), &reported)
		if err == nil && reported.Totals.total() < h.served.total()*9/10 {
			err = fmt.Errorf("it counts %+v of %+v", reported.Totals, h.served)
		}
		return scripted, err
	}}
	theirs.argv = []string{install(h.World, filepath.Join(harness.Root(t), ccusagePackage, "bin/ccusage")), "daily", "--offline", "--json"}
	interleave(rounds, ours, theirs)
	return []row{
		compare("`usage --sessions` on 1 GB", "ms", ours.wall, "ccusage", theirs.wall, asFast(2)),
		compare("Its CPU time", "ms", ours.cpu, "ccusage", theirs.cpu, noTarget),
		compare("Its peak memory", "MB", ours.memory, "ccusage", theirs.memory, atMost(0.25)),
		{
			what:     fmt.Sprintf("Tokens counted, less the %d served", h.served.total()),
			launcher: "0", // or the part has failed
			beside:   fmt.Sprintf("ccusage: %+d", reported.Totals.total()-h.served.total()),
			ratio:    fmt.Sprintf("compactions are %d", h.compactions.total()),
		},
	}
}

// byLauncher is a side that fails unless it reports each kind of token as it was served.
func (h *homes) byLauncher() *side {
	argv := []string{install(h.World, harness.Launcher(h.T)), "usage", "--sessions", "--by", "day", "--output", "json"}
	return &side{World: h.World, argv: argv, read: func(stdout string) (work, error) {
		var report struct{ Total counts }
		err := json.Unmarshal([]byte(stdout), &report)
		if err == nil && report.Total != h.served {
			err = fmt.Errorf("it counts %+v of %+v", report.Total, h.served)
		}
		return scripted, err
	}}
}
