package run_test

import (
	"testing"

	"rig.internal/launcher/run"
)

func TestACallerStatesItsOwnArm(t *testing.T) {
	b := newBench(t)
	b.run(run.Request{Experiment: "effort", Arm: "high", Model: model})
	if event := b.ledger()[0]; event.Experiment != "effort" || event.Arm != "high" {
		t.Errorf("the ledger has arm %q of %q", event.Arm, event.Experiment)
	}
}
