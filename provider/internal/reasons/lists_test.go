package reasons

import (
	"slices"
	"testing"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/errorcodes"
	"rig.internal/launcher/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestEveryCodeOfTheVendorsIsInItsTableOnce(t *testing.T) {
	t.Parallel()
	for name, list := range map[string]struct {
		table []meaning
		codes []string
	}{
		"apiCodes":        {apiCodes, errorcodes.API(t)},
		"claudeCodeKinds": {claudeCodeKinds, errorcodes.ClaudeCode(t)},
		"codexKinds":      {codexKinds, errorcodes.Codex(harness.New(t))},
	} {
		var known []string
		for _, row := range list.table {
			for _, code := range row.codes {
				if slices.Contains(known, code) {
					t.Errorf("%s has %q twice", name, code)
				}
				known = append(known, code)
			}
		}
		for _, code := range list.codes {
			if !slices.Contains(known, code) {
				t.Errorf("%q has no reason: add it to %s", code, name)
			}
		}
	}
}

func TestClaudeCodesWordsForALimitAreNoRateLimit(t *testing.T) {
	t.Parallel()
	for _, words := range errorcodes.ClaudeCodeLimits(t) {
		reason := Error{From: ClaudeCode, Kinds: []string{"rate_limit"}, Status: 429, Message: words}.Reason()
		if !OfAccount(reason) && reason != provider.ModelUnavailable {
			t.Errorf("%q is %s: add it to plainWords", words, reason)
		}
	}
}
