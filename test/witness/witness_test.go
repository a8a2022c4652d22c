package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

var everyProvider = slices.Concat(subjects["claude-cli"], subjects["claude-tmux"], subjects["codex-cli"])

func TestAShortCampaignFindsNoFalseClaim(t *testing.T) {
	t.Parallel()
	o := options{seed: 1, runs: 18, subjects: everyProvider, parallel: 3}

	result := runCampaign(o, makeSessions(o))

	if len(result.defects) > 0 {
		t.Errorf("the campaign found defects:%s", result)
	}
	for _, what := range []string{"runs: completed", "runs that resumed a session", "stops: ", "sub-agent requests", "side requests", "compaction requests", "websocket"} {
		if !strings.Contains(result.String(), what) {
			t.Errorf("the campaign has no %q:%s", what, result)
		}
	}
}

// blindLauncher builds a launcher whose log of steps never finds a cause of inexactness.
func blindLauncher(t *testing.T) string {
	t.Helper()
	const rule = "func (l *Log) causesNow() []usage.InexactCause {"
	w := harness.New(t)
	path := filepath.Join(harness.Root(t), "provider/internal/steps/result.go")
	before, after, found := strings.Cut(w.Read(path), rule)
	if !found {
		t.Fatalf("%s no longer has %q", path, rule)
	}
	overlay, err := json.Marshal(harness.Map{"Replace": harness.Map{path: w.Write("result.go", before+rule+"\nreturn nil\n"+after)}})
	if err != nil {
		t.Fatal(err)
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-overlay", w.Write("overlay.json", string(overlay)), "-o", w.Path("launcher"), "./cmd/launcher")
	build.Dir = harness.Root(t)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return w.Path("launcher")
}

func TestBreakingTheProofFailsTheCampaign(t *testing.T) {
	t.Parallel()
	var sessions []session
	for _, name := range []string{"claude-cli", "claude-tmux", "codex-cli"} {
		number := len(sessions) + 1
		uncounted := plan{number: number, scripts: scripts{standin.Main: {{Shell: "true", NoUsage: true}, standin.Reply(replyOf(number))}}}
		sessions = append(sessions, session{subject: subjects[name][0], plans: []plan{uncounted}})
	}

	result := runCampaign(options{parallel: len(sessions), launcher: blindLauncher(t)}, sessions)

	if got := result.count(falselyExact); got != len(sessions) {
		t.Errorf("%d runs are falsely exact, want all %d:%s", got, len(sessions), result)
	}
}
