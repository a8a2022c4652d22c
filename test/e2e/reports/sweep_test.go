package reports

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestSweepRecipe(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Link("launcher", harness.Launcher(t))
	w.Shell(`git init -q repo && git -C repo -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m Start
		mkdir tasks
		for name in one two; do echo "Create the file $name." >tasks/$name.md; echo "test -f $name" >tasks/$name.sh; done`)

	// Every request costs a cent on both models. At low effort, the second task is left undone.
	cent := &pricing.Tokens{Input: 5, Output: 999}
	create := func(name string) standin.Step { return standin.Step{Shell: "touch " + name, Tokens: cent} }
	reply := standin.Step{Text: "Done.", Tokens: cent}
	for _, vendor := range []standin.Vendor{standin.Anthropic, standin.OpenAI} {
		w.API.Script(vendor, create("one"), reply, create("one"), reply, reply, create("two"), reply)
	}
	sweep := func(args ...string) string {
		script := filepath.Join(harness.Root(t), "examples", "sweep.sh")
		return w.StartCommand(w.Command("bash", append([]string{script, "repo", "tasks"}, args...)...)).Exits(0).Stdout()
	}

	if out := sweep(); strings.Count(out, "2 runs, each: estimate: none") != 4 || len(w.API.Requests()) > 0 {
		t.Fatalf("the estimate alone made %d requests:\n%s", len(w.API.Requests()), out)
	}
	out := sweep("december")
	if !strings.HasPrefix(out, "claude-sonnet-5-5 at low, 2 runs, each: estimate") {
		t.Errorf("the estimate does not come first:\n%s", out)
	}
	for _, model := range []string{"claude-sonnet-5-5", "gpt-6.1-sol"} {
		for _, cell := range []string{`low +2 +2 +1/2 +50% +9–91% +\$0.0300 +\$0.0300`, `high +2 +2 +2/2 +100% +34–100% +\$0.0400 +\$0.0200`} {
			if pattern := fmt.Sprintf(`(?m)^%s +%s +thin$`, model, cell); !regexp.MustCompile(pattern).MatchString(out) {
				t.Errorf("no line like %s:\n%s", pattern, out)
			}
		}
	}
	if labelled := w.Launcher("usage", "--by", "label.sweep,label.case", "--output", "csv").Exits(0).Stdout(); !strings.Contains(labelled, "\ndecember,one,4,") || !strings.Contains(labelled, "\ndecember,two,4,") {
		t.Errorf("the ledger by label:\n%s", labelled)
	}
	if next := sweep(); !regexp.MustCompile(`gpt-6.1-sol at high, 2 runs, each: estimate .*\$0.02 / \$0.02`).MatchString(next) {
		t.Errorf("the next estimate ignores this sweep:\n%s", next)
	}

	w.Env["MODELS"], w.Env["EFFORTS"] = "gpt-6.1-sol", "low"
	w.API.Script(standin.OpenAI, standin.Step{Fault: standin.Refusal}, standin.Fail(standin.Quota))
	if out := sweep("january"); !strings.Contains(out, "one on gpt-6.1-sol at low: no\ntwo on gpt-6.1-sol at low: not judged\n") {
		t.Errorf("a refusal counts against a model, and a quota does not:\n%s", out)
	}
}
