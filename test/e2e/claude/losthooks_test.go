package claude

import (
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// killHooks is a command after which each of the launcher's hooks dies before it reports.
const killHooks = `echo 'kill -KILL $$' >"$CLAUDE_CODE_TMPDIR/../hooks/hook.sh"`

func TestTmuxTakesTheReplyFromTheTranscriptWhenItsStopHookIsLost(t *testing.T) {
	inEachMode(t, newestTmuxMode, func(t *testing.T, w world) {
		w.configure(harness.Map{"idleStallMs": 15_000}) // which also bounds the wait for the server
		server := standin.Step{Tool: &standin.ToolCall{Name: "Bash", Input: `{"command":"sleep 600","run_in_background":true}`}}
		w.script(standin.Shell(killHooks), server, standin.Step{Text: "Unreported.", StopReason: "stop_sequence"})

		result := w.Run("Work.").Exits(0).Result()

		expect(t, "text", result.Text, "Unreported.")
		harness.AssertWarns(t, result, "Stop hook", "transcript")
		harness.AssertWarns(t, result, "background work was stopped")
		w.AssertExact(result.Event, w.API.Requests())
	})
}

func TestTmuxGivesNoWithdrawnReplyWhenTheNextStopHookIsLost(t *testing.T) {
	inEachMode(t, newestTmuxMode, func(t *testing.T, w world) {
		const blockOnce = `[ -e blocked ] || { touch blocked; echo "Run the tests." >&2; exit 2; }`
		w.configure(harness.Map{"settings": hookSettings("Stop", blockOnce)})
		killed := make(chan struct{})
		w.script(standin.Reply("Approved."), standin.Step{Text: "Changes requested.", Hold: killed})
		run := w.StartRun("Work.")
		w.AwaitRequests(2)
		w.Shell(`export CLAUDE_CODE_TMPDIR=$(echo "$TMPDIR"/launcher-*/tmp); ` + killHooks)
		close(killed)

		result := run.Exits(0).Result()

		expect(t, "text", result.Text, "Changes requested.")
		harness.AssertWarns(t, result, "Stop hook", "transcript")
	})
}

func TestLimitsStillBindWhenTheHooksAreLost(t *testing.T) {
	inEachMode(t, newestModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"maxTurns": 2})
		w.script(standin.Shell(killHooks), standin.Shell("true"), standin.Shell("sleep 60"))

		event := w.Run("Work.").Result().Event

		expect(t, "reason", event.Reason, "max_turns")
		expect(t, "at most one call too many", len(w.MainRequests()) <= 3, true)
	})
}

func TestTmuxStopsAnAgentThatAStopHookKeepsSendingBackWhenTheHooksAreLost(t *testing.T) {
	inEachMode(t, newestTmuxMode, func(t *testing.T, w world) {
		w.configure(harness.Map{"maxTurns": 1, "settings": hookSettings("Stop", `sleep 0.3; echo "Go on." >&2; exit 2`)})
		w.script(standin.Shell(killHooks), standin.Step{Text: "Done.", Forever: true})

		expect(t, "reason", w.Run("Work.").Result().Event.Reason, "max_turns")
	})
}

func TestTmuxKeepsAReplyThatTheCLIContinuedPastTheLimit(t *testing.T) {
	inEachMode(t, newestTmuxMode, func(t *testing.T, w world) {
		w.configure(harness.Map{"maxTurns": 1})
		w.script(standin.Step{Text: "First half, ", StopReason: "max_tokens"}, standin.Reply("second half."))

		expect(t, "text", w.Run("Work.").Exits(0).Result().Text, "First half, second half.")
	})
}
