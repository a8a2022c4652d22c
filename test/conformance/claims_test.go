package conformance

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// oneTerminal leaves out the pseudo-terminal, for what does not depend on how a CLI is started.
func oneTerminal(s subject) bool { return s.settings["terminal"] != "pty" }

func TestStopInsideAShellCommandIsExact(t *testing.T) {
	forEach(t, oneTerminal, func(t *testing.T, s subject) {
		tr := newTrial(t, s, nil)
		tr.script(standin.Step{Text: "Not a reply.", Shell: tr.tool.Shell + "; sleep 600"})
		run := tr.StartRun("Work.")
		run.Await("the command", func() bool { return tr.toolRuns() == 1 })

		result := run.Signal(syscall.SIGTERM).Exits(128 + int(syscall.SIGTERM)).Result()

		expect(t, "text", result.Text, "")
		tr.AssertExact(result.Event, tr.API.Requests())
	})
}

func assertWarns(t *testing.T, result harness.Result, text string) {
	t.Helper()
	if !slices.ContainsFunc(result.Warnings, func(warning string) bool { return strings.Contains(warning, text) }) {
		t.Errorf("no warning has %q: %q", text, result.Warnings)
	}
}
