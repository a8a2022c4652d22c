package claude

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/usage"
)

// inHome writes files under the request's home, or with "work/" under its workdir.
func inHome(t *testing.T, request provider.Request, files map[string]string) (home string) {
	t.Helper()
	home = filepath.Dir(homeOf(request).configDir)
	for name, content := range files {
		path := filepath.Join(home, name)
		if rest, found := strings.CutPrefix(name, "work/"); found {
			path = filepath.Join(request.Workdir, rest)
		}
		appendLines(t, path, content)
	}
	return home
}

func TestCredentialAndRouteOfAHome(t *testing.T) {
	t.Parallel()
	const (
		token, gateway = envOAuthToken + "=token", envBaseURL + "=https://gateway.test"
		users, login   = ".claude/settings.json", ".claude/.credentials.json"
		active         = ".config/anthropic/configs/default.json"
		loggedIn       = `{"claudeAiOauth":{"accessToken":"a"}}`
		federated      = `{"base_url":"https://profile.test","authentication":{"type":"oidc_federation"}}`
	)
	for name, row := range map[string]struct {
		environ       []string
		files         map[string]string
		mode          provider.AuthMode
		source, route string
	}{
		"an inherited gateway":       {environ: []string{token, gateway, envAuthToken + "=b"}, source: envAuthToken, route: "gateway.test:443"},
		"which a subscription shuns": {environ: []string{token, gateway, envAuthToken + "=b"}, mode: provider.AuthSubscription, route: "gateway.test:443"},
		"a proxy with no token":      {environ: []string{token, gateway, envAPIKey + "=k"}, source: envOAuthToken, route: "gateway.test:443"},
		"the user's gateway and helper": {
			environ: []string{token}, files: map[string]string{users: `{"apiKeyHelper":"vault","env":{"ANTHROPIC_BASE_URL":"http://own.test"}}`},
			source: "apiKeyHelper", route: "own.test:80",
		},
		"the user's token stays with its address": {
			environ: []string{gateway}, files: map[string]string{users: `{"env":{"ANTHROPIC_BASE_URL":"http://own.test","ANTHROPIC_AUTH_TOKEN":"b"}}`},
			route: "gateway.test:443",
		},
		"an inherited cloud, last of all": {
			environ: []string{"CLAUDE_CODE_USE_BEDROCK=true", "AWS_REGION=r"}, source: "CLAUDE_CODE_USE_BEDROCK", route: "bedrock-runtime.r.amazonaws.com:443",
		},
		"no cloud for a subscription": {environ: []string{"CLAUDE_CODE_USE_BEDROCK=1"}, mode: provider.AuthSubscription},
		"a profile and its address":   {files: map[string]string{active: federated}, source: active, route: "profile.test:443"},
		"a login before a profile":    {files: map[string]string{active: federated, login: loggedIn}, source: login},
		"a profile for a key's hop": {
			files: map[string]string{active: federated, login: loggedIn}, mode: provider.AuthAPIKey, source: active, route: "profile.test:443",
		},
		"a profile that is signed out": {files: map[string]string{active: `{"authentication":{"type":"user_oauth"}}`}},
		"federation by variables":      {environ: []string{envFederationRule + "=r", envOrganization + "=o"}, source: envFederationRule},
	} {
		request := newRequest(t, row.environ...)
		request.Settings.AuthMode = row.mode
		home := inHome(t, request, row.files)

		ready := cli{}.Screen(request)

		same(t, name, []string{strings.TrimPrefix(ready.Credential, home+"/"), ready.Route}, []string{row.source, row.route})
		if l := launchOf(t, request); row.source == login {
			same(t, name+": profiles that the CLI sees", l.findProfile().source, "")
		} else if row.source != envOAuthToken {
			same(t, name+": the subscription's token", l.env.Get(envOAuthToken), "")
		}
	}
}

