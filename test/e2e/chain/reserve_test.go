package chain

import (
	"syscall"
	"testing"
	"time"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestAKilledRunsReadingHoldsBackOnlyTheHopWithAReserve(t *testing.T) {
	noReserve := harness.Map{"quotaReserve": 0}
	w := newWorld(t, harness.Map{"providers": nil, "account": "team", "quotaReserve": 0.5, "profiles": harness.Map{"review": noReserve}})
	step := standin.Shell("sleep 600")
	step.QuotaUsed, step.ResetAt = 0.8, time.Now().Add(4*time.Hour).Truncate(time.Second)
	w.API.Script(standin.Anthropic, step)
	run := w.StartRun("The task.")
	run.Await("a reading", func() bool { return len(run.Live("AGENT_QUOTA_REPORTED")) > 0 })
	run.Signal(syscall.SIGKILL).Wait()
	w.Launcher("flush").Exits(0)
	if killed := w.Ledger()[0].Hops[0]; killed.Account != "team" || len(killed.Quota) == 0 || killed.Quota[0].LastRatio != 0.8 {
		t.Errorf("the killed run was on %q, and read %+v", killed.Account, killed.Quota)
	}

	sent := len(w.API.Requests())
	held := w.Run("The task.").Exits(75).Result()
	harness.AssertAttempts(t, held.Event, "claude-cli:skipped/reserved")
	if want := step.ResetAt.Add(-2 * time.Hour); held.RetryAt.Sub(want).Abs() > time.Second || len(w.API.Requests()) != sent {
		t.Errorf("retryAt is %v, want %v, after %d requests", held.RetryAt, want, len(w.API.Requests())-sent)
	}
	harness.AssertContains(t, w.Launcher("doctor").Stdout(), "five_hour was 80% used ", "quotaReserve 0.5")
	harness.AssertAttempts(t, w.Run("The task.", "--profile", "review").Exits(0).Result().Event, "claude-cli:completed")
}
