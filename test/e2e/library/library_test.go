// Package library tests package run as another Go module uses it.
package library

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestMain(m *testing.M) { harness.Main(m) }

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// buildOutside builds a program of testdata in a module of its own, and runs it in the world.
func buildOutside(t *testing.T, w *harness.World, name string) *harness.Process {
	t.Helper()
	root := harness.Root(t)
	w.Write("module/main.go", read(t, filepath.Join("testdata", name, "main.go")))
	w.Write("module/go.sum", read(t, filepath.Join(root, "go.sum")))
	// Without a go line, Go would fetch the go.mod of thousands of modules that the build does not need.
	goLine := regexp.MustCompile(`(?m)^go .*`).FindString(read(t, filepath.Join(root, "go.mod")))
	const goMod = "module example.com/outside\n%s\nrequire rig.internal/launcher v0.0.0\nreplace rig.internal/launcher => %q\n"
	w.Write("module/go.mod", fmt.Sprintf(goMod, goLine, root))
	build := exec.Command("go", "build", "-mod=mod", "-buildvcs=false", "-ldflags=-w", "-o", w.Path("module/program"), ".")
	build.Dir = w.Path("module")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build: %v\n%s", err, output)
	}
	return w.StartCommand(w.Command(w.Path("module/program"))).Exits(0)
}

func TestTheManualsProgramFallsBackOnTheRealCLIs(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("work/character.yaml", `llm:
  provider: claude-cli
  model: claude-opus-5-5
  providers:
    codex-cli: {model: gpt-6.1-sol, dangerouslyBypassApprovalsAndSandbox: true}`)
	w.API.Script(standin.Anthropic, standin.Shell("touch made"), standin.Fail(standin.Quota))
	w.API.Script(standin.OpenAI, standin.Reply("Fixed."))

	if got := buildOutside(t, w, "fallback").Stdout(); got != "completed codex-cli Fixed.\n" {
		t.Errorf("it printed %q", got)
	}
	event := w.OnlyEvent("completed")
	harness.AssertAttempts(t, event, "claude-cli:failed/quota codex-cli:completed")
	w.AssertExact(event, w.API.Requests())
	w.AssertNothingLeft()
	if !strings.Contains(read(t, filepath.Join(harness.Root(t), "docs/reference/go.md")), read(t, "testdata/fallback/main.go")) {
		t.Error("docs/reference/go.md shows another program")
	}
}

func TestAnOutsideProviderJoinsAChainWithItsOwnKey(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Write("work/character.yaml", `llm:
  provider: claude-cli
  model: claude-opus-5-5
  providers:
    parrot: {model: polly-1, greeting: Pieces of eight}`)
	w.API.Script(standin.Anthropic, standin.Fail(standin.Quota))

	if got := buildOutside(t, w, "toy").Stdout(); got != "Pieces of eight []\n" {
		t.Errorf("it printed %q", got)
	}
	harness.AssertAttempts(t, w.OnlyEvent("completed"), "claude-cli:failed/quota parrot:completed")
}
