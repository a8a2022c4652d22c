//go:build system

package system

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestFaultsAFullStateDirectoryIsAWarningOnTheRealCLI(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
	w.SmallDisk(1).Fill()
	w.AssertExact(w.AssertRunsWithoutState(), w.API.Requests())
}

func TestFaultsAReadOnlyStateDirectoryIsAWarning(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	disk := w.SmallDisk(1)
	w.Run("First.").Exits(0)
	disk.MakeReadOnly()
	w.AssertRunsWithoutState()
}

func TestFaultsWithNeitherDiskNorConductorTheEventIsInTheLog(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	w.SmallDisk(1).Fill()
	w.Conductor.Always(standin.Answer{Down: true})
	run := w.Run("Work.").Exits(0)
	w.Write("pod.log", run.Stderr())
	var report struct {
		Total struct{ Runs, InputTokens int }
	}
	w.Launcher("usage", "--output", "json", w.Path("pod.log")).Exits(0).Decode(&report)
	if report.Total.Runs != 1 || report.Total.InputTokens != harness.FakeCallInput {
		t.Errorf("the log gives %+v", report.Total)
	}
}

func TestFaultsADiskThatFillsInMidRunLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	disk := w.SmallDisk(1)
	run := w.StartBusyFake()
	disk.Fill()
	w.Conductor.Next(standin.Answer{Down: true})
	w.Write("gate", "")
	reported := run.Exits(0).Result().Event
	disk.Free()
	w.Launcher("flush").Exits(0)
	if event := w.OnlyEvent(usage.Completed); event.EventID != reported.EventID {
		t.Errorf("the run completed as %s, yet there is %+v", reported.EventID, event)
	}
}

func TestFaultsARunWithNoRoomForItsEndIsNotClosedAgain(t *testing.T) {
	t.Parallel()
	// The journal keeps the reply of a run with an id, and has no room for this one.
	w := harness.NewOnFake(t, "FAKE_REPLY="+strings.Repeat("x", 100<<10), "FAKE_TURNS=2")
	w.Env["FAKE_GATE"] = w.Path("gate")
	disk := w.SmallDisk(1)
	server := w.Serve()
	w.Conductor.Next(standin.Answer{Hold: make(chan struct{})})
	server.Post(harness.Map{"prompt": "Work.", "runId": "long"})
	server.Await("the tool", func() bool { return strings.Contains(w.Read("fake.log"), "tool ") })
	disk.Fill()
	w.Write("gate", "")
	w.Conductor.Await(t.Context(), 1)
	_ = syscall.Kill(server.Pid(), syscall.SIGKILL)
	server.Wait()
	disk.Free()
	w.Launcher("flush").Exits(0)
	// The first post was never answered, so it is repeated under its id.
	events := w.Ledger()
	if len(events) != 1 || events[0].Outcome != usage.Completed {
		t.Fatalf("the ledger has %+v", events)
	}
	for _, posted := range w.Delivered() {
		if posted.EventID != events[0].EventID || posted.Outcome != usage.Completed {
			t.Errorf("the run completed as %s, yet there is %+v", events[0].EventID, posted)
		}
	}
}

func TestFaultsADeadRunWaitsForRoomOnTheDisk(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	disk := w.SmallDisk(1)
	w.StartBusyFake().Signal(syscall.SIGKILL).Wait()
	disk.Fill()
	w.Conductor.Always(standin.Answer{Down: true})
	if flush := w.Launcher("flush").Exits(75); !strings.Contains(flush.Stderr(), "no space") {
		t.Errorf("flush does not say why")
	}
	disk.Free()
	w.Conductor.Always(standin.Answer{})
	w.Launcher("flush").Exits(0)
	if event := w.OnlyEvent(usage.Interrupted); event.InputTokens != harness.FakeCallInput {
		t.Errorf("got %+v", event)
	}
}

func TestFaultsAFullDiskCostsTheRecordAndNotTheEvent(t *testing.T) {
	t.Parallel()
	// A short run's record needs no more room, and is in the ledger's way. A long one's cannot be written.
	for _, turns := range []int{2, 200} {
		w := harness.NewOnFake(t, fmt.Sprint("FAKE_TURNS=", turns))
		w.Env["FAKE_GATE"] = w.Path("gate")
		disk := w.SmallDisk(1)
		run := w.StartRun("Work.")
		run.Await("the tool on record", func() bool { return strings.Contains(w.Launcher("show", "last").Stdout(), "\nUnder way\n") })
		disk.Fill()
		w.Write("gate", "")
		run.Exits(0)
		if turns > 2 { // the journal may have taken the room that its record left
			disk.Free()
			w.Launcher("flush").Exits(0)
		}
		if event := w.OnlyEvent(usage.Completed); event.InputTokens != int64(turns*harness.FakeCallInput) {
			t.Errorf("%d turns: got %+v", turns, event)
		}
		harness.AssertContains(t, run.Stderr(), "steps are not on record")
		harness.AssertContains(t, w.Launcher("show", "last").Exits(0).Stdout(), "\ncompleted · ", "the disk was full")
	}
}
