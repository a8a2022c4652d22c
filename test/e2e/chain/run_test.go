package chain

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestRunRefusesBadInputAndStartsNothing(t *testing.T) {
	w := newWorld(t, nil)
	for want, args := range map[string][]string{
		"put it in quotes":              {"fix", "it"},
		"a --cli-arg of its own":        {"--cli-arg", "--allowedTools", "Bash", "fix"},
		"--prompt-file: open missing":   {"--prompt-file", "missing"},
		"already reads standard input":  {"--system-prompt-file", "-"},
		"use a whole number":            {"--issue", "0x2a", "fix"},
		"write KEY=VALUE":               {"--label", "arm", "fix"},
		"is no session id":              {"--resume", "../x", "fix"},
		"is not a directory":            {"--workdir", "nowhere", "fix"},
		"use one of text, json, jsonl":  {"--output", "xml", "fix"},
		"define it under llm.profiles":  {"--profile", "x", "fix"},
		`--provider: "claud" is no`:     {"--provider", "claud", "fix"},
		"--cli-arg: ":                   {"--cli-arg", "--model=other", "fix"},
		"see `launcher run --help`":     {"--modle", "m", "fix"},
		"task: 600 bytes is over the l": {"--task", strings.Repeat("x", 600), "fix"},
	} {
		run := w.Launcher(append([]string{"run"}, args...)...).Exits(2)
		if !strings.Contains(run.Stderr(), want) || run.Stdout() != "" {
			t.Errorf("want %q from %s", want, run)
		}
	}
	if w.Exists(w.State) || len(w.API.Requests())+len(w.Conductor.Posts()) > 0 {
		t.Error("bad input left a trace")
	}
}

func TestRunNeedsOnlyAModel(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Env["LAUNCHER_EFFORT"], w.Env["LAUNCHER_MODEL"] = "low", "beaten-by-the-flag"
	for model, want := range map[string]string{opus: "--permission-mode acceptEdits", sol + " ": "--model " + sol + " -c"} {
		if argv := w.Launcher("run", "--model", model, "--dry-run").Exits(0).Stdout(); !strings.Contains(argv, want) {
			t.Errorf("%q is not in the dry-run: %s", want, argv)
		}
	}
	prompt := w.Write("prompt.txt", "\ufeffFrom a file.")
	run := w.Launcher("run", "--model", opus, "--prompt-file", prompt, "--issue", "042").Exits(0)
	if request := w.MainRequests()[0]; request.Model != opus || request.Effort != "low" || lastPrompt(request) != "From a file." {
		t.Errorf("the API got %s at %s: %q", request.Model, request.Effort, request.UserTexts)
	}
	if log := run.Stderr(); !strings.Contains(log, "LAUNCHER_EFFORT=low") || strings.Contains(log, "LAUNCHER_MODEL") || !strings.Contains(log, `"issueNumber":42,`) {
		t.Errorf("want issue 42, and only the override that applied: %s", log)
	}
}

func TestDryRunIsShellTextWithoutSecrets(t *testing.T) {
	const awkward = "a b'c\"$(touch ran)\n;*"
	w := newWorld(t, harness.Map{"command": "show", "env": harness.Map{"GH_TOKEN": "${POD_SECRET}", "NOTE": "uses ${POD_SECRET}"}})
	w.Env["POD_SECRET"] = "a-secret-of-the-pod"
	w.Link("show", w.Write("show", "#!/bin/sh\nprintf '<%s>' \"$@\"\n"))

	text := w.Launcher("run", "--dry-run", "--no-fallback", "--cli-arg", "--name="+awkward, "The prompt.").Exits(0).Stdout()
	if argv := w.Shell(text); !strings.Contains(argv, "<--name="+awkward+">") || !strings.Contains(argv, "<--effort><high>") || w.Exists("work/ran") {
		t.Errorf("a shell read\n%s\nas %s", text, argv)
	}
	if strings.Contains(text, "a-secret-of-the-pod") || strings.Contains(text, "The prompt.") || w.Exists(w.State) {
		t.Errorf("the dry-run leaked or wrote something: %s", text)
	}
}

func TestRunOnATerminalShowsProgressAndCost(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.Anthropic, standin.Shell("true"), standin.Reply("Clear \x1b[2J it."))
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	cmd := w.Command("launcher", "run", "The task.")
	cmd.Stderr = terminal
	run := w.StartCommand(cmd)
	terminal.Close()
	drawn, _ := io.ReadAll(screen) // a pty ends with an error
	run.Exits(0)

	for _, want := range []string{"→ claude-cli: claude-opus-5-5 at high", "turn 1: Bash", "completed on claude-cli", w.Ledger()[0].CostUSD.String()} {
		if !strings.Contains(string(drawn), want) {
			t.Errorf("%q is not in %q", want, drawn)
		}
	}
	if strings.Contains(string(drawn), "{") || strings.Contains(string(drawn), "\x1b[2J") {
		t.Errorf("JSON, or the model's escape, reached the terminal: %q", drawn)
	}
}

func TestABadByteInAPromptCostsOneCharacter(t *testing.T) {
	w := newWorld(t, nil)
	const whole = "Übersetze naïve nach 日本"
	file := w.Write("cut.txt", whole[:len(whole)-1])
	result := w.Launcher("run", "--output", "json", "--prompt-file", file).Exits(0).Result()
	if got, want := lastPrompt(w.MainRequests()[0]), "Übersetze naïve nach 日\uFFFD"; got != want {
		t.Errorf("the model got %q, want %q", got, want)
	}
	harness.AssertWarns(t, result, "cut.txt", "UTF-8")
}
