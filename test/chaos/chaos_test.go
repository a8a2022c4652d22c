package main

import (
	"fmt"
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestAShortCampaignLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	result := runCampaign(t, options{seed: 1, runs: 60, real: 3, parallel: 4})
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

// Each wrapper undoes guarantees from outside, before every command.
func TestTheAuditCatchesABrokenLauncher(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		sabotage string
		want     []measure
	}{
		"no recovery": {`rm -f runs/*`, []measure{lost}},
		"no outbox":   {`rm -f outbox/*.json`, []measure{lost}},
		"everything twice": {
			`line=$(tail -n 1 ledger.jsonl) && printf '%s\n' "$line" >>ledger.jsonl
			cp outbox/*.json "$TMPDIR"; cp -n "$TMPDIR"/*.json outbox
			mkdir left && { sleep 600 >/dev/null 2>&1 & }`,
			[]measure{doubled, repeated, processesLeft},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := fmt.Sprintf("#!/bin/sh\n(cd \"$LAUNCHER_STATE_DIR\" || exit\n%s\n) 2>/dev/null\nexec '%s' \"$@\"\n", test.sabotage, harness.Launcher(t))
			result := runCampaign(t, options{seed: 1, runs: 20, parallel: 1, launcher: harness.New(t).Write("launcher", script)})
			for _, want := range test.want {
				if result.counts[want] == 0 {
					t.Errorf("0 %s:%s", want, result)
				}
			}
		})
	}
}
