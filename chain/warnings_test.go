package chain

import (
	"testing"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

func TestAnotherModelsAnswerIsAWarning(t *testing.T) {
	var plan Plan
	for _, row := range []struct {
		asked, answered string
		warnings        int
	}{
		{"claude-opus-5-5[1m]", "claude-opus-5-5", 0},
		{"opus", "claude-opus-5-5", 0},
		{"opusplan", "claude-sonnet-5-5", 0},
		{"opus", "claude-haiku-4-5", 1},
		{"claude-opus-5-5", "a-gateways-alias", 2}, // the daily budget cannot bind it either
	} {
		hop := Hop{Settings: provider.Settings{Model: row.asked, DailyBudgetUSD: 1}}
		if got := plan.modelChange(hop, usage.Attempt{Model: row.answered}, time.Now()); len(got) != row.warnings {
			t.Errorf("%+v: %q", row, got)
		}
	}
}
