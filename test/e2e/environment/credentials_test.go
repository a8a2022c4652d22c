package environment

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// seen lists which of the names have a value in a saved environment.
func seen(w *harness.World, file string, names ...string) []string {
	values := savedEnv(w, file)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return values[name] == "" })
}

func TestOneVendorsCredentialDoesNotReachTheOther(t *testing.T) {
	w := newWorld(t)
	w.UseAPIKeys()
	w.Env["CODEX_ACCESS_TOKEN"] = "dummy-codex-access-token"
	w.LLM(harness.Map{"provider": "claude-cli", "model": opus, "providers": harness.Map{"codex-cli": harness.Map{"model": sol}}})
	w.API.Script(standin.Anthropic, standin.Shell("env >claude"), standin.Fail(standin.Quota))
	w.API.Script(standin.OpenAI, standin.Shell("env >codex"), standin.Reply("Done."))

	w.Run("Look.").Exits(0)
	names := []string{"CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY", "LAUNCHER_STATE_DIR"}
	// No hop spends OPENAI_API_KEY, and Codex has always kept it from its own tools.
	want := [][]string{{"OPENAI_API_KEY"}, {}}
	if diff := cmp.Diff(want, [][]string{seen(w, "claude", names...), seen(w, "codex", names...)}); diff != "" {
		t.Errorf("what the tools of Claude and Codex saw (-want +got):\n%s", diff)
	}
}

func TestNoToolOrServerOfAnyHopHasAnotherHopsKey(t *testing.T) {
	w := newWorld(t)
	w.UseAPIKeys()
	w.Env["GATEWAY"], w.Env["LOCAL"], w.Env["SHARED"] = "dummy-key-of-the-gateway", "dummy-key-of-the-local-server", "dummy-key-for-all"
	w.Env["CONDUCTOR_REPO"], w.Env["CONDUCTOR_ISSUE_NUMBER"] = "acme/old", "3"
	server := `env >"$HOP-server"; exec "$0"`
	hop := func(provider, model string, more harness.Map) harness.Map {
		more["provider"], more["model"], more["maxRetries"], more["env"] = provider, model, 0, harness.Map{"HOP": provider}
		return more
	}
	w.Character(harness.Map{
		"mcpServers": harness.Map{"tools": harness.Map{
			"command": "sh", "args": []string{"-c", server, harness.Program(t, "test/mcpserver")}, "env": harness.Map{"ASKED_FOR": "${SHARED}"},
		}},
		"llm": harness.Map{
			"provider": "a", "passMcpToCli": true,
			"providers": harness.Map{
				"a": hop("claude-tmux", opus, harness.Map{}),
				"b": hop("codex-cli", sol, harness.Map{}),
				"c": hop("openai-api", "local-model", harness.Map{"apiKeyEnv": "LOCAL"}),
			},
			"profiles": harness.Map{"unused": harness.Map{"providers": harness.Map{
				"d": harness.Map{"provider": "claude-cli", "model": opus, "env": harness.Map{"ANTHROPIC_AUTH_TOKEN": "${GATEWAY}"}},
				"e": hop("openai-api", sol, harness.Map{}),
				"f": hop("anthropic", opus, harness.Map{"apiKeyEnv": "SHARED"}),
			}}},
		},
	})
	save := standin.Shell(`env >"$HOP-tool"`)
	w.API.Script(standin.Anthropic, save, standin.Fail(standin.Quota))
	w.API.Script(standin.OpenAI, save, standin.Step{Fault: standin.Quota}, save, standin.Reply("Done."))

	result := w.Run("Look.", "--repo", "acme/new").Exits(0).Result()
	harness.AssertAttempts(t, result.Event, "a:failed/quota b:failed/quota c:completed")
	for _, provider := range []string{"claude-tmux", "codex-cli", "openai-api"} {
		names := []string{"GATEWAY", "LOCAL", "SHARED", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "CONDUCTOR_ISSUE_NUMBER"}
		if provider != "claude-tmux" {
			names = append(names, "CLAUDE_CODE_OAUTH_TOKEN")
		}
		for _, file := range []string{provider + "-tool", provider + "-server"} {
			if got, repo := seen(w, file, names...), savedEnv(w, file)["CONDUCTOR_REPO"]; len(got) > 0 || repo != "acme/new" {
				t.Errorf("%s saw %q, and the repo %q", file, got, repo)
			}
		}
		if got := savedEnv(w, provider+"-server")["ASKED_FOR"]; got != w.Env["SHARED"] {
			t.Errorf("the server of %s asked for a key by name, and got %q", provider, got)
		}
	}
}
