package claude

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/match"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/usage"
)

func launchOf(t *testing.T, request provider.Request) *launch {
	t.Helper()
	l, err := cli{}.newLaunch(request, session)
	must(t, err)
	return l
}

func TestCredentialChoice(t *testing.T) {
	t.Parallel()
	const token, key, bearer = envOAuthToken + "=token", envAPIKey + "=key", envAuthToken + "=bearer"
	keyFor := func(address string) provider.Settings {
		return provider.Settings{CLISettings: map[string]any{"env": map[string]any{envBaseURL: address, envAuthToken: "${STATED}"}}}
	}
	for name, row := range map[string]struct {
		environ  []string
		settings provider.Settings
		source   string
		passed   []string
	}{
		"auto hides keys":          {environ: []string{token, key, bearer}, source: envOAuthToken, passed: []string{token}},
		"auto falls to a key":      {environ: []string{envOAuthToken + "=", key}, source: envAPIKey, passed: []string{key}},
		"a token in a key's place": {environ: []string{envAPIKey + "=sk-ant-oat01-x"}, source: envOAuthToken, passed: []string{envOAuthToken + "=sk-ant-oat01-x"}},
		"an ambient cloud":         {environ: []string{token, "CLAUDE_CODE_USE_BEDROCK=1"}, source: envOAuthToken, passed: []string{token}},
		"subscription takes none":  {environ: []string{key}, settings: provider.Settings{AuthMode: provider.AuthSubscription}},
		"api-key takes no login":   {environ: []string{token}, settings: provider.Settings{AuthMode: provider.AuthAPIKey}},
		"a gateway is sent its own key": {
			environ: []string{token, key, "STATED=bearer"}, settings: keyFor("https://gateway.test"), source: envAuthToken, passed: []string{bearer},
		},
		"a gateway whose key is empty is sent no other": {environ: []string{token, key}, settings: keyFor("https://gateway.test")},
		"auto prefers a subscription to the config's key": {
			environ: []string{token, "STATED=bearer"}, settings: keyFor(""), source: envOAuthToken, passed: []string{token},
		},
		"Anthropic's own address is no gateway": {
			environ: []string{token, "STATED=bearer"}, settings: keyFor("https://api.anthropic.com/"), source: envOAuthToken, passed: []string{token},
		},
		"the config's helper beats an ambient key": {
			environ: []string{key}, settings: provider.Settings{CLISettings: map[string]any{"apiKeyHelper": "vault"}}, source: "apiKeyHelper",
		},
	} {
		request := newRequest(t, row.environ...)
		request.Settings = row.settings
		l := launchOf(t, request)
		passed := slices.DeleteFunc(l.env.List(), func(entry string) bool { return !match.HasAnyPrefix(entry, envOAuthToken, envAPIKey, envAuthToken) })
		same(t, name, l.credential.source, row.source)
		same(t, name+": passed on", strings.Join(passed, " "), strings.Join(row.passed, " "))
	}
}

func TestUsersOwnRouteSurvivesThePins(t *testing.T) {
	t.Parallel()
	request := newRequest(t)
	appendLines(t, filepath.Join(homeOf(request).configDir, "settings.json"),
		"\ufeff"+`{"env":{"ANTHROPIC_BASE_URL":"http://gateway.test","ANTHROPIC_AUTH_TOKEN":"bearer","ANTHROPIC_DEFAULT_OPUS_MODEL":"other"}}`+"\r")

	pins := launchOf(t, request).pinnedEnvironment()

	same(t, "route", []string{pins[envBaseURL], pins[envAuthToken]}, []string{"http://gateway.test", "bearer"})
	model, pinned := pins["ANTHROPIC_DEFAULT_OPUS_MODEL"]
	same(t, "the model is pinned to nothing", pinned && model == "", true)
}

func TestInteractiveModeMakesNoCallOutsideItsRecords(t *testing.T) {
	t.Parallel()
	request := newRequest(t)
	_, a := newAttempt(t, cli{interactive: true}, request)
	same(t, "by default", a.pinnedEnvironment()[envNoExtras], "1")

	request = newRequest(t)
	request.Settings.Env = map[string]*string{envNoExtras: nil}
	_, a = newAttempt(t, cli{interactive: true}, request)
	same(t, "if the config lets it", a.pinnedEnvironment()[envNoExtras], "")
}

// checkable is a request whose command says that it is the given version.
func checkable(t *testing.T, version string, environ ...string) provider.Request {
	request := newRequest(t, environ...)
	request.Settings.Command = filepath.Join(request.Workdir, "claude")
	must(t, os.WriteFile(request.Settings.Command, []byte("#!/bin/sh\necho '"+version+" (Claude Code)'\n"), 0o700))
	return request
}

