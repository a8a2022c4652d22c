package main

import (
	"runtime"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestAShortCampaignLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	result := runCampaign(t, options{seed: 1, runs: 60, real: 3, parallel: 4, fullDisk: runtime.GOOS == "linux"})
	t.Log(result)
	for _, defect := range result.defects {
		t.Error(defect)
	}
	for _, what := range []measure{completed, recovered, launchersSignalled, metBadConductor} {
		if result.counts[what] == 0 {
			t.Errorf("the campaign proves little: 0 %s", what)
		}
	}
}

// Each wrapper undoes one guarantee from outside, before every command.
func TestTheAuditCatchesABrokenLauncher(t *testing.T) {
	launcher := harness.Launcher(t)
	for _, test := range []struct {
		sabotage string
		want     measure
	}{
		{`rm -rf "$LAUNCHER_STATE_DIR"/runs/*`, lost},
		{`rm -rf "$LAUNCHER_STATE_DIR"/outbox/*.json`, lost},
		{`line=$(tail -n 1 "$LAUNCHER_STATE_DIR"/ledger.jsonl) && printf '%s\n' "$line" >>"$LAUNCHER_STATE_DIR"/ledger.jsonl`, doubled},
	} {
		wrapper := harness.New(t).Write("launcher", strings.Join([]string{"#!/bin/sh", test.sabotage, `exec '` + launcher + `' "$@"`, ""}, "\n"))
		if result := runCampaign(t, options{seed: 1, runs: 20, parallel: 4, launcher: wrapper}); result.counts[test.want] == 0 {
			t.Errorf("after %s, 0 %s:%s", test.sabotage, test.want, result)
		}
	}
}
