package chain

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// makeProbesDue stands in for half an hour passing.
func makeProbesDue(w *harness.World) {
	files, _ := filepath.Glob(filepath.Join(w.State, "limits", "*.json"))
	for _, file := range files {
		w.Write(file, regexp.MustCompile(`"nextProbe":"[^"]+"`).ReplaceAllString(w.Read(file), `"nextProbe":"2020-01-01T00:00:00Z"`))
	}
}

func TestACooldownHoldsUntilSomethingLiftsIt(t *testing.T) {
	const (
		limited = "claude-cli:failed/quota sonnet:skipped/cooldown"
		cooling = "claude-cli:skipped/cooldown sonnet:skipped/cooldown"
	)
	w := newWorld(t, opusThenSonnet)
	for _, lift := range []struct {
		name  string
		do    func()
		flags []string
	}{
		{"a probe", func() { makeProbesDue(w) }, nil},
		{"cooldown clear", func() { w.Launcher("cooldown", "clear", "sonnet").Exits(0) }, nil},
		{"--provider", func() {}, []string{"--provider", "claude-cli"}},
		{"another account", func() { w.Env["CLAUDE_CODE_OAUTH_TOKEN"] += "-other" }, nil},
	} {
		t.Log("lifting it by", lift.name)
		w.API.Script(standin.Anthropic, standin.Step{Fault: standin.Quota, ResetAt: time.Now().Add(6 * 24 * time.Hour)})
		sent := len(w.API.Requests())
		harness.AssertAttempts(t, w.Run("The task.").Exits(75).Result().Event, limited)
		harness.AssertAttempts(t, w.Run("The task.").Exits(75).Result().Event, cooling)
		if listed := w.Launcher("cooldown").Exits(0).Stdout(); len(w.API.Requests()) != sent+1 || !strings.Contains(listed, "claude-cli, sonnet") {
			t.Fatalf("%d requests; the cooldowns: %s", len(w.API.Requests())-sent, listed)
		}
		lift.do()
		harness.AssertAttempts(t, w.Run("The task.", lift.flags...).Exits(0).Result().Event, "claude-cli:completed")
	}
}

func TestAKeyIsOneAccountOnItsCLIAndItsAPI(t *testing.T) {
	openAI := harness.Map{"model": sol}
	w := newWorld(t, harness.Map{"authMode": "api-key", "providers": harness.Map{"anthropic": harness.Map{}, "codex-cli": openAI, "openai-api": openAI}})
	w.UseAPIKeys()
	w.API.Script(standin.Anthropic, standin.Fail(standin.NoCredit))
	w.API.Script(standin.OpenAI, standin.Fail(standin.NoCredit))
	harness.AssertAttempts(t, w.Run("The task.").Exits(75).Result().Event,
		"claude-cli:failed/quota anthropic:skipped/cooldown codex-cli:failed/quota openai-api:skipped/cooldown")
}

func TestATokenRefreshIsNoNewAccount(t *testing.T) {
	w := newWorld(t, harness.Map{"provider": "codex-cli", "model": sol})
	w.API.Script(standin.OpenAI, standin.Step{Fault: standin.Quota})
	harness.AssertAttempts(t, w.Run("The task.").Exits(75).Result().Event, "codex-cli:failed/quota")

	login := filepath.Join(w.CodexHome, "auth.json")
	old := w.Read(login)
	w.Write(login, regexp.MustCompile(`("(?:access|refresh)_token":\s*"[^"]*)"`).ReplaceAllString(old, `${1}new"`))
	if w.Read(login) == old {
		t.Fatal("the tokens did not change")
	}
	harness.AssertAttempts(t, w.Run("The task.").Exits(75).Result().Event, "codex-cli:skipped/cooldown")

	w.LogInCodex("another-account")
	harness.AssertAttempts(t, w.Run("The task.").Exits(0).Result().Event, "codex-cli:completed")
	if listed := w.Launcher("cooldown", "--output", "json").Exits(0).Stdout(); !strings.Contains(listed, `"hops":[]`) {
		t.Errorf("the old account's cooldown still names a hop: %s", listed)
	}
}

func TestWaitSleepsThroughAShortLimit(t *testing.T) {
	w := newWorld(t, harness.Map{"providers": harness.Map{}})
	calls := 0
	w.API.Decide(func(standin.Request) (standin.Step, bool) {
		calls++
		return standin.Step{Fault: standin.Quota, ResetAt: time.Now().Add(3 * time.Second)}, calls == 2
	})
	w.API.Script(standin.Anthropic, standin.Step{Shell: "true", QuotaUsed: 0.92}, standin.Reply("Finished."))

	run := w.StartRun("The task.", "--wait").Exits(0)
	event := run.Result().Event
	harness.AssertAttempts(t, event, "claude-cli:failed/quota claude-cli:completed")
	w.AssertExact(event, w.API.Requests())
	if len(w.Ledger()) != 1 || len(w.Delivered()) != 1 || event.Fallback || !event.Resumed {
		t.Errorf("%d events, %d delivered: %+v", len(w.Ledger()), len(w.Delivered()), event)
	}
	if !strings.Contains(run.Stdout(), `"window":"five_hour","usedRatio":0.92`) {
		t.Errorf("no AGENT_QUOTA_REPORTED with the window: %v", run.Live("AGENT_QUOTA_REPORTED"))
	}
}
