package codex

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
)

func TestArgv(t *testing.T) {
	t.Parallel()
	const common = "--json --skip-git-repo-check -C /no/work --model m "
	for want, request := range map[string]provider.Request{
		`codex exec ` + common + `-c model_reasoning_effort="high" -c web_search="disabled" -c features.memories=false --sandbox workspace-write -c approval_policy="never" resume ID -`: {
			Resume: "ID", Settings: provider.Settings{Effort: "high"},
		},
		`/bin/cx exec -i a.png ` + common + `-c web_search="live" -c features.memories=false ` + bypassFlag + ` -`: {
			Settings: provider.Settings{Command: "/bin/cx", ExtraArgs: []string{"-i", "a.png"}, Search: true, BypassSandbox: true, AllowGitAndNetwork: true},
		},
		`codex exec ` + common + `-c web_search="disabled" -c features.memories=false --sandbox workspace-write -c approval_policy="never" -c sandbox_workspace_write.network_access=true --add-dir /no/work/.git -`: {
			Settings: provider.Settings{AllowGitAndNetwork: true},
		},
	} {
		request.Workdir, request.Settings.Model, request.Environ = "/no/work", "m", []string{"HOME=/no/home"}
		if got := strings.Join(must(New().Describe(request)).Argv, " "); got != want {
			t.Errorf("argv is\n%s, want\n%s", got, want)
		}
	}
}

func TestExtraArgs(t *testing.T) {
	t.Parallel()
	for args, refused := range map[string]string{
		"--model x": "--model", "-mx": "--model", "--model=x": "--model", "--oss -m x": "--model",
		"-c model_reasoning_effort=low": "model_reasoning_effort", "--config=model=x": "model", "-cweb_search=live": "web_search",
		"-c forced_login_method=api": "forced_login_method", "--ephemeral": "--ephemeral", "-p work": "--profile",
		"--oss review": "review", "resume": "resume", "-- x": "--",
		"-c service_tier=fast --add-dir /data --strict-config --enable x": "", "-c model_provider=local": "",
	} {
		err := checkExtraArgs(strings.Fields(args))
		setting, isSetting := errors.AsType[*provider.SettingError](err)
		if refused == "" && err != nil || refused != "" && (!isSetting || setting.Key != "extraArgs" || !strings.Contains(setting.Problem, refused)) {
			t.Errorf("%q gives %v, want a refusal of %q", args, err, refused)
		}
	}
	if !routed(provider.Settings{ExtraArgs: []string{"-c", "model_provider=local"}}) || routed(provider.Settings{ExtraArgs: []string{"-c", "service_tier=fast"}}) {
		t.Error("only another provider or address is a route")
	}
}

func TestProfileHoldsThePromptAndSecrets(t *testing.T) {
	t.Parallel()
	const prompt = "\"\"\" \\ud83d 😀 \x00\x7f\r\n[table]"
	home := t.TempDir()
	request := provider.Request{
		Scratch: t.TempDir(), Environ: []string{"CODEX_HOME=" + home, "TOKEN=secret", "OPENAI_API_KEY=key"},
		Settings: provider.Settings{PassMCPToCLI: true},
		Agent: provider.Agent{SystemPrompt: prompt, MCPServers: map[string]provider.MCPServer{
			"git.hub": {Command: "server", Args: []string{"a b"}, Env: map[string]string{"T": "${TOKEN}"}},
			"web":     {URL: "https://example.com/mcp", Headers: map[string]string{"Authorization": "Bearer ${TOKEN}"}},
			"old":     {Type: "sse", URL: "https://example.com/sse"},
		}},
	}
	built := must(buildCommand(request, inspect(request)))
	must(0, built.profile.install(home))

	link := filepath.Join(home, built.argv[slices.Index(built.argv, "-p")+1]+".config.toml")
	var got profile
	must(toml.DecodeFile(link, &got))
	want := map[string]mcpServer{
		"git_hub": {Command: "server", Args: []string{"a b"}, Env: map[string]string{"T": "secret"}, EnvVars: []string{"CODEX_HOME", "TOKEN", "STARTED_BY_LAUNCHER"}, Approval: "approve"},
		"web":     {URL: "https://example.com/mcp", Headers: map[string]string{"Authorization": "Bearer secret"}, Approval: "approve"},
	}
	if diff := cmp.Diff(want, got.MCPServers); diff != "" || got.DeveloperInstructions != prompt || len(built.profile.warnings) != 1 {
		t.Errorf("prompt %q, warnings %q, servers (-want +got):\n%s", got.DeveloperInstructions, built.profile.warnings, diff)
	}
	if mode := must(os.Stat(link)).Mode(); mode != 0o600 || match.ContainsAny(strings.Join(built.argv, " "), "secret", "table") {
		t.Errorf("the file's mode is %v, and argv %q", mode, built.argv)
	}

	cli{}.Recover([]byte(`{"version":1,"started":"` + time.Now().Format(time.RFC3339) + `","profileLink":"` + link + `"}`))
	if left := slices.Concat(fileNames(home), fileNames(request.Scratch)); len(left) > 0 {
		t.Errorf("a recovery left %q", left)
	}
}
