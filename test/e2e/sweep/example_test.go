package sweep

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestTheExampleStopsAndGoesOn(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	if err := os.CopyFS(w.Path("work/sweep"), os.DirFS(filepath.Join(harness.Root(t), "examples", "sweep"))); err != nil {
		t.Fatal(err)
	}
	w.Shell(`git init -q shop && cd shop && git commit -q --allow-empty -m Start
		mkdir test && echo 'test -f cart' >test/cart.sh && touch cart && git add . && git commit -qm Fix && git tag cart-fixed`)
	command := []string{"sweep", "sweep/sweep.yaml", "--config", "sweep/config.yaml", "--out", "december", "--log-format", "text"}
	with := func(flags ...string) []string { return slices.Concat(command, flags) }

	harness.AssertContains(t, w.Launcher("sweep", "sweep/sweep.yaml", "--dry-run").Exits(2).Stderr(), "sweep/sweep.yaml:")
	dry := w.Launcher(with("--dry-run")...).Exits(0)
	harness.AssertContains(t, dry.Stdout(), "gpt-6.1-sol high on codex-cli", "Estimate for 36 runs: none")
	if dry.Stderr() != "" || w.Exists("work/december") || w.Exists("state") || len(w.API.Requests()) > 0 {
		t.Errorf("the dry-run warned, wrote or spent: %s", dry.Stderr())
	}

	script := func(step standin.Step) {
		w.API.Script(standin.Anthropic, step)
		w.API.Script(standin.OpenAI, step)
	}
	script(standin.Step{Fault: standin.Stall, Forever: true})
	stalled := w.Start(command...)
	stalled.Await("a request", func() bool { return len(w.MainRequests()) > 0 })
	harness.AssertContains(t, stalled.Signal(syscall.SIGINT).Exits(130).Stdout(), "the sweep was canceled (12 of 12 trials)")
	if log := stalled.Stderr(); !strings.HasPrefix(log, "arm ") || strings.Index(log, "Estimate for 36 runs") > strings.Index(log, "the check at the") {
		t.Errorf("the estimate does not come first:\n%s", log)
	}

	script(standin.Step{Shell: "true", Tokens: oneCall, Forever: true})
	var capped report
	w.Launcher(with("--max-budget-usd", "0.05", "--output", "json")...).Exits(3).Decode(&capped)
	if spent := capped.Spend.TotalUSD; spent < 5*cent || spent > 8*cent || capped.Spend.LostUSD != spent {
		t.Errorf("a run that the budget cut: %+v", capped.Spend)
	}

	script(standin.Fail(standin.Quota))
	harness.AssertContains(t, w.Launcher(with("--output", "html")...).Exits(75).Stdout(), "<html", "try again after")
	w.AssertNothingLeft()
}