func TestNamesWhatItOverrides(t *testing.T) {
	t.Parallel()
	request := newRequest(t, envOAuthToken+"=t", envAPIKey+"=SECRET", "CLAUDECODE=1", "MAX_THINKING_TOKENS=0", "CLAUDE_CODE_USE_VERTEX=0", "HARMLESS=1")
	home := inHome(t, request, map[string]string{
		".claude/settings.json":      `{"fallbackModel":["haiku"],"effortLevel":"low","env":{"CLAUDE_CODE_USE_BEDROCK":1,"HARMLESS":"2"}}`,
		"work/.claude/settings.json": `{"apiKeyHelper":"SECRET","env":{"ANTHROPIC_BASE_URL":"http://SECRET"}}`,
	})
	subjects := func(lines []string) (found []string) {
		for _, line := range lines {
			subject, _, _ := strings.Cut(strings.NewReplacer("not used from ", "", home, "~", request.Workdir, ".").Replace(line), ";")
			found = append(found, subject)
		}
		return found
	}

	ready := cli{}.Screen(request)

	same(t, "warnings", subjects(ready.Warnings), []string{"~/.claude/settings.json: CLAUDE_CODE_USE_BEDROCK", "./.claude/settings.json: ANTHROPIC_BASE_URL"})
	same(t, "cautions", subjects(ready.Cautions),
		[]string{"the environment: MAX_THINKING_TOKENS", "~/.claude/settings.json: fallbackModel", "./.claude/settings.json: apiKeyHelper"})
	same(t, "notes", subjects(ready.Notes), []string{"the environment: ANTHROPIC_API_KEY"})
}

func TestDropInsComeAfterTheManagedFile(t *testing.T) {
	t.Parallel()
	dir, l := t.TempDir(), launchOf(t, newRequest(t, envOAuthToken+"=t", envBaseURL+"=http://own.test"))
	_, evidence := l.readPolicy(dir)
	same(t, "evidence on a plain machine", len(evidence), 0)
	appendLines(t, filepath.Join(dir, "managed-settings.json"), `{"disableAllHooks":true,"env":{"ANTHROPIC_API_KEY":"k","ANTHROPIC_BASE_URL":"http://a.test"}}`)
	appendLines(t, filepath.Join(dir, "managed-settings.d", "1.json"), `{"disableAllHooks":false,"env":{"ANTHROPIC_BASE_URL":"http://b.test"}}`)
	appendLines(t, filepath.Join(dir, "managed-settings.d", "2.json"), `{"strictPluginOnlyCustomization":["hooks"]}`)
	appendLines(t, filepath.Join(dir, "managed-settings.d", ".3.json"), `{"disableAllHooks":true}`)

	managed, _ := l.readPolicy(dir)
	o := l.outlookUnder(managed)

	same(t, "outlook", []any{o.Credential, o.Billing, o.Route, o.HookBan, o.Warnings}, []any{
		"ANTHROPIC_API_KEY in managed settings", usage.Metered, "b.test:80", "strictPluginOnlyCustomization",
		[]string{"managed settings send requests to b.test:80, and not to own.test:80"},
	})
}

// A Mac's login is in the Keychain, where only the CLI can tell a subscription from the Console.
func TestBillingFollowsTheCLIsReport(t *testing.T) {
	t.Parallel()
	for account, want := range map[string][]any{
		`{"subscriptionType":"Claude Max"}`:                                     {usage.Subscription, provider.Reason("completed")},
		`{"subscriptionType":"Claude Max","apiKeySource":"/login managed key"}`: {usage.Subscription, provider.Reason("completed")},
		`{"tokenSource":"none","apiKeySource":"/login managed key"}`:            {usage.Metered, provider.Unavailable},
		`{"apiProvider":"bedrock"}`:                                             {usage.Metered, provider.Unavailable},
		`{"tokenSource":"none"}`:                                                {usage.Subscription, provider.NoCredential},
	} {
		request := newRequest(t)
		request.Settings.AuthMode = provider.AuthSubscription
		l, r := launchOf(t, request), &report{}
		l.credential = credential{source: keychain, billing: usage.Subscription}
		must(t, json.Unmarshal([]byte(account), &r.Account))

		o := l.outlookFrom(r)

		same(t, account, []any{o.Billing, reasonOf(o.obstacle)}, want)
	}
}

