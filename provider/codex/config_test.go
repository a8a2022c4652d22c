package codex

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
)

// writeTree writes files under a new directory, for which "ROOT" stands in their text.
func writeTree(t *testing.T, files map[string]string) string {
	root := must(filepath.EvalSymlinks(t.TempDir()))
	for name, text := range files {
		path := filepath.Join(root, name)
		must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		must(0, os.WriteFile(path, []byte(strings.ReplaceAll(text, "ROOT", root)), 0o600))
	}
	return root
}

func TestWhichLayerSetsAKey(t *testing.T) {
	t.Parallel()
	type files = map[string]string
	const set, trusted = "key = 'x'\n", "projects.'ROOT/repo'.trust_level = 'trusted'\n"
	for _, row := range []struct {
		files      files
		args, want string
	}{
		{files{"etc/config.toml": set}, "", "etc/config.toml"},
		{files{"etc/config.toml": set, "home/config.toml": set}, "", "home/config.toml"},
		{files{"etc/config.toml": set, "home/config.toml": set}, "--ignore-user-config", "etc/config.toml"},
		{files{"home/config.toml": set}, "-c key=y", "extraArgs"},
		{files{"etc/managed_config.toml": set}, "-c key=y", "etc/managed_config.toml"},
		{files{"etc/managed_config.toml": set, "etc/requirements.toml": set}, "", "etc/requirements.toml"},
		{files{"home/config.toml": set, "repo/.codex/config.toml": set}, "", "home/config.toml"},
		{files{"home/config.toml": set, "repo/.codex/config.toml": set}, "--trust", "repo/.codex/config.toml"},
		{files{"home/config.toml": trusted, "repo/.codex/config.toml": set, "repo/sub/.codex/config.toml": set}, "", "repo/sub/.codex/config.toml"},
		{files{"home/config.toml": trusted, ".codex/config.toml": set}, "", ""},
	} {
		row.files["repo/.git/HEAD"] = ""
		root := writeTree(t, row.files)
		_, source := readConfig(root+"/etc", root+"/home", root+"/repo/sub", strings.Fields(row.args)).lookup("key")
		if got := strings.TrimPrefix(source, root+"/"); got != row.want {
			t.Errorf("%v with %q: set in %q, want %q", row.files, row.args, got, row.want)
		}
	}
}

func TestAProjectCannotRerouteThePrompt(t *testing.T) {
	t.Parallel()
	root := writeTree(t, map[string]string{"repo/.codex/config.toml": "openai_base_url = 'http://elsewhere.example'\nmodel = 'm'"})
	settings := readConfig(root, root, root+"/repo", []string{"--trust"})
	if diff := cmp.Diff([]string{"", "m"}, []string{settings.text("openai_base_url"), settings.text("model")}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func loginWith(claims string) string {
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".unsigned"
	return fmt.Sprintf(`{"tokens":{"account_id":"a","refresh_token":"one","id_token":%[1]q,"access_token":%[1]q}}`, token)
}

func TestNoCredentialEndangersTheLogin(t *testing.T) {
	t.Parallel()
	const gateway = "\nmodel_provider = 'p'\nmodel_providers.p = { env_key = 'OPENAI_API_KEY', requires_openai_auth = true }"
	inA := loginWith(`{"https://api.openai.com/auth":{"chatgpt_account_id":"a"}}`)
	for _, row := range []struct {
		mode                     provider.AuthMode
		config, login, variables string
		refused, hidden          bool
	}{
		{"auto", "forced_login_method = 'chatgpt'", inA, "", false, false},
		{"auto", "forced_login_method = 'api'", inA, "", true, false},
		{"auto", "allowed_login_methods = ['api']", inA, "", true, false},
		{"auto", "forced_login_method = 'chatgpt'", keyFile, "", true, false},
		{"auto", "forced_chatgpt_workspace_id = 'a'", inA, "", false, false},
		{"auto", "forced_chatgpt_workspace_id = ['b', 'c']", inA, "", true, false},
		{"auto", "forced_chatgpt_workspace_id = 'a'", loginWith("{}"), "", true, false}, // Codex goes by the token, not by account_id
		{"auto", "forced_chatgpt_workspace_id = 'a'", keyFile, "", false, false},
		{"auto", "forced_chatgpt_workspace_id = 'b'", keyFile, "CODEX_ACCESS_TOKEN=t", false, true},
		{"auto", "cli_auth_credentials_store = 'ephemeral'", inA, "", true, false},
		{"auto", "forced_login_method = 'api'" + gateway, inA, "OPENAI_API_KEY=o", false, true},
		{"auto", gateway, inA, "OPENAI_API_KEY=o", false, false},
		{"api-key", "", inA, "OPENAI_API_KEY=o", false, true},
		{"api-key", "forced_login_method = 'chatgpt'", inA, "CODEX_API_KEY=c", true, true},
	} {
		home := writeTree(t, map[string]string{configFile: row.config, loginFile: row.login})
		h := inspect(provider.Request{Settings: provider.Settings{AuthMode: row.mode}, Environ: append(strings.Fields(row.variables), "CODEX_HOME="+home)})
		if got := h.chooseCredential(h.assumeLogin()); (got.obstacle != nil) != row.refused || got.hidesLogin != row.hidden {
			t.Errorf("%+v gives %+v", row, got)
		}
	}
}

func TestALoginWithNoAuthModeIsStillALogin(t *testing.T) {
	t.Parallel()
	if login := parseLogin([]byte(`{"personal_access_token":"t"}`)); login.kind != unknownLogin {
		t.Errorf("got %+v", login)
	}
}

func TestAProvidersKeyMayBeInDotEnv(t *testing.T) {
	t.Parallel()
	files := map[string]string{configFile: "model_provider = 'p'\nmodel_providers.p.env_key = 'KEY'", ".env": "export KEY=k\n"}
	if chosen, _ := choose(t, "auto", files, ""); chosen.obstacle != nil {
		t.Errorf("got %v", chosen.obstacle)
	}
}

func TestALinkedLoginIsPutBackAsALink(t *testing.T) {
	t.Parallel()
	home := writeTree(t, map[string]string{"shared.json": chatGPTFile})
	link := filepath.Join(home, loginFile)
	must(0, os.Symlink("shared.json", link))
	saved := host{home: home}.copyLogin()
	if warnings := saved.restore(); warnings != nil {
		t.Errorf("with the login in place: %q", warnings)
	}
	must(0, os.Remove(link))
	if warnings := saved.restore(); len(warnings) != 1 || must(os.Readlink(link)) != "shared.json" {
		t.Errorf("got %q", warnings)
	}
}

func TestARefusalQuotesNoLineOfTheSettings(t *testing.T) {
	t.Parallel()
	got := classifyExit(proc.Exit{Code: 1, Stderr: "Error loading config.toml:\n/h/config.toml:7:9: invalid type\n  |\n7 | token = 1234567\n  |         ^"}, false, nil)
	if got.Reason != provider.Unavailable || !strings.Contains(got.Message, "config.toml:7:9") || strings.Contains(got.Message, "1234567") {
		t.Errorf("got %v", got)
	}
}

func TestARunNamesAWithheldWorkloadIdentity(t *testing.T) {
	t.Parallel()
	home := writeTree(t, map[string]string{loginFile: chatGPTFile})
	ready := cli{}.Screen(provider.Request{Environ: []string{"CODEX_HOME=" + home, federationVariable + "=rule"}})
	if len(ready.Warnings) != 1 || !strings.Contains(ready.Warnings[0], federationVariable) {
		t.Errorf("got %q", ready.Warnings)
	}
}
