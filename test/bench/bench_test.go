package main

import (
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestTheFakeCLIDoesTheScriptedWork(t *testing.T) {
	for _, v := range vendors() {
		t.Run(v.program, func(t *testing.T) {
			t.Parallel()
			const events = 100
			w := onFakeCLI(t, flood{events: events, callEvery: 4})
			interleave(1, v.byLauncher(w), v.byItself(w))

			printed := 0
			for line := range strings.Lines(w.StartCommand(w.Command(v.program, v.bare...)).Exits(0).Stdout()) {
				if len(line) == 1000 {
					printed++
				}
			}
			if printed != events {
				t.Errorf("%d events have 1 KB, want %d", printed, events)
			}
		})
	}
}

func TestARunThatDidOtherWorkFailsTheBenchmark(t *testing.T) {
	t.Parallel()
	err := harness.Do(func(t harness.T) {
		w := harness.New(t)
		w.Write("bin/claude", "#!/bin/sh\necho '{\"result\":\"Done.\",\"modelUsage\":{\"m\":{\"inputTokens\":7}}}'\n")
		interleave(1, vendors()[0].byItself(w))
	})
	if err == nil || !strings.Contains(err.Error(), "input:7") {
		t.Errorf("got %v, want the wrong count named", err)
	}
}

func TestARowIsJudgedByItsMedians(t *testing.T) {
	t.Parallel()
	ours, theirs := series{30, 9, 10, 11, 8}, series{40, 38, 42}
	got := table([]row{
		compare("A", "ms", ours, "B", theirs, asFast(4)),
		compare("A", "MB", ours, "B", theirs, atMost(0.2)),
	})
	want := "| A | 10.0 ms (9.0–11.0) | B: 40.0 ms (39.0–41.0) | 4.0 times as fast | at least 4: met |\n" +
		"| A | 10.0 MB (9.0–11.0) | B: 40.0 MB (39.0–41.0) | 0.25 | at most 0.20: **missed** |\n"
	if !strings.HasSuffix(got, want) {
		t.Errorf("got\n%swant it to end in\n%s", got, want)
	}
}

func TestTheWatchedRunsDoTheirWorkAndAreMetered(t *testing.T) {
	t.Parallel()
	p := watchedProviders()[0]
	p.shareWhileAsleep(t, time.Millisecond)
	if launcher, cli := p.cpuOverTurns(t, 3); launcher <= 0 || cli <= 0 {
		t.Errorf("the launcher used %v and the CLI %v", launcher, cli)
	}
}
