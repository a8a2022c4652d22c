package main

import (
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestTheLauncherReportsWhatTheMadeUpSessionsStandFor(t *testing.T) {
	t.Parallel()
	h := writeHomes(harness.New(t), 20e6)
	if h.compactions.total() == 0 {
		t.Error("the sessions have no compaction")
	}
	interleave(0, h.byLauncher())
}
