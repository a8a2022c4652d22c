package roles

import (
	"strings"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// onAPI is for what no provider has a part in, and so needs no CLI's start.
func onAPI(t *testing.T) *harness.World {
	w := harness.New(t)
	w.UseAPIKeys()
	w.LLM(harness.Map{"provider": "anthropic", "model": opus})
	return w
}

func TestPipedInputIsUsedOrNamed(t *testing.T) {
	t.Parallel()
	w := onAPI(t)
	w.Link("launcher", harness.Launcher(t))
	harness.AssertContains(t, w.Shell(`echo DIFF | launcher run 'Review this' 2>&1`), "--prompt-file -")
	for _, quiet := range []string{`true | launcher run 'Review this'`, `echo DIFF | launcher run 'Review this' --prompt-file -`} {
		if said := w.Shell(quiet + " 2>&1"); strings.Contains(said, "--prompt-file -") {
			t.Errorf("%s warned: %s", quiet, said)
		}
	}
	harness.AssertContains(t, strings.Join(lastRequest(w).UserTexts, ""), "Review this\n\nDIFF\n")
}

func TestEachPromptFileFollowsTheOneBefore(t *testing.T) {
	t.Parallel()
	w := onAPI(t)
	w.Launcher("run", "--prompt-file", w.Write("brief", "BRIEF"), "--prompt-file", w.Write("diff", "DIFF")).Exits(0)
	harness.AssertContains(t, strings.Join(lastRequest(w).UserTexts, ""), "BRIEF\n\nDIFF")
}

func TestABadRoleIsRefusedBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	w := onAPI(t)
	for want, flags := range map[string][]string{
		`bad.json: at #: "strng" is no type`: {"--schema", w.Write("bad.json", `{"type": "strng"}`)},
		"gone.json: no such file":            {"--schema", "gone.json"},
		"gone.png: no such file":             {"--image", "gone.png"},
		"is no PNG, JPEG, GIF or WebP":       {"--image", w.Write("text.png", "words")},
		"such as 90s, 45m":                   {"--timeout", "45"},
		"maxTurns cannot be negative":        {"--max-turns", "-1"},
		"use one of":                         {"--permission-mode", "yolo"},
		"no run has had a session":           {"--continue"},
	} {
		harness.AssertContains(t, w.Run("The task.", flags...).Exits(2).Stderr(), want)
	}
	if count := len(w.API.Requests()); count > 0 {
		t.Errorf("the API got %d requests", count)
	}
}

func TestLimitsNeedNoConfigFile(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	for want, flags := range map[string][]string{
		"claude-cli:stopped/max_turns": {"--max-turns", "1"},
		"claude-cli:stopped/budget":    {"--max-budget-usd", "$0.001"},
	} {
		w.API.Script(standin.Anthropic, standin.Step{Shell: "true", Forever: true})
		harness.AssertAttempts(t, w.Run("The task.", append(flags, "-m", opus)...).Exits(3).Result().Event, want)
	}
	w.API.Script(standin.Anthropic, standin.Step{Hold: make(chan struct{})})
	harness.AssertAttempts(t, w.Run("The task.", "-m", opus, "--timeout", "1s").Exits(1).Result().Event, "claude-cli:failed/timeout")
}

func TestAfterCtrlCTheLastLineResumes(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Link("launcher", harness.Launcher(t))
	w.API.Script(standin.Anthropic, standin.Step{Hold: make(chan struct{})})
	run := w.StartRun("The task.", "-m", opus, "--label", "note=it's")
	w.AwaitRequests(1)
	lines := strings.Split(strings.TrimSpace(run.Signal(syscall.SIGINT).Exits(130).Stderr()), "\n")
	_, command, _ := strings.Cut(strings.TrimSuffix(lines[len(lines)-1], `"}`), `"msg":"`)

	w.Shell(strings.ReplaceAll(command, `\"`, `"`))
	if event := w.Ledger()[1]; !event.Resumed || event.SessionID != run.Result().Event.SessionID || event.RunLabels["note"] != "it's" {
		t.Errorf("%s gave %+v", command, event)
	}
}

func TestPlanModeWithAWritingFallbackWarns(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	config := w.LLM(harness.Map{"provider": "claude-cli", "model": opus, "permissionMode": "plan", "providers": harness.Map{"codex-cli": harness.Map{"model": sol}}})
	harness.AssertWarns(t, w.Run("Review.").Exits(0).Result(), "codex-cli may do more", "plan", "--read-only")
	harness.AssertContains(t, w.Launcher("check", config).Exits(0).Stdout(), "codex-cli may do more", "[changed-meaning]")
}

func TestKeysMeantForACLIOnTheMeteredAPIWarn(t *testing.T) {
	t.Parallel()
	w := onAPI(t)
	config := w.LLM(harness.Map{"model": opus, "maxBudgetUsd": 5, "permissionMode": "auto"})
	harness.AssertWarns(t, w.Run("Fix it.").Exits(0).Result(), "llm.provider is not set", "bills each token", "permissionMode")
	harness.AssertContains(t, w.Launcher("check", config).Exits(0).Stdout(), "llm.provider is not set")
}

func TestAReadOnlySessionSaysHowToLetItWrite(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Run("Review.", "-m", opus, "--read-only").Exits(0)
	dryRun := func(flags ...string) string {
		return w.Run("Fix it.", append(flags, "--continue", "--dry-run")...).Exits(0).Stdout()
	}

	harness.AssertContains(t, dryRun("--permission-mode=acceptEdits"), "pass --read-only=false", "dontAsk")
	harness.AssertContains(t, dryRun("--cli-arg=--allowedTools=Bash"), `"unavailable"`, "readOnly cannot hold")
	if said := dryRun("--permission-mode=acceptEdits", "--cli-arg=--allowedTools=Bash", "--read-only=false"); strings.Contains(said, "dontAsk") {
		t.Errorf("it is still read-only: %s", said)
	}
}

func TestADryRunChecksAPipedPromptOrSaysThatItHasNot(t *testing.T) {
	t.Parallel()
	w := onAPI(t)
	w.Link("launcher", harness.Launcher(t))
	w.Write("work/prompt", "a\x00b")
	harness.AssertContains(t, w.Shell(`launcher run --dry-run - <prompt 2>&1 || echo "exit $?"`), "has a NUL byte", "exit 2")
	harness.AssertContains(t, w.Shell(`launcher run --dry-run <prompt 2>&1`), "pass - to check")
}
