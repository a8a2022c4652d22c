package claude

import (
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// mount has each later launcher start in a user namespace of its own, after these commands.
func (w world) mount(commands string) {
	w.Env["IS_SANDBOX"] = "1" // it is root there
	w.Binary = w.Write("in-namespace", "#!/bin/sh\nexec /usr/bin/unshare --user --map-root-user --mount /bin/sh -ec '"+
		`mount() { PATH=/usr/bin:/bin command mount "$@"; }; `+commands+`; exec "$0" "$@"' `+harness.Launcher(w.T)+` "$@"`+"\n")
}

// manage gives the machine a file of managed settings.
func (w world) manage(name string, settings harness.Map) {
	w.writeJSON("etc/claude-code/"+name, settings)
	w.mount("mount -t overlay overlay -o lowerdir=" + w.Path("etc") + ":/etc /etc")
}

// expectSkipped checks that doctor and a run refuse the hop alike, before any request.
func (w world) expectSkipped(words ...string) {
	w.T.Helper()
	before := len(w.API.Requests())
	harness.AssertContains(w.T, w.Launcher("doctor", "--output", "json").Exits(1).Stdout(), words...)
	harness.AssertContains(w.T, w.Run("Work.").Exits(1).Result().Error, words...)
	if made := len(w.API.Requests()) - before; made > 0 {
		w.T.Errorf("%d requests were made", made)
	}
}

func TestAManagedTokenIsMetered(t *testing.T) {
	inEachMode(t, []runMode{printModes[1], tmuxModes[1]}, func(_ *testing.T, w world) {
		w.manage("managed-settings.d/10-token.json", harness.Map{"env": harness.Map{"ANTHROPIC_AUTH_TOKEN": "dummy-managed-token"}})

		w.expectSpent(w.Run("Work.").Exits(0).Result(), "dummy-managed-token", usage.Metered)

		w.configure(harness.Map{"authMode": "subscription"})
		w.expectSkipped("ANTHROPIC_AUTH_TOKEN in managed settings", "authMode")
	})
}

func TestManagedHooksOnlyLeavesThePromptToPrintMode(t *testing.T) {
	inEachMode(t, tmuxModes[:1], func(t *testing.T, w world) {
		w.manage("managed-settings.json", harness.Map{"allowManagedHooksOnly": true})
		w.expectSkipped("allowManagedHooksOnly", "use claude-cli")

		w.configure(harness.Map{"maxTurns": 5, "fallbackProviders": []string{"claude-cli"}})
		w.script(standin.Reply("It is done."))
		result := w.Run("Work.").Exits(0).Result()

		expect(t, "text", result.Text, "It is done.")
		harness.AssertWarns(t, result, "allowManagedHooksOnly", "limit")
	})
}

func TestSkipsAHopThatManagedSettingsWouldChange(t *testing.T) {
	inEachMode(t, acrossVersions, func(_ *testing.T, w world) {
		w.manage("managed-settings.json", harness.Map{"availableModels": []string{"haiku"}})
		w.configure(harness.Map{"model": "claude-sonnet-4-6"})
		w.expectSkipped("model_unavailable", "availableModels")

		w.manage("managed-settings.json", harness.Map{"permissions": harness.Map{"disableBypassPermissionsMode": "disable"}})
		w.expectSkipped("disableBypassPermissionsMode", "permissionMode")
	})
}

func TestSkipsAKeyThatManagedSettingsForbid(t *testing.T) {
	inEachMode(t, printModes[:1], func(_ *testing.T, w world) {
		w.manage("managed-settings.json", harness.Map{"forceLoginMethod": "claudeai"})
		w.UseAPIKeys()
		w.configure(harness.Map{"authMode": "api-key"})

		w.expectSkipped("unavailable", "forceLoginMethod")
	})
}

func TestRunsOnFilesThatAreMountedOneByOne(t *testing.T) {
	inEachMode(t, crossedModes, func(t *testing.T, w world) {
		w.LogOutClaude()
		state := w.writeJSON("home/.claude.json", harness.Map{"primaryApiKey": "dummy-console-key"})
		settings := w.Write(usersSettings, "{}")
		login := w.writeJSON("home/.claude/.credentials.json", harness.Map{"claudeAiOauth": harness.Map{
			"accessToken": loginToken, "refreshToken": "dummy-refresh", "expiresAt": int64(1) << 42, "scopes": []string{"user:inference"},
		}})
		before := w.Read(login)
		bind := func(option, path string) string { return "mount -o " + option + " " + path + " " + path }
		readOnly := bind("bind,ro", settings) + "; " + bind("bind,ro", login) + "; "

		w.mount(readOnly + bind("bind,ro", state))
		if w.provider == "claude-tmux" {
			w.expectSkipped(state, "make it writable")
			w.mount(readOnly + bind("bind", state))
		}
		harness.AssertContains(t, w.Launcher("doctor", "--output", "json").Exits(0).Stdout(), "its login works only until")
		w.expectSpent(w.Run("Work.").Exits(0).Result(), loginToken, usage.Subscription)

		expect(t, "the login", w.Read(login), before)
		harness.AssertContains(t, w.Read(state), "dummy-console-key")

		w.Write(login, strings.Replace(before, "4398046511104", "1000", 1))
		w.expectSkipped(login, "due for renewal")
	})
}

func TestNamesFilesThatAreClosedToIt(t *testing.T) {
	inEachMode(t, acrossVersions, func(t *testing.T, w world) {
		// As a user other than root, whom permissions do not bind.
		w.Binary = w.Write("as-user", "#!/bin/sh\nexec /usr/bin/unshare --user --map-user=1000 --map-group=1000 "+harness.Launcher(t)+` "$@"`+"\n")
		w.Shell("echo {} >~/.claude.json; chmod 0 ~/.claude.json")
		w.expectSkipped(".claude.json cannot be read")

		w.Shell("chmod 600 ~/.claude.json; mkdir -m 555 ~/.claude")
		if w.provider == "claude-tmux" {
			w.expectSkipped("projects cannot be written", "CLAUDE_CONFIG_DIR")
			return
		}
		w.Launcher("doctor").Exits(0)
		harness.AssertWarns(t, w.Run("Work.").Exits(0).Result(), "projects cannot be written")
	})
}
