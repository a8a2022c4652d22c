package claude

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/environ"
	"rig.internal/launcher/provider/internal/match"
)

const (
	envAPIKey     = "ANTHROPIC_API_KEY"       //nolint:gosec // a variable's name
	envAuthToken  = "ANTHROPIC_AUTH_TOKEN"    //nolint:gosec // a variable's name
	envOAuthToken = "CLAUDE_CODE_OAUTH_TOKEN" //nolint:gosec // a variable's name
	envBaseURL    = "ANTHROPIC_BASE_URL"
	envHeaders    = "ANTHROPIC_CUSTOM_HEADERS"
	envConfigDir  = "CLAUDE_CONFIG_DIR"
	envLoginDir   = "CLAUDE_SECURESTORAGE_CONFIG_DIR"
	envEffort     = "CLAUDE_CODE_EFFORT_LEVEL"
	envExtraBody  = "CLAUDE_CODE_EXTRA_BODY"
	envMaxRetries = "CLAUDE_CODE_MAX_RETRIES"
	envTempDir    = "CLAUDE_CODE_TMPDIR"
	envNoExtras   = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"
)

// accessVariables say where requests go and whose they are.
var accessVariables = []string{envAPIKey, envAuthToken, envOAuthToken, envBaseURL, envHeaders}

// credentialVariables are all from which the CLI takes a secret, but for a cloud's general ones, which tools need too.
var credentialVariables = append([]string{
	envAPIKey, envAuthToken, envOAuthToken,
	"CLAUDE_CODE_OAUTH_REFRESH_TOKEN", "CLAUDE_CODE_GATEWAY_TOKEN", "ANTHROPIC_IDENTITY_TOKEN", "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
}, cloudKeys...)

// nestingVariables say that the launcher was itself started by Claude Code.
var nestingVariables = []string{"CLAUDECODE", "CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT"}

// withheld says whether a variable would act behind the config's back.
func withheld(name string) bool {
	switch name {
	case "ANTHROPIC_MODEL", "ANTHROPIC_SMALL_FAST_MODEL", envEffort, envExtraBody, "MAX_THINKING_TOKENS",
		"CLAUDE_CODE_DISABLE_THINKING", "CLAUDE_CODE_DISABLE_1M_CONTEXT", envMaxRetries, "CLAUDE_CODE_MAX_TURNS",
		// These turn off the login, the hooks, the transcript or the debug log.
		"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SKIP_PROMPT_HISTORY", "CLAUDE_CODE_DEBUG_LOG_LEVEL",
		// These name a credential's file descriptor, which the CLI does not inherit.
		"CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR", "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR":
		return true
	}
	return slices.Contains(cloudSwitches, name) || slices.Contains(nestingVariables, name) || match.HasAnyPrefix(name,
		"ANTHROPIC_DEFAULT_", "CLAUDE_CODE_SUBAGENT_MODEL", "CLAUDE_CODE_SUBAGENT_EFFORT", "CLAUDE_CODE_RETRY_WATCHDOG")
}

// guarded says whether only the operator may set a variable: neither a run's
// caller nor the workspace.
func guarded(name string) bool {
	switch strings.ToUpper(name) {
	case "HOME", envConfigDir, "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NODE_EXTRA_CA_CERTS", "NODE_TLS_REJECT_UNAUTHORIZED",
		"CLAUDE_CODE_HTTP_PROXY", "CLAUDE_CODE_HTTPS_PROXY", "CLAUDE_CODE_CUSTOM_OAUTH_URL", "CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP",
		"CLAUDE_CODE_NO_MODEL_FALLBACK", envLoginDir:
		return true
	}
	return withheld(name) || slices.Contains(credentialVariables, name) || match.HasAnyPrefix(name, "ANTHROPIC_", "CLAUDE_CODE_OAUTH_", "CLAUDE_CODE_API_KEY_")
}

