package run_test

import (
	"context"
	"fmt"
	"testing"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/run"
)

func newExperiment(t *testing.T) *bench {
	b := newBench(t)
	b.config.Profiles = map[string]*chain.Config{"a": {}, "b": {}}
	b.config.Experiment = &chain.Experiment{Name: "live", Arms: []chain.Arm{{Profile: "a", Weight: 1}, {Profile: "b", Weight: 1}}}
	return b
}

func TestACallerStatesItsOwnArm(t *testing.T) {
	b := newExperiment(t)
	b.run(run.Request{Experiment: "effort", Arm: "high"})
	if event := b.ledger()[0]; event.Experiment != "effort" || event.Arm != "high" || event.Profile != "" {
		t.Errorf("the ledger has arm %q of %q, with profile %q", event.Arm, event.Experiment, event.Profile)
	}
}

func TestAFallbackStaysInItsArm(t *testing.T) {
	b := newExperiment(t)
	b.first = func(context.Context, provider.Request) provider.Result {
		return spending(provider.Failf(provider.Quota, "as scripted"))
	}
	dry, err := b.runner().DryRun(run.Request{Task: "t"})
	must(t, err)
	if event := b.run(run.Request{Task: "t"}).Event; !event.Fallback || event.Experiment != "live" || event.Arm != dry.Arm || event.Profile != dry.Arm {
		t.Errorf("the dry-run has arm %q, and the event is %+v", dry.Arm, event)
	}
}

func TestAnInheritedIssueHasTheSameArm(t *testing.T) {
	b := newExperiment(t)
	b.environ = append(b.environ, "CONDUCTOR_REPO=Acme/Shop")
	dry, err := b.runner().DryRun(run.Request{Env: map[string]string{"CONDUCTOR_ISSUE_NUMBER": "#42"}})
	must(t, err)
	expectIn(t, dry.ArmReason, "issue acme/shop#42")
}

func TestAnExperimentBuiltInGoIsChecked(t *testing.T) {
	b := newExperiment(t)
	b.config.Experiment.Name = "two\nlines"
	_, err := run.New(run.Options{Config: &b.config, Environ: b.environ})
	expectIn(t, fmt.Sprint(err), "llm.experiment.name: is not a name")
}
