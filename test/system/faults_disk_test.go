//go:build system

package system

import (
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

func TestFaultsADiskThatFillsInMidRunDoublesNothing(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	disk := w.SmallDisk(1)
	run := w.StartBusyFake()
	disk.Fill()
	w.Write("gate", "")
	reported := run.Exits(0).Result().Event
	disk.Free()
	w.Launcher("flush").Exits(0)
	events := append(w.Delivered(), w.Ledger()...)
	for _, event := range events {
		if event.EventID != reported.EventID || event.Outcome != usage.Completed {
			t.Errorf("the run completed as %s, yet there is %+v", reported.EventID, event)
		}
	}
	if len(w.Delivered()) != 1 || len(events) > 2 {
		t.Errorf("%d deliveries and %d events in all", len(w.Delivered()), len(events))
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
