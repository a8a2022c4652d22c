//go:build system

package system

import (
	"encoding/base64"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// Codex saves a renewed login by renaming, which fails on a mounted file after the refresh token is spent.
func TestAMountedCodexLoginIsUsedButNeverRenewed(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol"})
	w.Link("unshare", "/usr/bin/unshare")
	w.Link("mount", "/bin/mount")
	login := w.CodexHome + "/auth.json"
	runMounted := func() *harness.Process {
		const script = `for file in "$0"/auth.json "$0"/config.toml; do mount --bind "$file" "$file"; done; exec "$@"`
		args := append([]string{"--user", "--map-root-user", "--mount", "bash", "-euc", script, w.CodexHome}, w.Command("launcher", "run", "--output", "json").Args...)
		command := w.Command("unshare", args...)
		command.Stdin = strings.NewReader("Go.")
		return w.StartCommand(command)
	}

	if warnings := runMounted().Exits(0).Result().Warnings; !strings.Contains(strings.Join(warnings, "\n"), "is mounted by itself") {
		t.Errorf("the warnings are %q", warnings)
	}

	w.API.Script(standin.OpenAI, standin.Step{Fault: standin.Unauthorized, Forever: true})
	if reason := runMounted().Exits(1).Result().Event.Reason; reason != "auth" || w.API.Accounts.Counts() != (standin.AccountCounts{}) {
		t.Errorf("a rejected token ends in %q, after %+v", reason, w.API.Accounts.Counts())
	}

	expired := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp":1}`)) + ".unsigned"
	w.Write(login, strings.ReplaceAll(w.Read(login), standin.ChatGPTToken(harness.CodexAccount), expired))
	if problem := runMounted().Exits(1).Result().Error; !strings.Contains(problem, "the login has expired") {
		t.Errorf("an expired token ends in %q", problem)
	}
}
