package conformance

import (
	"fmt"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestCodexAsksAgainAfterAStreamThatBreaksOff(t *testing.T) {
	forEach(t, func(s subject) bool { return s.cli == harness.Codex }, func(t *testing.T, s subject) {
		tr := newTrial(t, s, harness.Map{"maxRetries": 2})
		tr.LogOutCodex() // with a key, a broken socket may leave no line in the rollout
		tr.Env["CODEX_API_KEY"] = "sk-dummy"
		tr.script(standin.Step{Fault: standin.BreakOff}, standin.Step{Text: "Lost.", Fault: standin.Cut, Late: true}, standin.Reply("Whole."))

		result := tr.Run("Work.").Exits(0).Result()

		last := tr.API.Requests()[2:]
		expect(t, "over the websocket", last[0].OverWebsocket(), s.settings[websocket] == true)
		expect(t, "text", result.Text, "Whole.")
		expect(t, "turns", result.Event.Turns, 1)
		expect(t, "causes", fmt.Sprint(result.Event.Hops[0].InexactCauses), "[broken_response]")
		tr.AssertTokens(result.Event, last)
	})
}