// The tests that write a script and run it are not parallel: another's fork could
// hold it open for writing.
func TestCheck(t *testing.T) {
	const token = envOAuthToken + "=token"
	ready := cli{}.Check(t.Context(), checkable(t, "2.1.281", token))
	same(t, "ready", []any{reasonOf(ready.Obstacle), ready.CLIVersion, ready.Billing}, []any{provider.Reason("completed"), "2.1.281", usage.Subscription})

	same(t, "too old", reasonOf(cli{}.Check(t.Context(), checkable(t, "2.1.200", token)).Obstacle), provider.ModelUnavailable)
	same(t, "no binary", reasonOf(cli{}.Check(t.Context(), newRequest(t, token)).Obstacle), provider.Unavailable)
	same(t, "surely no credential", cli{}.Check(t.Context(), checkable(t, "2.1.281")).Obstacle != nil, runtime.GOOS != "darwin")

	request := newRequest(t)
	request.Settings.PermissionMode = bypassPermissions
	same(t, "root", reasonOf(launchOf(t, request).refusesRoot(0)), provider.Unavailable)
	same(t, "a user", launchOf(t, request).refusesRoot(1000), nil)
	request.Environ = append(request.Environ, "IS_SANDBOX=1")
	same(t, "root in a sandbox", launchOf(t, request).refusesRoot(0), nil)
}

func TestAccountSurvivesARefresh(t *testing.T) {
	request := checkable(t, "2.1.281")
	files := homeOf(request)
	must(t, os.Mkdir(files.configDir, 0o700))
	logIn := func(account, token string) string {
		must(t, os.WriteFile(files.stateFile, []byte(`{"oauthAccount":{"accountUuid":"`+account+`"}}`), 0o600))
		must(t, os.WriteFile(filepath.Join(files.configDir, ".credentials.json"), []byte(`{"claudeAiOauth":{"accessToken":"`+token+`"}}`), 0o600))
		return cli{}.Check(t.Context(), request).Account
	}
	first := logIn("a", "1")
	same(t, "after a refresh", logIn("a", "2"), first)
	same(t, "another account differs", logIn("b", "2") != first, true)
}

func TestOwnedFlagsAndBrokenSettingsAreRefused(t *testing.T) {
	t.Parallel()
	refusedKey := func(settings provider.Settings) string {
		_, err := cli{}.Describe(provider.Request{Settings: settings, Environ: []string{"HOME=" + t.TempDir()}})
		if refusal, ok := errors.AsType[*provider.SettingError](err); ok {
			return refusal.Key
		}
		return ""
	}
	for _, arg := range []string{"--model", "--effort=max", "-r", "-rabc", "--settings", "--bare", "--"} {
		same(t, arg, refusedKey(provider.Settings{ExtraArgs: []string{arg}}), "extraArgs")
	}
	same(t, "other flags", refusedKey(provider.Settings{ExtraArgs: []string{"--add-dir", "a-r", "--model-hint", ""}}), "")
	same(t, "env as a list", refusedKey(provider.Settings{CLISettings: map[string]any{"env": []any{}}}), "settings")
}

func TestSecretsStayOutOfArgvAndInPrivateFiles(t *testing.T) {
	t.Parallel()
	request := newRequest(t, envOAuthToken+"=SECRET")
	request.Prompt, request.Settings.PassMCPToCLI = "SECRET", true
	request.Agent = provider.Agent{SystemPrompt: "SECRET", MCPServers: map[string]provider.MCPServer{"a": {URL: "http://a.test/SECRET"}}}

	_, a := newAttempt(t, cli{}, request)

	same(t, "argv", strings.Contains(strings.Join(a.argv, " "), "SECRET"), false)
	same(t, "checkpoint", strings.Contains(string(request.Observer.(*providertest.Observer).Saved), "SECRET"), false)
	for _, name := range []string{settingsFile, systemPromptFile, mcpFile} {
		info, err := os.Stat(a.path(name))
		must(t, err)
		same(t, name, info.Mode().Perm(), 0o600)
	}
}

func TestRoute(t *testing.T) {
	t.Parallel()
	for variables, want := range map[string]string{
		"": "",
		"ANTHROPIC_BASE_URL=https://API.anthropic.com/":                                   "",
		"ANTHROPIC_BASE_URL=http://user:secret@gateway/v1?key=secret":                     "gateway:80",
		"ANTHROPIC_BASE_URL=http://unused CLAUDE_CODE_USE_BEDROCK=1 AWS_REGION=eu-west-1": "bedrock-runtime.eu-west-1.amazonaws.com:443",
		"CLAUDE_CODE_USE_VERTEX=1 CLOUD_ML_REGION=global":                                 "aiplatform.googleapis.com:443",
		"CLAUDE_CODE_USE_FOUNDRY=1 ANTHROPIC_FOUNDRY_BASE_URL=https://[::1]:8443":         "[::1]:8443",
	} {
		request := newRequest(t)
		request.Settings.Env = map[string]*string{}
		for variable := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(variable, "=")
			request.Settings.Env[name] = &value
		}
		same(t, variables, cli{}.Screen(request).Route, want)
	}
}
