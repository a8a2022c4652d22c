package harness

import (
	"strings"

	"rig.internal/launcher/usage"
)

// FakeCallInput is the input tokens of one model call of test/fakecli.
const FakeCallInput = 100

// NewOnFake makes a world with one hop: test/fakecli as Claude, scripted by
// NAME=value pairs. The fake logs to the file "fake.log".
func NewOnFake(t T, script ...string) *World {
	t.Helper()
	w := New(t)
	w.LLM(Map{"provider": "claude-cli", "model": "claude-opus-5-5", "command": Program(t, "test/fakecli")})
	w.Env["FAKE_LOG"] = w.Write("fake.log", "")
	for _, setting := range script {
		name, value, _ := strings.Cut(setting, "=")
		w.Env[name] = value
	}
	return w
}

// StartBusyFake starts a run and returns once the fake is in its tool, which
// lasts until the file "gate" is written.
func (w *World) StartBusyFake(flags ...string) *Process {
	w.T.Helper()
	tools := func() int { return strings.Count(w.Read("fake.log"), "tool ") }
	before := tools()
	w.Env["FAKE_TURNS"], w.Env["FAKE_GATE"] = "2", w.Path("gate")
	run := w.StartRun("Work.", flags...)
	delete(w.Env, "FAKE_TURNS")
	run.Await("the tool", func() bool { return tools() > before })
	return run
}

// OnlyEvent checks that ledger and conductor hold one and the same event, and returns it.
func (w *World) OnlyEvent(outcome usage.Outcome) usage.Event {
	w.T.Helper()
	ledger, delivered := w.Ledger(), w.Delivered()
	if len(ledger) != 1 || len(delivered) != 1 || ledger[0].EventID != delivered[0].EventID || ledger[0].Outcome != outcome {
		w.T.Fatalf("want one %s event in both\nledger: %+v\nconductor: %+v", outcome, ledger, delivered)
	}
	return ledger[0]
}

// AssertRunsWithoutState does a run that must complete, warn of the state
// directory and post its event, which it returns.
func (w *World) AssertRunsWithoutState() usage.Event {
	w.T.Helper()
	before := len(w.Delivered())
	result := w.Run("Work.").Exits(0).Result()
	if !strings.Contains(strings.Join(result.Warnings, "\n"), "state directory") || result.Text == "" {
		w.T.Errorf("want a reply and a warning about the state directory; got %+v", result)
	}
	if delivered := w.Delivered()[before:]; len(delivered) != 1 || delivered[0].EventID != result.Event.EventID {
		w.T.Errorf("delivered %+v", delivered)
	}
	w.AssertNothingLeft()
	return result.Event
}
