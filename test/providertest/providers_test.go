package providertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/claude"
	"rig.internal/launcher/provider/codex"
	"rig.internal/launcher/provider/modelapi"
)

// These tests write a script and run it, so they are not parallel: another's
// fork could hold it open for writing.

var providers = []provider.Provider{claude.Print(), claude.Interactive(), codex.New(), modelapi.OpenAI(), modelapi.Anthropic()}

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// failing is a request whose CLI prints the files "out" and "err" of dir and
// exits 1, and whose API answers 400 with "err".
func failing(t *testing.T) (request provider.Request, dir string) {
	t.Helper()
	dir = t.TempDir()
	write(t, filepath.Join(dir, "out"), "")
	write(t, filepath.Join(dir, "err"), "")
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		body, _ := os.ReadFile(filepath.Join(dir, "err"))
		http.Error(w, string(body), http.StatusBadRequest)
	}))
	t.Cleanup(api.Close)
	script := fmt.Sprintf("#!/bin/sh\ncd '%s'; : >started; command -p cat out; command -p cat err >&2; exit 1\n", dir)
	return provider.Request{
		Settings: provider.Settings{Model: "any", Terminal: "pty", Command: write(t, filepath.Join(dir, "cli"), script), BaseURL: api.URL},
		Environ:  []string{"HOME=" + t.TempDir(), "ANTHROPIC_API_KEY=dummy", "OPENAI_API_KEY=dummy", "CODEX_API_KEY=dummy"},
	}, dir
}

func TestARequestMayLeaveOutAllButItsSettings(t *testing.T) {
	workdir := t.TempDir()
	t.Chdir(workdir)
	for _, p := range providers {
		withEnviron, _ := failing(t)
		withSettingsEnv := provider.Request{Settings: withEnviron.Settings}
		withSettingsEnv.Settings.Env = map[string]*string{}
		for _, entry := range withEnviron.Environ {
			name, value, _ := strings.Cut(entry, "=")
			withSettingsEnv.Settings.Env[name] = &value
		}
		for _, request := range []provider.Request{withEnviron, withSettingsEnv} {
			request.Agent.SystemPrompt = "Be brief." // which needs a scratch directory
			_, err := p.Describe(request)
			got := []any{err, Reason(p.Check(t.Context(), request).Obstacle), Reason(p.Run(t.Context(), request).Failure)}
			if diff := gocmp.Diff([]any{nil, provider.Reason(""), provider.Crashed}, got); diff != "" {
				t.Errorf("%s: Describe, Check and Run (-want +got):\n%s", p.Traits().Name, diff)
			}
		}
	}
	if left, _ := os.ReadDir(workdir); len(left) > 0 {
		t.Errorf("the current directory now holds %v", left)
	}
}

func TestScreenAgreesWithCheckAndStartsNothing(t *testing.T) {
	changes := map[string]func(*provider.Request){
		"ready":         func(*provider.Request) {},
		"no binary":     func(r *provider.Request) { r.Settings.Command += "-missing" },
		"no tmux":       func(r *provider.Request) { r.Settings.Terminal = "tmux" },
		"no credential": func(r *provider.Request) { r.Environ, r.Settings.APIKeyEnv = r.Environ[:1], "UNSET" },
	}
	for _, p := range providers {
		for name, change := range changes {
			request, dir := failing(t)
			change(&request)
			screened := p.(provider.Screener).Screen(request)
			if _, err := os.Stat(filepath.Join(dir, "started")); err == nil {
				t.Errorf("%s, %s: Screen started the CLI", p.Traits().Name, name)
			}
			checked := p.Check(t.Context(), request)
			checked.Notes = screened.Notes // only Check can note that the version is unknown
			if diff := gocmp.Diff(checked, screened); diff != "" {
				t.Errorf("%s, %s (-Check +Screen):\n%s", p.Traits().Name, name, diff)
			}
		}
	}
}

