package roles

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestAResumeKeepsItsToolLimits(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	first := w.Run("Review.", "-m", opus, "--cli-arg=--disallowedTools", "--cli-arg=Write", "--max-turns", "1").Exits(0).Result()
	w.API.Script(standin.Anthropic, standin.Shell("true"))
	harness.AssertAttempts(t, w.Run("Again.", "--resume", first.Event.SessionID).Exits(3).Result().Event, "claude-cli:stopped/max_turns")
	if tools := lastRequest(w).Tools; slices.Contains(tools, "Write") || !slices.Contains(tools, "Edit") {
		t.Errorf("the resumed reviewer has %v", tools)
	}
}

func TestAResumeKeepsItsSystemPrompts(t *testing.T) {
	t.Parallel()
	for _, model := range []string{opus, sol} {
		w := harness.New(t)
		role, more := w.Write("role", "THE-ROLE"), w.Write("more", "AND-MORE")
		w.Run("Review.", "-m", model, "--system-prompt-file", role, "--append-system-prompt-file", more).Exits(0)
		if err := os.Remove(role); err != nil {
			t.Fatal(err)
		}
		if again := w.Run("Again.", "--continue").Exits(0).Result(); !again.Event.Resumed {
			t.Errorf("%s: --continue began a session", model)
		}
		harness.AssertContains(t, lastRequest(w).System, "THE-ROLE", "AND-MORE")
	}
}

func TestAResumeFindsItsConfigOrSaysThatItIsGone(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	config := w.Write("plain.yaml", "llm: {provider: claude-cli, model: "+opus+", appendSystemPrompt: FROM-THE-CONFIG}")
	session := w.Run("Go.", "-c", config).Exits(0).Result().Event.SessionID
	w.Run("Now add a test", "--resume", session).Exits(0)
	harness.AssertContains(t, lastRequest(w).System, "FROM-THE-CONFIG")

	if err := os.Remove(config); err != nil {
		t.Fatal(err)
	}
	harness.AssertContains(t, w.Run("More.", "--resume", session).Exits(2).Stderr(), "plain.yaml", "pass --config")
	harness.AssertContains(t, w.Launcher("run", "--dry-run", "--resume", session, "-m", opus).Exits(0).Stderr(), "plain.yaml", "is left out")
}

func TestAResumeKeepsItsAttribution(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "claude-cli", "model": opus, "labels": harness.Map{"team": "a", "role": "none"}})
	session := w.Run("Go.", "--repo", "a/b", "--issue", "7", "--label", "role=writer").Exits(0).Result().Event.SessionID
	for flags, want := range map[string]string{
		"":                          "a/b 7 work map[role:writer team:a]",
		"--repo c/d --label role=x": "c/d 0 idle map[role:x team:a]",
	} {
		event := w.Run("Again.", append(strings.Fields(flags), "--resume", session)...).Exits(0).Result().Event
		if diff := cmp.Diff(want, fmt.Sprint(event.Repo, " ", event.IssueNumber, " ", event.Category, " ", event.RunLabels)); diff != "" {
			t.Errorf("%q: %s", flags, diff)
		}
	}
}

func TestASecretIsNotKeptForAResume(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	const secret = "a-token-of-the-deployment"
	w.Env["DEPLOY_TOKEN"] = secret
	w.Run("Go.", "-m", opus, "--system-prompt-file", w.Write("role", "Use "+secret)).Exits(0)
	harness.AssertContains(t, w.Launcher("run", "--continue", "--dry-run").Exits(0).Stderr(), "--system-prompt-file held a secret")
	if holders := w.Shell(`grep -rl "$DEPLOY_TOKEN" "$LAUNCHER_STATE_DIR" || true`); holders != "" {
		t.Errorf("the secret is in %s", holders)
	}
}

func TestAReviewerDoesNotGetTheWritersSessionInSilence(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "claude-cli", "model": opus, "profiles": harness.Map{"reviewer": harness.Map{"effort": "high"}}})
	w.API.Script(standin.Anthropic, standin.Step{Shell: "true", Forever: true})
	w.Run("Implement.", "--task", "pr-7", "--max-turns", "1").Exits(3)
	w.API.Script(standin.Anthropic)
	harness.AssertWarns(t, w.Run("Review.", "--task", "pr-7", "--profile", "reviewer").Exits(0).Result(), "to profile reviewer", "--task")
}
