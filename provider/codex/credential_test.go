package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/usage"
)

const (
	chatGPTFile = `{"auth_mode":"chatgpt","OPENAI_API_KEY":null,"tokens":{"account_id":"a","refresh_token":"one"}}`
	keyFile     = `{"auth_mode":"apikey","OPENAI_API_KEY":"stored"}`
)

// choose returns the credential, and the credential variables that Codex would see.
func choose(t *testing.T, mode provider.AuthMode, files map[string]string, variables string) (credential, string) {
	home := t.TempDir()
	for name, text := range files {
		must(0, os.WriteFile(filepath.Join(home, name), []byte(text), 0o600))
	}
	h := inspect(provider.Request{Settings: provider.Settings{AuthMode: mode}, Environ: append(strings.Fields(variables), "CODEX_HOME="+home)})
	chosen := h.chooseCredential(readLogin(home))
	kept := slices.DeleteFunc(h.env.List(), func(entry string) bool { return match.ContainsAny(entry, homeVariable, deviceAuthVariable) })
	return chosen, strings.Join(kept, " ")
}

func TestAuthMode(t *testing.T) {
	t.Parallel()
	const all = "CODEX_API_KEY=c OPENAI_API_KEY=o CODEX_ACCESS_TOKEN=t OPENAI_IDENTITY_TOKEN_FILE=/f"
	for _, row := range []struct {
		mode                   provider.AuthMode
		login, variables, kept string
		billing                usage.Billing // empty if there is no credential
	}{
		{"auto", chatGPTFile, all, "", usage.Subscription},
		{"auto", "\ufeff" + chatGPTFile + "\r\n", all, "", usage.Subscription},
		{"auto", `{"auth_mode":"chat`, "CODEX_API_KEY=c", "", usage.UnknownBilling},
		{"auto", "{}", all, "CODEX_ACCESS_TOKEN=t", usage.Subscription},
		{"auto", "{}", "CODEX_API_KEY=c OPENAI_API_KEY=o", "CODEX_API_KEY=c", usage.Metered},
		{"auto", keyFile, "", "", usage.Metered},
		{"auto", "{}", "OPENAI_API_KEY=o CODEX_API_KEY=", "", ""},
		{"auto", "{}", "CODEX_API_KEY=c CODEX_DEVICE_AUTH=true", "", ""},
		{"subscription", keyFile, "CODEX_API_KEY=c", "", ""},
		{"device-auth", chatGPTFile, all, "", usage.Subscription},
		{"api-key", chatGPTFile, all, "CODEX_API_KEY=c", usage.Metered},
		{"api-key", chatGPTFile, "OPENAI_API_KEY=o CODEX_DEVICE_AUTH=true", "CODEX_API_KEY=o OPENAI_API_KEY=o", usage.Metered},
		{"api-key", chatGPTFile, "CODEX_ACCESS_TOKEN=t", "", ""},
	} {
		chosen, kept := choose(t, row.mode, map[string]string{loginFile: row.login}, row.variables)
		if kept != row.kept || (chosen.obstacle != nil) != (row.billing == "") || chosen.obstacle == nil && chosen.billing != row.billing {
			t.Errorf("%+v gives %+v, and keeps %q", row, chosen, kept)
		}
	}
}

func TestAnotherModelProviderNeedsNoLogin(t *testing.T) {
	t.Parallel()
	const config = "model_provider = 'local'\n[model_providers.local]\n"
	if chosen, _ := choose(t, "auto", map[string]string{configFile: config}, ""); chosen.obstacle != nil || chosen.billing != usage.UnknownBilling {
		t.Errorf("got %+v", chosen)
	}
	if chosen, _ := choose(t, "auto", map[string]string{configFile: config + "requires_openai_auth = true"}, ""); chosen.obstacle == nil {
		t.Errorf("a provider that takes the login got %+v", chosen)
	}
}

func TestAccountSurvivesARefresh(t *testing.T) {
	t.Parallel()
	account := func(old, replacement string) string {
		chosen, _ := choose(t, "auto", map[string]string{loginFile: strings.Replace(chatGPTFile, old, replacement, 1)}, "")
		return chosen.account()
	}
	if before := account("", ""); before != account("one", "two") || before == account(`"a"`, `"b"`) {
		t.Error("the account does not follow account_id alone")
	}
}

func TestDescribeShowsNoKey(t *testing.T) {
	t.Parallel()
	request := provider.Request{Settings: provider.Settings{AuthMode: "api-key"}, Environ: []string{"HOME=/no/home", "OPENAI_API_KEY=secret"}}
	if got := must(New().Describe(request)).Env["CODEX_API_KEY"]; got != "${OPENAI_API_KEY}" {
		t.Errorf("CODEX_API_KEY is shown as %q", got)
	}
}
