package faults

import (
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestAMisbehavingCLICannotHoldARun(t *testing.T) {
	t.Parallel()
	// These wait on timers, not on the CPU, so they all run side by side.
	type started struct {
		*harness.World
		run *harness.Process
	}
	runs := map[string]started{}
	for _, script := range []string{
		"FAKE_HANG=1 FAKE_IGNORE_SIGNALS=1",
		"FAKE_GRANDCHILD=1 FAKE_STDERR_MB=20",
		"FAKE_LINE_MB=80",
	} {
		for provider, model := range map[string]string{"claude": "claude-opus-5-5", "codex": "gpt-6.1-sol"} {
			w := harness.NewOnFake(t, strings.Fields(script+" FAKE_TURNS=2 FAKE_CLI="+provider)...)
			w.LLM(harness.Map{"provider": provider + "-cli", "model": model, "command": harness.Program(t, "test/fakecli")})
			runs[provider+" with "+script] = started{w, w.StartRun("Work.")}
		}
	}
	for name, w := range runs {
		if result := w.run.Result(); w.run.Code() != 0 || result.Text != "done" || result.Event.InputTokens != 2*harness.FakeCallInput {
			t.Errorf("%s: exit %d, %+v", name, w.run.Code(), result)
		}
		w.OnlyEvent(usage.Completed)
		w.AssertNothingLeft()
	}
}

func TestACanceledRunEndsACLIThatIgnoresSignals(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t, "FAKE_IGNORE_SIGNALS=1", "FAKE_GRANDCHILD=1")
	w.StartBusyFake().Signal(syscall.SIGTERM).Exits(128 + int(syscall.SIGTERM))
	if event := w.OnlyEvent(usage.Canceled); event.InputTokens != harness.FakeCallInput || event.Exact {
		t.Errorf("a CLI that had to be killed wrote no totals; got %+v", event)
	}
	w.AssertNothingLeft()
}

func TestADetachedToolIsGoneBeforeTheNextHopAndAnotherRunsIsNot(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{
		"provider": "claude-cli", "model": "claude-opus-5-5", "fallbackProviders": []string{"codex-cli"},
		"providers": harness.Map{"codex-cli": harness.Map{"model": "gpt-6.1-sol"}},
		"profiles":  harness.Map{"hasty": harness.Map{"timeoutMs": 20000}},
	})
	server := w.Serve()
	release := make(chan struct{})
	w.API.Script(standin.Anthropic, standin.Shell(detachCommand("others")), standin.Step{Text: "Done.", Hold: release})
	other := server.Post(harness.Map{"prompt": "Stay busy."})
	othersSleeper := awaitProcess(w, server.Process, "others")
	w.AwaitRequests(2)

	w.API.Script(standin.Anthropic, standin.Shell(detachCommand("sleeper")), standin.Fail(standin.Stall))
	hasty := server.Post(harness.Map{"prompt": "Time out.", "profile": "hasty"})
	sleeper := awaitProcess(w, server.Process, "sleeper")
	var overlapped atomic.Bool
	w.API.Decide(func(request standin.Request) (standin.Step, bool) {
		if request.Vendor == standin.OpenAI && sleeper.Running() {
			overlapped.Store(true)
		}
		return standin.Step{}, false
	})

	if answer := (<-hasty).Body; !strings.Contains(answer, `"fallbackReason":"timeout"`) || overlapped.Load() || sleeper.Running() {
		t.Errorf("the sleeper lived into the next hop: %t; answer: %s", overlapped.Load(), answer)
	}
	if !othersSleeper.Running() {
		t.Error("the other run's process was ended")
	}
	close(release)
	if answer := (<-other).Body; !strings.Contains(answer, `"fallback":false`) || !strings.Contains(answer, `"text":"Done."`) || othersSleeper.Running() {
		t.Errorf("its sleeper alive: %t; answer: %s", othersSleeper.Running(), answer)
	}
}

func TestBackgroundWorkThatTheCLIStopsIsAWarning(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.UseClaude(harness.ClaudeFleet)
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
	w.API.Script(standin.Anthropic,
		standin.Step{Tool: &standin.ToolCall{Name: "Bash", Input: `{"command":"sleep 600","run_in_background":true}`}},
		standin.Reply("Started."))
	result := w.Run("Start a server.").Exits(0).Result()
	if result.Text != "Started." || !strings.Contains(strings.Join(result.Warnings, "\n"), "background") {
		t.Errorf("got %+v", result)
	}
	w.AssertNothingLeft()
}

// runInto starts a run whose stdout and stderr are one pipe, and returns the pipe's other end.
func runInto(t *testing.T, w *harness.World, output string, full bool) (*harness.Process, *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	t.Cleanup(func() { reader.Close() })
	cmd := w.Command("launcher", "run", "--output", output, "Work.")
	cmd.Stdout, cmd.Stderr = writer, writer
	if full {
		fillPipe(t, writer)
	}
	return w.StartCommand(cmd), reader
}

func fillPipe(t *testing.T, pipe *os.File) {
	t.Helper()
	raw, err := pipe.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) {
			for full := error(nil); full == nil; {
				_, full = syscall.Write(int(fd), make([]byte, 512))
			}
		})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestAClosedStdoutCostsNoEvent(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t, "FAKE_TURNS=2")
	w.Env["FAKE_GATE"] = w.Path("gate")
	run, reader := runInto(t, w, "jsonl", false)
	reader.Close()
	w.Write("gate", "")
	if code := run.Code(); code < 0 {
		t.Errorf("the launcher died of signal %d", -code)
	}
	if event := w.OnlyEvent(usage.Completed); event.InputTokens != 2*harness.FakeCallInput {
		t.Errorf("got %+v", event)
	}
}

func TestAnUnreadStdoutCostsNoEvent(t *testing.T) {
	t.Parallel()
	for _, output := range []string{"text", "jsonl"} {
		w := harness.NewOnFake(t, "FAKE_TURNS=2")
		run, _ := runInto(t, w, output, true)
		run.Await("the event's delivery", func() bool { return len(w.Delivered()) > 0 })
		w.OnlyEvent(usage.Completed)
		run.Signal(syscall.SIGTERM).Wait()
	}
}
