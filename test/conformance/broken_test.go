package conformance

import (
	"slices"
	"testing"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestAnswerThatBreaksOffIsAskedForAgain(t *testing.T) {
	forEach(t, func(s subject) bool { return !s.isCLI() }, func(t *testing.T, s subject) {
		for _, fault := range []standin.Fault{standin.BreakOff, standin.Cut} {
			tr := newTrial(t, s, harness.Map{"maxRetries": 1})
			tr.tool.Fault, tr.tool.Late = fault, true
			tr.script(tr.tool, standin.Reply("Whole."))

			result := tr.Run("Work.").Exits(0).Result()

			event, requests := result.Event, tr.API.Requests()
			expect(t, "text", result.Text, "Whole.")
			expect(t, "turns", event.Turns, 1)
			expect(t, "runs of the broken answer's tool", tr.toolRuns(), 0)
			expect(t, "the request was repeated as it was", string(requests[1].Body), string(requests[0].Body))
			expect(t, "exact", event.Exact, false)
			expect(t, "the one cause is broken_response", slices.Equal(event.Hops[0].InexactCauses, []usage.InexactCause{usage.BrokenResponse}), true)
			// Only a Messages stream shows counts before its end: the prompt's, and a first token.
			if s.vendor == standin.Anthropic && !s.isUnstreamed() {
				requests[0].Served.Output = 1
			} else {
				requests[0].Served = pricing.Tokens{}
			}
			tr.AssertTokens(event, requests)
		}
	})
}
