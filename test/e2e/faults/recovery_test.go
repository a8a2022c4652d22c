package faults

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// awaitProcess waits for a tool to write a pid into a file of the workdir.
func awaitProcess(w *harness.World, run *harness.Process, name string) proc.Process {
	w.T.Helper()
	run.Await(name, func() bool { return w.Exists("work/"+name) && strings.HasSuffix(w.Read("work/"+name), "\n") })
	pid, _ := strconv.Atoi(strings.TrimSpace(w.Read("work/" + name)))
	process, ok := proc.Find(pid)
	if !ok {
		w.T.Fatalf("%s names no running process", name)
	}
	return process
}

// detachCommand leaves a sleeper in a session of its own that ignores SIGTERM.
func detachCommand(pidFile string) string {
	return `(setsid sh -c 'trap "" TERM HUP INT; echo $$ >` + pidFile + `; exec sleep 600' >/dev/null 2>&1 &)`
}

func TestKilledLauncherIsRecoveredWithTheTokensServed(t *testing.T) {
	t.Parallel()
	opus := func(provider string) harness.Map {
		return harness.Map{"provider": provider, "model": "claude-opus-5-5"}
	}
	for name, test := range map[string]struct {
		llm     harness.Map
		vendor  standin.Vendor
		claude  harness.CLI
		wrapped bool
	}{
		"claude-cli":              {opus("claude-cli"), standin.Anthropic, harness.Claude, false},
		"old claude-cli, wrapped": {opus("claude-cli"), standin.Anthropic, harness.ClaudeFleet, true},
		"claude-tmux":             {opus("claude-tmux"), standin.Anthropic, harness.Claude, false},
		"codex-cli": {
			harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol", "dangerouslyBypassApprovalsAndSandbox": true},
			standin.OpenAI, harness.Claude, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.UseClaude(test.claude)
			if test.wrapped {
				test.llm["command"] = w.Write("wrapper", "#!/bin/sh\nclaude \"$@\"\nexit $?\n")
			}
			w.LLM(test.llm)
			w.API.Script(test.vendor, standin.Shell("true"), standin.Shell(detachCommand("sleeper")+"; exec sleep 600"))
			run := w.StartRun("Work.", "--run-id", "killed")
			sleeper := awaitProcess(w, run, "sleeper")
			served := w.API.Requests()

			run.Signal(syscall.SIGKILL).Wait()
			harness.Eventually(t, "the CLI to stop by itself", func() bool {
				return !strings.Contains(fmt.Sprint(w.Strays()), "--model")
			})
			w.Launcher("flush").Exits(0)

			event := w.OnlyEvent(usage.Interrupted)
			// Whether Claude's files prove that nothing is missing depends on the order of its last writes.
			if w.AssertTokens(event, served); test.vendor == standin.OpenAI && !event.Exact {
				t.Error("exact is false")
			}
			if want := w.ListPrice(event, served); event.CostUSD != want {
				t.Errorf("cost is %s, want %s", event.CostUSD, want)
			}
			w.AssertNothingLeft()
			if calls := len(w.API.Requests()); calls != len(served) || sleeper.Running() || event.RunID != "killed" || event.Turns != 2 {
				t.Errorf("%d calls after the kill; sleeper alive: %t; event %+v", calls-len(served), sleeper.Running(), event)
			}

			resumed := w.Run("Go on.", "--resume", event.SessionID).Exits(0).Result().Event
			w.AssertExact(resumed, w.API.Requests()[len(served):])
			if !resumed.Resumed || resumed.SessionID != event.SessionID {
				t.Errorf("the session was not resumed: %+v", resumed)
			}
		})
	}
}

func TestAKillDuringAModelCallIsInexact(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
	w.API.Script(standin.Anthropic, standin.Shell("true"), standin.Step{Hold: make(chan struct{})})
	run := w.StartRun("Work.")
	run.Await("the second call", func() bool { return len(w.MainRequests()) == 2 })
	run.Signal(syscall.SIGKILL).Wait()
	w.Launcher("flush").Exits(0)
	event := w.OnlyEvent(usage.Interrupted)
	if w.AssertTokens(event, w.API.Requests()); event.Exact {
		t.Errorf("a call was under way, yet the event is exact: %+v", event)
	}
}

// freezeAtStart makes a Codex hop freeze its launcher, which so never
// reads the thread's id, and then do what follows.
func freezeAtStart(w *harness.World, then string) {
	script := "#!/bin/sh\n[ \"$1\" = exec ] || exec codex \"$@\"\ncat >prompt\nkill -STOP $PPID\n" + then + "\n"
	w.LLM(harness.Map{
		"provider": "codex-cli", "model": "gpt-6.1-sol", "dangerouslyBypassApprovalsAndSandbox": true, "command": w.Write("wrapper", script),
	})
}

func TestACodexThreadIsFoundThoughItsIDWasNeverRead(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	freezeAtStart(w, `exec codex "$@" <prompt`)
	w.API.Script(standin.OpenAI, standin.Shell("true"), standin.Shell("echo $$ >tool; exec sleep 600"))
	run := w.StartRun("Work,\r\n\tand “mind” <this>.\n")
	awaitProcess(w, run, "tool")
	run.Signal(syscall.SIGKILL).Wait()
	w.Launcher("flush").Exits(0)
	event := w.OnlyEvent(usage.Interrupted)
	if w.AssertTokens(event, w.API.Requests()); event.SessionID == "" || event.Turns != 2 {
		t.Errorf("got %+v", event)
	}
}

