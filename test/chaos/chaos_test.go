package main

import (
	"fmt"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestAShortCampaignLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	result := runCampaign(t, options{seed: 1, runs: 60, real: 3, parallel: 4})
	assertSound(t, result, completed, recovered, launchersSignalled, metBadConductor)
}

func TestServersThatAreKilledAndDrainedKeepOneRunForEachID(t *testing.T) {
	t.Parallel()
	result := playKinds(options{seed: 1, episodes: 12, parallel: 4}, serverKinds)
	assertSound(t, result, serversKilled, serversDrained, deletes, answeredAgain, tasksResumed, tasksHandedOn)
}

// assertSound checks that a report has no defect, though each of the measures was met.
func assertSound(t *testing.T, result report, met ...measure) {
	t.Helper()
	for _, defect := range result.defects {
		t.Error(defect)
	}
	assertCounts(t, result, met...)
}

func assertCounts(t *testing.T, result report, measures ...measure) {
	t.Helper()
	for _, what := range measures {
		if result.counts[what] == 0 {
			t.Errorf("0 %s:%s", what, result)
		}
	}
}

// sabotaged returns a launcher that first runs a script in the state directory.
func sabotaged(t *testing.T, script string) string {
	t.Helper()
	wrapper := fmt.Sprintf("#!/bin/sh\n(cd \"$LAUNCHER_STATE_DIR\" || exit\n%s\n) 2>/dev/null\nexec '%s' \"$@\"\n", script, harness.Launcher(t))
	return harness.New(t).Write("launcher", wrapper)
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
			assertCounts(t, runCampaign(t, options{seed: 1, runs: 20, parallel: 1, launcher: sabotaged(t, test.sabotage)}), test.want...)
		})
	}
}

func TestTheAuditCatchesABrokenServer(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		sabotage string
		signal   syscall.Signal
		want     []measure
	}{
		"no results":  {`rm -f results/*`, syscall.SIGTERM, []measure{ranTwice, doubled, conflicting}},
		"no tasks":    {`rm -f tasks/*`, syscall.SIGTERM, []measure{replayed}},
		"no recovery": {`rm -f runs/*`, syscall.SIGKILL, []measure{scratchLeft}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := episodePlan{
				viaServer: true, signal: test.signal, after: toolStarted,
				tasks: []taskPlan{{provider: "claude-cli", nextProvider: "claude-cli", crashes: true, callers: 1}},
			}
			assertCounts(t, playEpisode(options{launcher: sabotaged(t, test.sabotage)}, p), test.want...)
		})
	}
}

func TestTheAuditFindsAJournalThatIsLeft(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("state/runs/left.jsonl", "{}\n")
	result := newReport()
	result.checkLeftovers(w, "the world", 0)
	assertCounts(t, result, journalsLeft)
}
