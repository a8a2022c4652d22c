package conformance

import (
	"fmt"
	"testing"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// reviewTime is longer than the launcher's longest pause between two looks at its processes.
const reviewTime = 3 * time.Second

// writeReview writes the script ./review.sh, which runs a command in a world of its own, and returns that world.
func (tr *trial) writeReview(t *testing.T, command ...string) *harness.World {
	t.Helper()
	reviewer := harness.New(t)
	reviewer.LLM(harness.Map{"provider": "codex-cli", "model": models[standin.OpenAI]})
	reviewer.API.Script(standin.OpenAI, standin.Step{Text: "Approved.", MidDelay: reviewTime})
	script := fmt.Sprintf("#!/bin/sh\nexport %s\n%s </dev/null\n", shellescape.QuoteCommand(reviewer.Environ()), shellescape.QuoteCommand(command))
	tr.Write("work/review.sh", script)
	return reviewer
}

func TestCLIThatAScriptStartsIsInexact(t *testing.T) {
	forEach(t, oneTerminal, func(t *testing.T, s subject) {
		tr := newTrial(t, s, nil)
		reviewer := tr.writeReview(t, "codex", "exec", "--skip-git-repo-check", "Review.")
		tr.script(standin.Shell("./review.sh"))

		result := tr.Run("Work.").Exits(0).Result()

		expect(t, "the reviewer's requests", len(reviewer.API.Requests()), 1)
		expect(t, "exact", result.Event.Exact, false)
		if diff := cmp.Diff([]usage.InexactCause{usage.NestedCLI}, result.Event.Hops[0].InexactCauses); diff != "" {
			t.Errorf("causes (-want +got):\n%s", diff)
		}
		harness.AssertWarns(t, result, "`launcher run`")
	})
}

func TestNestedLauncherAndVersionCheckAreExact(t *testing.T) {
	forEach(t, oneTerminal, func(t *testing.T, s subject) {
		tr := newTrial(t, s, nil)
		reviewer := tr.writeReview(t, harness.Launcher(t), "run", "Review.")
		tr.script(standin.Shell("claude --version && ./review.sh"))

		result := tr.Run("Work.").Exits(0).Result()

		tr.AssertExact(result.Event, tr.API.Requests())
		nested := reviewer.Ledger()
		if len(nested) != 1 || nested[0].Outcome != usage.Completed {
			t.Fatalf("the nested launcher recorded %+v, want one completed run", nested)
		}
		reviewer.AssertExact(nested[0], reviewer.API.Requests())
	})
}
