package claude

import (
	"slices"
	"testing"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/usage"
)

// The CLI takes its totals as it begins to exit, so they can lack a sub-agent's last response.
func TestWhatOneModelsTotalHasLeftIsNotBookedToAnother(t *testing.T) {
	t.Parallel()
	const big, small = "claude-opus-5-5", "claude-haiku-4-5"
	var responses explained
	responses.add("", usage.Call{Model: big, Tokens: pricing.Tokens{Input: 100, Output: 20}})
	responses.add("", usage.Call{Model: small, Tokens: pricing.Tokens{Input: 60, Output: 1}})
	for _, c := range []struct {
		bigInput int64
		want     map[string]pricing.Tokens
		short    bool
	}{
		{100, map[string]pricing.Tokens{small: {Output: 37}}, true},
		{900, map[string]pricing.Tokens{big: {Input: 790}, small: {Output: 37}}, false},
	} {
		rest := responses.remainder(totals{big: {Input: c.bigInput, Output: 20}, small: {Input: 50, Output: 38}}, usage.ModelID)
		same(t, "the rest", providertest.ByModel(rest.calls), c.want)
		same(t, "short, and else of an unsure rate", []bool{rest.short, rest.unsureRate}, []bool{c.short, !c.short})
	}
}

func TestAStopLeavesTheModelOfAnUnrecordedResponseInDoubtAfterAReroute(t *testing.T) {
	t.Parallel()
	for answered, want := range map[string]bool{opus: false, "claude-sonnet-5": true} {
		_, a := newAttempt(t, cli{interactive: true}, newRequest(t))
		a.account.explained.add("", usage.Call{Model: answered, Tokens: pricing.Tokens{Input: 100}})
		a.account.log.Doubt(usage.StoppedInCall)

		a.account.book(a.account.remainder(totals{opus: {Input: 900}}), ending{})

		same(t, answered+" leaves the rate unknown", slices.Contains(a.account.log.Causes(), usage.UnknownRateTier), want)
	}
}