func TestADeadRunNeverTakesTheThreadOfItsTwin(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	freezeAtStart(w, "echo $$ >frozen; exec sleep 600")
	dead := w.StartRun("Work.")
	awaitProcess(w, dead, "frozen")
	w.LLM(harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol", "dangerouslyBypassApprovalsAndSandbox": true})
	w.Run("Work.").Exits(0)
	dead.Signal(syscall.SIGKILL).Wait()
	w.Launcher("flush").Exits(0)
	if ledger := w.Ledger(); len(ledger) != 2 || ledger[1].InputTokens != 0 || ledger[1].SessionID != "" {
		t.Errorf("got %+v", ledger)
	}
}

func TestRacingLaunchersCloseADeadRunOnce(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t, "FAKE_IGNORE_SIGNALS=1")
	w.StartBusyFake().Signal(syscall.SIGKILL).Wait()
	var racers []*harness.Process
	for range 6 {
		racers = append(racers, w.Start("flush"))
	}
	for _, racer := range racers {
		if code := racer.Code(); code != 0 && code != 75 {
			t.Errorf("a flush exited %d", code)
		}
	}
	if event := w.OnlyEvent(usage.Interrupted); event.InputTokens != harness.FakeCallInput || event.Exact {
		t.Errorf("a CLI that had to be killed wrote no totals; got %+v", event)
	}
	w.AssertNothingLeft()
}

func TestRunAndServeAlsoCloseDeadRuns(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(*harness.World){
		"run":   func(w *harness.World) { w.Run("Next.").Exits(0) },
		"serve": func(w *harness.World) { w.Serve() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewOnFake(t)
			w.StartBusyFake("--run-id", "dead").Signal(syscall.SIGKILL).Wait()
			next(w)
			harness.Eventually(t, "the dead run's event", func() bool {
				return slices.ContainsFunc(w.Delivered(), func(event usage.Event) bool {
					return event.RunID == "dead" && event.Outcome == usage.Interrupted && event.InputTokens == harness.FakeCallInput
				})
			})
		})
	}
}

func TestAFlushWithNoConductorKeepsTheEventForOne(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	w.StartBusyFake().Signal(syscall.SIGKILL).Wait()
	delete(w.Env, "CONDUCTOR_BASE_URL")
	w.Launcher("flush").Exits(75)
	w.Env["CONDUCTOR_BASE_URL"] = w.Conductor.URL
	w.Launcher("flush").Exits(0)
	w.OnlyEvent(usage.Interrupted)
}

func TestALiveRunIsNeverTakenForDead(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	run := w.StartBusyFake().Signal(syscall.SIGSTOP) // frozen, as a throttled pod is
	w.Launcher("flush").Exits(0)
	run.Signal(syscall.SIGCONT)
	w.Write("gate", "")
	run.Exits(0)
	w.OnlyEvent(usage.Completed)
}

func TestAKilledFallbackKeepsTheFirstHopsTokens(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	fake := harness.Program(t, "test/fakecli")
	w.LLM(harness.Map{
		"provider": "claude-cli", "model": "claude-opus-5-5", "fallbackProviders": []string{"codex-cli"},
		"providers": harness.Map{
			"claude-cli": harness.Map{"command": fake, "env": harness.Map{"FAKE_END": "quota", "FAKE_GATE": "", "FAKE_LOG": ""}},
			"codex-cli":  harness.Map{"command": fake, "model": "gpt-6.1-sol", "env": harness.Map{"FAKE_CLI": "codex"}},
		},
	})
	w.StartBusyFake().Signal(syscall.SIGKILL).Wait()
	w.Launcher("flush").Exits(0)
	event := w.OnlyEvent(usage.Interrupted)
	if len(event.Hops) != 2 || event.InputTokens != 2*harness.FakeCallInput || event.Hop != "codex-cli" || event.FallbackReason != "quota" {
		t.Errorf("got %+v", event)
	}
}

func TestALauncherKilledWhilePostingRepeatsTheSameEvent(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	w.Conductor.Next(standin.Answer{Hold: make(chan struct{})})
	run := w.StartRun("Work.")
	w.Conductor.Await(t.Context(), 1)
	_ = syscall.Kill(run.Pid(), syscall.SIGKILL) // it may have given up waiting
	run.Wait()
	w.Launcher("flush").Exits(0)
	posts, ledger := w.Conductor.Posts(), w.Ledger()
	if len(posts) != 2 || string(posts[0].Body) != string(posts[1].Body) || len(ledger) != 1 || ledger[0].Outcome != usage.Completed {
		t.Errorf("%d posts; ledger %+v", len(posts), ledger)
	}
}

func TestATornLedgerLineCostsOnlyItself(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	w.Run("One.").Exits(0)
	ledger, err := os.OpenFile(w.State+"/ledger.jsonl", os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer ledger.Close()
	if _, err := ledger.WriteString(`{"type":"TOKEN_USAGE","eventId":"to`); err != nil {
		t.Fatal(err)
	}
	w.Run("Two.").Exits(0)
	if events := w.Launcher("events"); strings.Count(events.Stdout(), "\n") != 2 || !strings.Contains(events.Stderr(), "damaged") {
		t.Errorf("want two events and a report of the torn line")
	}
}