func TestScreenTrustsAKeyring(t *testing.T) {
	for _, mode := range []provider.AuthMode{provider.AuthAuto, provider.AuthAPIKey, provider.AuthDevice} {
		request, dir := failing(t)
		write(t, filepath.Join(dir, "config.toml"), `cli_auth_credentials_store = "keyring"`)
		request.Environ, request.Settings.AuthMode = []string{"CODEX_HOME=" + dir}, mode
		ready := codex.New().(provider.Screener).Screen(request)
		_, err := os.Stat(filepath.Join(dir, "started"))
		if diff := gocmp.Diff([]any{provider.Reason(""), "the keyring", false}, []any{Reason(ready.Obstacle), ready.Credential, err == nil}); diff != "" {
			t.Errorf("%s: obstacle, credential and started (-want +got):\n%s", mode, diff)
		}
	}
}

// quotings are the ways in which a CLI's stdout can hand over a text, here @.
// With no stdout, the text is on stderr or in the API's answer.
var quotings = map[string][]string{
	"claude-cli": {
		"",
		`{"type":"result","is_error":true,"result":@}`,
		`{"type":"result","errors":["No conversation found",@]}`,
		`{"type":"result","num_turns":0,"result":@}`,
		`{"type":"result","permission_denials":[{"tool_name":"Bash","tool_input":{"command":@}}]}`,
		`{"type":"system","subtype":"task_started","task_id":"a","task_type":"local_bash","description":@}` + "\n" + `{"type":"result"}`,
		`{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Write","input":{"content":@}}]}}`,
	},
	"claude-tmux": {"", "@"},
	"codex-cli": {
		"",
		`{"type":"turn.failed","error":{"message":@}}`,
		`{"type":"item.completed","item":{"type":"error","message":@}}`,
		`{"type":"item.started","item":{"type":"command_execution","command":@}}`,
	},
}

func TestNoOutputHasAPieceOfASecret(t *testing.T) {
	const piece = 8
	secrets := []string{"Zq9-the-known-secret-0123456789", "Xy7 a pass phrase with spaces 987"}
	var redactor redact.Redactor
	for _, secret := range secrets {
		redactor.Add(secret)
	}
	request, dir := failing(t)
	request.Mask, request.Workdir = redactor.Text, t.TempDir()

	for _, p := range providers {
		outputs := quotings[p.Traits().Name]
		if outputs == nil {
			outputs = []string{""}
		}
		rapid.Check(t, func(r *rapid.T) {
			secret, stdout := rapid.SampledFrom(secrets).Draw(r, "secret"), rapid.SampledFrom(outputs).Draw(r, "stdout")
			// The secret stands near a bound, counted from both ends of the text.
			offset := rapid.SampledFrom([]int{1000, 1150, 2000, 8 << 10}).Draw(r, "bound") - rapid.IntRange(0, 45).Draw(r, "before it")
			padding := strings.Repeat("word ", offset)[:offset]
			text := padding + secret + padding
			quoted, _ := json.Marshal(text)
			write(t, filepath.Join(dir, "out"), strings.ReplaceAll(stdout, "@", string(quoted))+"\n")
			if stdout != "" {
				text = ""
			}
			write(t, filepath.Join(dir, "err"), text)

			heard := &Observer{}
			request.Observer = heard
			result := p.Run(t.Context(), request)
			shown := slices.Concat(result.Warnings, heard.Notices, []string{cmp.Or(result.Failure, &provider.Failure{}).Message})
			for _, call := range heard.Tools {
				shown = append(shown, redactor.Text(call.Input)) // whoever shows a tool's input masks it
			}
			all := strings.Join(shown, "\n")
			if !strings.Contains(all, "word word") {
				r.Fatalf("%s does not show the text: %s", p.Traits().Name, all)
			}
			for i := range len(secret) - piece + 1 {
				if strings.Contains(all, secret[i:i+piece]) {
					r.Fatalf("%s shows %q in: %s", p.Traits().Name, secret[i:i+piece], all)
				}
			}
		})
	}
}