// configured says whether the config itself gives a variable a value.
func configured(s provider.Settings, name string) bool {
	return s.Env[name] != nil && *s.Env[name] != "" || settingsEnv(s)[name] != ""
}

// settingsEnv is the "env" of the config's Claude settings, as text.
func settingsEnv(s provider.Settings) map[string]string {
	stated, _ := s.CLISettings["env"].(map[string]any)
	return asText(stated)
}

func asText(values map[string]any) map[string]string {
	texts := make(map[string]string, len(values))
	for name, value := range values {
		switch value := value.(type) {
		case nil:
			texts[name] = ""
		case float64:
			texts[name] = strconv.FormatFloat(value, 'f', -1, 64)
		default:
			texts[name] = fmt.Sprint(value)
		}
	}
	return texts
}

func routed(s provider.Settings) bool {
	return configured(s, envBaseURL) || slices.ContainsFunc(cloudSwitches, func(name string) bool { return configured(s, name) })
}

// configuredEnvironment is the launcher's environment with the config's edits.
func configuredEnvironment(request provider.Request) *environ.Env {
	env := environ.For(request, withheld)
	for name, value := range settingsEnv(request.Settings) {
		env.Set(name, env.Expand(value))
	}
	if env.Get(envConfigDir) == "" {
		env.Unset(envConfigDir) // the CLI takes an empty one for the workdir
	}
	return env
}

// ownVariables are what the launcher sets, unless the config does.
func (l *launch) ownVariables() map[string]string {
	own := map[string]string{
		envMaxRetries:                            strconv.Itoa(l.Settings.MaxRetries),
		"CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP": "1",
		"CLAUDE_CODE_NO_MODEL_FALLBACK":          "1", // else it changes model after a refusal
	}
	if l.interactive {
		// Each would make a model call that the task does not need; the quota probe
		// is in none of the CLI's records.
		own[envNoExtras] = "1"
		own["CLAUDE_CODE_DISABLE_TERMINAL_TITLE"] = "1"
		own["CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION"] = "0"
		own["CLAUDE_CODE_ENABLE_AWAY_SUMMARY"] = "0"
		own["CLAUDE_CODE_DISABLE_AGENT_PROGRESS_SUMMARIES"] = "1"
		own["CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"] = "1" // a clone from GitHub, on each new home
	}
	maps.Copy(own, l.roleVariables())
	return own
}

// states says whether the config gives a variable a value, or takes it away.
func (l *launch) states(name string) bool {
	_, inEnv := l.Settings.Env[name]
	return inEnv || configured(l.Settings, name)
}

func (l *launch) environment() *environ.Env {
	env := configuredEnvironment(l.Request)
	for name, value := range l.ownVariables() {
		if !l.states(name) {
			env.Set(name, value)
		}
	}
	if env.Get(envTempDir) == "" && !l.states(envTempDir) {
		env.Set(envTempDir, l.path(tempDir))
	}
	l.takeUsersAccess(env)
	if l.interactive {
		env.Unset("TMUX", "TMUX_PANE")
	}
	return env
}

// takeUsersAccess takes the route and credential that the user keeps in its own settings, which the pins would erase.
func (l *launch) takeUsersAccess(env *environ.Env) {
	users := asText(l.userSettings.Env)
	if !l.keepsUsersAddress(env) {
		return // its credentials are for that address alone
	}
	for _, name := range slices.Concat(accessVariables, profileVariables) {
		if users[name] != "" && env.Get(name) == "" && !l.states(name) {
			env.Set(name, users[name])
		}
	}
}

// keepsUsersAddress says whether requests go where the user's own settings send them, if those name an address.
func (l *launch) keepsUsersAddress(env *environ.Env) bool {
	users, address := asText(l.userSettings.Env)[envBaseURL], env.Get(envBaseURL)
	return users == "" || strings.TrimRight(users, "/") == strings.TrimRight(address, "/") || address == "" && !l.states(envBaseURL)
}
