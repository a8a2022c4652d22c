// Package sweep tests `launcher sweep` through the built launcher.
package sweep

import (
	"testing"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

const cent = pricing.Dollar / 100

// oneCall costs a cent on Sonnet and on Sol, and two on Opus.
var oneCall = &pricing.Tokens{Input: 5, Output: 999}

type report struct {
	Ending      string
	Arms        []arm
	Comparisons []harness.Map
	Trials      []harness.Map
	Judge       struct{ Repeats, Trials, Unanimous, WithCheck int }
	Spend       struct {
		ArmsUSD, JudgeUSD, LostUSD, TotalUSD pricing.USD
		LostRuns                             int
	}
}

type arm struct {
	Name                 string
	Runs, Judged, Passed int
	CostUSD              pricing.USD
}
