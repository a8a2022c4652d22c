package chain

import (
	"fmt"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestAnArmRunsAndItsSessionStaysInIt(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	weigh := func(low, medium int) {
		w.LLM(harness.Map{
			"provider": "claude-cli", "model": opus, "effort": "high",
			"profiles":   harness.Map{"low": harness.Map{"effort": "low"}, "medium": harness.Map{"effort": "medium"}},
			"experiment": harness.Map{"name": "effort", "arms": harness.Map{"low": low, "medium": medium}},
		})
	}
	expect := func(want string, flags ...string) (session string) {
		t.Helper()
		event := w.Run("The task.", flags...).Exits(0).Result().Event
		requests := w.MainRequests()
		if got := fmt.Sprint(event.Experiment, " ", event.Arm, " ", requests[len(requests)-1].Effort); got != want {
			t.Errorf("%v: the experiment, the arm and the effort sent are %q, want %q", flags, got, want)
		}
		return event.SessionID
	}

	weigh(1, 0)
	dry := w.Launcher("run", "--dry-run", "--repo", "Acme/Shop", "--issue", "7").Exits(0).Stdout()
	if !strings.HasPrefix(dry, "# arm low of experiment effort: by the hash of issue acme/shop#7\n") {
		t.Errorf("the dry-run is\n%s", dry)
	}
	session := expect("effort low low")
	weigh(0, 1)
	expect("effort low low", "--resume", session)
	assertFitsSchema(t, strings.Split(w.Launcher("events").Stdout(), "\n")[1])
}
