package codex

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func addSettings(w *harness.World, lines string) {
	path := w.CodexHome + "/config.toml"
	w.Write(path, w.Read(path)+lines+"\n")
}

// compressTheRollout does what Codex does to a rollout that is a week old.
func compressTheRollout(t *testing.T, w *harness.World) {
	t.Helper()
	paths, _ := filepath.Glob(w.CodexHome + "/sessions/*/*/*/*.jsonl")
	encoder, err := zstd.NewWriter(nil)
	if err != nil || len(paths) != 1 {
		t.Fatalf("rollouts %q, error %v", paths, err)
	}
	w.Write(paths[0]+".zst", string(encoder.EncodeAll([]byte(w.Read(paths[0])), nil)))
	if err := os.Remove(paths[0]); err != nil {
		t.Fatal(err)
	}
}

func TestACompressedSessionResumesWithOnlyItsNewUsage(t *testing.T) {
	w := newWorld(t, nil)
	first, _ := exactRun(w)
	compressTheRollout(t, w)
	if resumed, _ := exactRun(w, "--resume", first.Event.SessionID); resumed.Event.SessionID != first.Event.SessionID {
		t.Errorf("resumed %s as %s", first.Event.SessionID, resumed.Event.SessionID)
	}
}

func TestACompressedRolloutShowsWhoseSessionItIs(t *testing.T) {
	w := newWorld(t, nil)
	first, _ := exactRun(w)
	compressTheRollout(t, w)
	w.Env["LAUNCHER_STATE_DIR"] = w.Path("fresh-state")
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5", "providers": harness.Map{"codex-cli": llmWith(nil)}})
	if resumed, _ := exactRun(w, "--resume", first.Event.SessionID); resumed.Event.Provider != "codex-cli" {
		t.Errorf("resumed on %s", resumed.Event.Provider)
	}
}

func TestAFallbackOnAForbiddenKeyKeepsTheLogin(t *testing.T) {
	paid := llmWith(harness.Map{"authMode": "api-key"})
	w := newWorld(t, harness.Map{"providers": harness.Map{"paid": paid}})
	w.UseAPIKeys()
	addSettings(w, "forced_login_method = 'chatgpt'")
	w.API.Script(standin.OpenAI, standin.Fail(standin.Quota))
	login := w.Read(w.CodexHome + "/auth.json")

	result := w.Run("Go.").Exits(75).Result()

	if !strings.Contains(result.Error, "forced_login_method") || w.Read(w.CodexHome+"/auth.json") != login {
		t.Errorf("the login changed, or the setting is not named in %q", result.Error)
	}
}

func TestLoginKeepsTheFileOfAMachineWithNoKeyring(t *testing.T) {
	w := newWorld(t, nil)
	addSettings(w, "cli_auth_credentials_store = 'auto'")
	old := w.Read(w.CodexHome + "/auth.json")

	denied := startLogin(w, "ABCD-00001", "--force")
	w.API.Accounts.Deny()
	denied.Exits(1)

	if w.Read(w.CodexHome+"/auth.json") != old || w.API.Accounts.Counts().Revocations > 0 {
		t.Errorf("the old login was touched: %+v", w.API.Accounts.Counts())
	}
}

func withEndlessHook(t *testing.T, event string) *harness.World {
	w := newWorld(t, harness.Map{"idleStallMs": 6000, "extraArgs": []string{"--dangerously-bypass-hook-trust"}})
	w.Write(w.CodexHome+"/hooks.json", `{"hooks":{"`+event+`":[{"hooks":[{"type":"command","command":"sleep 600"}]}]}}`)
	return w
}

func TestASlowHookBeforeTheFirstRequestIsAStall(t *testing.T) {
	w := withEndlessHook(t, "SessionStart")
	if result := w.Run("Go.").Wait().Result(); result.Event.Reason != "stalled" || len(w.API.Requests()) > 0 {
		t.Errorf("%s after %d requests", result.Event.Reason, len(w.API.Requests()))
	}
}

func TestASlowHookAfterTheReplyIsAWarning(t *testing.T) {
	w := withEndlessHook(t, "Stop")
	w.API.Script(standin.OpenAI, standin.Reply("Done."))
	if result, _ := exactRun(w); result.Text != "Done." || !strings.Contains(strings.Join(result.Warnings, "\n"), "Stop hook") {
		t.Errorf("the reply is %q, with the warnings %q", result.Text, result.Warnings)
	}
}
