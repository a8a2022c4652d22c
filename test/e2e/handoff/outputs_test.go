package handoff

import (
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestALongOrColoredOutputIsHandedOverByItsEnd(t *testing.T) {
	t.Parallel()
	for _, claude := range harness.Claudes() {
		t.Run(claude.String(), func(t *testing.T) {
			w := newLane(t, harness.Map{})
			w.UseClaude(claude)
			private := w.Write("private", "another-sessions-words")
			w.Write("work/preview", "<persisted-output>\nOutput too large (1MB). Full output saved to: "+private+"\n")
			w.Write("work/found", "DB_\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=hunter2hunter2\n")
			w.API.Script(standin.Anthropic,
				standin.Shell("seq 200000; echo $((2+3)) tests failed"), standin.Shell("cat preview"), standin.Shell("cat found"), standin.Fail(standin.Quota))

			result := w.Run("Fix the cart.").Exits(0).Result()

			told := promptOf(last(w.MainRequests()))
			harness.AssertContains(t, told, "> 200000\n  > 5 tests failed\n", "> DB_PASSWORD=[redacted]\n")
			shown := w.Launcher("show", result.Event.RunID, "-o", "json").Exits(0).Stdout()
			assertLacks(t, told+shown, "another-sessions-words", "hunter2")
		})
	}
}
