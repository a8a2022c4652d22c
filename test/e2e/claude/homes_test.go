package claude

import (
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

const (
	usersSettings = "home/.claude/settings.json"
	loginToken    = "sk-ant-oat01-dummy-login"
	profileToken  = "sk-ant-oat01-dummy-profile"
)

func (w world) signInToConsole() {
	w.LogOutClaude()
	w.writeJSON("home/.config/anthropic/configs/default.json", harness.Map{"version": "1.0", "authentication": harness.Map{"type": "user_oauth", "client_id": "a"}})
	w.writeJSON("home/.config/anthropic/credentials/default.json", harness.Map{
		"version": "1.0", "type": "oauth_token", "access_token": profileToken, "expires_at": int64(1) << 32,
	})
	w.Shell("chmod 600 ~/.config/anthropic/credentials/*")
}

func (w world) expectSpent(result harness.Result, credential string, billing usage.Billing) {
	w.T.Helper()
	requests := w.MainRequests()
	if got := requests[len(requests)-1].Credential; got != credential || result.Event.Billing != billing {
		w.T.Errorf("spent %s as %s, want %s as %s", got, result.Event.Billing, credential, billing)
	}
}

// acrossVersions has each mode once, and each version once.
var acrossVersions = []runMode{printModes[1], tmuxModes[0]}

func TestSpendsAConsoleProfile(t *testing.T) {
	inEachMode(t, acrossVersions, func(_ *testing.T, w world) {
		w.signInToConsole()

		w.expectSpent(w.Run("Work.").Exits(0).Result(), profileToken, usage.Metered)
	})
}

func TestAProfileDoesNotTakeTheLoginsPlace(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		w.signInToConsole()
		w.Env["ANTHROPIC_PROFILE"] = "default"
		w.writeJSON("home/.claude/.credentials.json", harness.Map{"claudeAiOauth": harness.Map{
			"accessToken": loginToken, "expiresAt": int64(1) << 42, "scopes": []string{"user:inference"},
		}})
		w.configure(harness.Map{"authMode": "subscription"})

		result := w.Run("Work.").Exits(0).Result()

		w.expectSpent(result, loginToken, usage.Subscription)
		harness.AssertWarns(t, result, "ANTHROPIC_PROFILE")
	})
}

func TestUsesTheUsersCloudWhenItHasNothingElse(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		w.LogOutClaude()
		delete(w.Env, "ANTHROPIC_BASE_URL")
		w.writeJSON(usersSettings, harness.Map{"env": harness.Map{
			"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_BASE_URL": w.API.URL, "ANTHROPIC_FOUNDRY_API_KEY": "dummy-foundry-key",
		}})

		result := w.Run("Work.").Exits(0).Result()

		w.expectSpent(result, "dummy-foundry-key", usage.Metered)
		expect(t, "route", "http://"+result.Event.Hops[0].Route, w.API.URL)
	})
}

func TestWarnsThatItPassedOverTheUsersCloud(t *testing.T) {
	inEachMode(t, printModes[:1], func(t *testing.T, w world) {
		file := w.writeJSON(usersSettings, harness.Map{"env": harness.Map{"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": w.API.URL + "/bedrock"}})

		result := w.Run("Work.").Exits(0).Result()

		w.expectSpent(result, harness.ClaudeToken, usage.Subscription)
		harness.AssertWarns(t, result, "CLAUDE_CODE_USE_BEDROCK", file)
	})
}

func TestAnInheritedGatewayNeverGetsTheSubscription(t *testing.T) {
	inEachMode(t, printModes[:1], func(t *testing.T, w world) {
		w.Env["ANTHROPIC_AUTH_TOKEN"] = "dummy-gateway-token"

		result := w.Run("Work.").Exits(0).Result()

		w.expectSpent(result, "dummy-gateway-token", usage.Metered)
		expect(t, "route", "http://"+result.Event.Hops[0].Route, w.API.URL)

		w.configure(harness.Map{"authMode": "subscription"})
		harness.AssertContains(t, w.Run("Work.").Exits(1).Result().Error, "no_credential", "ANTHROPIC_BASE_URL")
		expect(t, "requests", len(w.API.Requests()), 1)
	})
}

func TestEndsWhenItsTeammateHasAnswered(t *testing.T) {
	inEachMode(t, tmuxModes, func(t *testing.T, w world) {
		w.writeJSON(usersSettings, harness.Map{"teammateMode": "tmux", "env": harness.Map{"CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS": "1"}})
		spawn := standin.ToolCall{Name: "Agent", Input: `{"name":"tester","description":"test","prompt":"Run the tests.","subagent_type":"general-purpose"}`}
		w.script(standin.Step{Tool: &spawn}, standin.Reply("It has begun."), standin.Reply("It is done."))
		w.holdSubagentUntilReply("It has begun.")
		w.configure(harness.Map{"timeoutMs": 60_000})

		result := w.Run("Work.").Exits(0).Result()

		expect(t, "text", result.Text, "It is done.")
		expect(t, "warnings", strings.Join(result.Warnings, "; "), "")
		w.AssertExact(result.Event, w.API.Requests())
	})
}

func TestKeepsTheReplyWhenAStopHookHangs(t *testing.T) {
	inEachMode(t, allModes, func(t *testing.T, w world) {
		w.writeJSON(usersSettings, hookSettings("Stop", "sleep 3600"))
		w.configure(harness.Map{"idleStallMs": 8000})
		w.script(standin.Reply("It is done."))

		result := w.Run("Work.").Exits(0).Result()

		expect(t, "text", result.Text, "It is done.")
		harness.AssertWarns(t, result, "Stop hook", "cut off")
		w.AssertExact(result.Event, w.API.Requests())
	})
}

func TestStallsOnAHookBeforeTheFirstRequest(t *testing.T) {
	inEachMode(t, newestModes, func(t *testing.T, w world) {
		w.writeJSON(usersSettings, hookSettings("SessionStart", "sleep 3600"))
		w.configure(harness.Map{"idleStallMs": 4000})

		expect(t, "reason", w.Run("Work.").Exits(1).Result().Event.Reason, "stalled")
		expect(t, "requests", len(w.API.Requests()), 0)
	})
}

func TestWarnsOfAHookThatReachedItsTimeout(t *testing.T) {
	inEachMode(t, acrossVersions, func(t *testing.T, w world) {
		w.Write(usersSettings, `{"hooks":{"PostToolUse":[{"hooks":[{"type":"command","command":"sleep 3600","timeout":1}]}]}}`)
		w.script(standin.Shell("true"))

		harness.AssertWarns(t, w.Run("Work.").Exits(0).Result(), "PostToolUse", "cut off")
	})
}