func TestAsksTheCLIOnlyInDoubtAndOnlyOnce(t *testing.T) {
	request := checkable(t, "2.1.358", envOAuthToken+"=SECRET")
	request.Cache = t.TempDir()
	asked := filepath.Join(request.Workdir, "asked")
	must(t, os.WriteFile(request.Settings.Command, []byte("#!/bin/sh\n[ $1 = --version ] && echo 2.1.358 && exit\necho >>"+asked+"\n"+
		`echo '{"response":{"response":{"account":{"tokenSource":"ANTHROPIC_AUTH_TOKEN"},"applied":{"model":"m"}}}}'`), 0o700))
	check := func() []any {
		billing := cli{}.Check(t.Context(), request).Billing
		times, _ := os.ReadFile(asked)
		return []any{billing, len(times)}
	}
	same(t, "on a plain machine", check(), []any{usage.Subscription, 0})
	inHome(t, request, map[string]string{".claude/remote-settings.json": `{"env":{}}`})
	same(t, "with a server's policy", check(), []any{usage.Metered, 1})
	same(t, "again", check(), []any{usage.Metered, 1})
	inHome(t, request, map[string]string{".claude/remote-settings.json": " "})
	same(t, "once that has changed", check(), []any{usage.Metered, 2})
}

func TestOverwritingLeavesJSON(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "state.json")
	appendLines(t, path, `{"a":1}`)
	for _, content := range []string{`{"a":1,"longer":true}`, `{}`} {
		must(t, overwrite(path, []byte(content)))
		written, err := os.ReadFile(path)
		must(t, err)
		same(t, "content", strings.TrimSpace(string(written)), content)
	}
}

func TestReadsTheStreamAsTheSDKDeclaresIt(t *testing.T) {
	t.Parallel()
	_, a := newAttempt(t, cli{}, newRequest(t))
	s := newStream(a.account, nil)
	for _, line := range []string{
		`{"type":"system","subtype":"task_started","task_id":"a","task_type":"local_agent","ambient":true}`,
		`{"type":"system","subtype":"task_started","task_id":"b","task_type":"local_agent"}`,
		`{"type":"system","subtype":"task_updated","task_id":"b","patch":{"status":"failed"}}`,
		`{"type":"system","subtype":"session_writes_lost","error_code":"ENOSPC","lost":["transcript"]}`,
		`{"type":"rate_limit_event","rate_limit_info":{"status":"allowed_warning","rateLimitType":"seven_day","utilization":0.8}}`,
		`{"type":"result","subtype":"error_during_execution","is_error":true,"errors":["Too old."],"startup_failure_reason":"cli_version_too_old"}`,
	} {
		s.line.skim([]byte(line), &s.names)
		s.read([]byte(line))
	}
	same(t, "settled", s.settled(), true)
	same(t, "warned", slices.ContainsFunc(s.end().Lines, func(line string) bool { return strings.Contains(line, "ENOSPC") }), true)
	same(t, "windows", s.limit.windows(), []provider.QuotaWindow{{Name: "seven_day", UsedRatio: 0.8}})
	same(t, "reason", reasonOf(s.failure(true)), provider.Unavailable)
}

func TestTheWindowThatRefusedIsFullWhateverItsLastReading(t *testing.T) {
	var limit limitInfo
	intake.Decode([]byte(`{"status":"rejected","rateLimitType":"five_hour","unifiedWindows":{"five_hour":{"utilization":0.32}}}`), &limit)
	same(t, "windows", limit.windows(), []provider.QuotaWindow{{Name: "five_hour", UsedRatio: 1}})
}
