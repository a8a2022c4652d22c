package config

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"rig.internal/launcher/internal/config/document"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// The keys, by where they may stand.
var (
	// hopKeys: in a hop, a profile or "llm".
	hopKeys = []string{
		"provider", "model", "effort", "maxTurns", "timeoutMs", "idleStallMs", "maxRetries", "authMode", "billing",
		"dailyBudgetUsd", "permissionMode", "dangerouslyBypassApprovalsAndSandbox", "search", "allowGitAndNetwork",
		"passMcpToCli", "systemPromptMode", "terminal", "temperature", "maxTokens", "baseUrl", "apiKeyEnv",
		"command", "extraArgs", "env", "settings",
	}
	// chainKeys: in a profile or "llm".
	chainKeys = []string{"fallbackProviders", "providers", "fallbackOn", "onPartialWork", "deadlineMs", "maxBudgetUsd"}
	// rootKeys: in "llm" alone.
	rootKeys = []string{"profiles", "escalation"}

	escalationKeys = []string{"fromRound", "profile"}
)

// The values of the keys that take one of a few.
var (
	authModes         = []provider.AuthMode{provider.AuthAuto, provider.AuthSubscription, provider.AuthDevice, provider.AuthAPIKey}
	billings          = []usage.Billing{usage.SelfHosted, usage.Subscription, usage.Metered}
	permissionModes   = []string{"bypassPermissions", "acceptEdits", "auto", "default", "manual", "dontAsk", "plan"}
	systemPromptModes = []string{"replace", "append"}
	terminals         = []string{"auto", "tmux", "pty"}
	partialWorkRules  = []string{"continue", "stop"}
	fallbackReasons   = []provider.Reason{
		provider.Unavailable, provider.NoCredential, provider.Cooldown, provider.DailyBudget, provider.Auth,
		provider.Quota, provider.RateLimit, provider.Overloaded, provider.Network, provider.ModelUnavailable,
		provider.ContextOverflow, provider.SessionLost, provider.Timeout, provider.Stalled, provider.Crashed,
	}
)

// IsHopKey says whether a key of "llm" is a setting of its hops, not of the chain.
func IsHopKey(key string) bool { return slices.Contains(hopKeys, key) }

// readSetting stores the value of one of hopKeys.
func readSetting(s *provider.Settings, key string, v value) {
	switch key {
	case "provider":
		s.Provider = strings.ToLower(v.name())
	case "model":
		s.Model = v.name()
	case "effort":
		s.Effort = strings.ToLower(v.name())
	case "maxTurns":
		s.MaxTurns = v.count()
	case "timeoutMs":
		s.TimeoutMs = v.milliseconds()
	case "idleStallMs":
		s.IdleStallMs = v.milliseconds()
	case "maxRetries":
		s.MaxRetries = v.count()
	case "authMode":
		s.AuthMode = oneOf(v, authModes)
	case "billing":
		s.Billing = oneOf(v, billings)
	case "dailyBudgetUsd":
		s.DailyBudgetUSD = v.dollars()
	case "temperature":
		s.Temperature = new(v.decimal("", maxTemperature))
	case "maxTokens":
		s.MaxTokens = v.count()
	case "baseUrl":
		s.BaseURL = v.webAddress()
	case "apiKeyEnv":
		s.APIKeyEnv = v.variableName()
	default:
		readCLISetting(s, key, v)
	}
}

func readCLISetting(s *provider.Settings, key string, v value) {
	switch key {
	case "permissionMode":
		s.PermissionMode = oneOf(v, permissionModes)
	case "dangerouslyBypassApprovalsAndSandbox":
		s.BypassSandbox = v.boolean()
	case "search":
		s.Search = v.boolean()
	case "allowGitAndNetwork":
		s.AllowGitAndNetwork = v.boolean()
	case "passMcpToCli":
		s.PassMCPToCLI = v.boolean()
	case "systemPromptMode":
		s.SystemPromptMode = oneOf(v, systemPromptModes)
	case "terminal":
		s.Terminal = oneOf(v, terminals)
	case "command":
		s.Command = v.trimmed()
	case "extraArgs":
		s.ExtraArgs = v.texts()
	case "env":
		s.Env = v.variables()
	case "settings":
		s.CLISettings = v.object()
	}
}

// spelling returns the known name that was written, in whatever letter case.
func spelling(written string, known []string) (string, bool) {
	for _, name := range known {
		if document.SameKey(written, name) {
			return name, true
		}
	}
	return strings.TrimSpace(written), false
}

// nearest returns the known key that was most likely meant. One that holds
// what was written, or is held by it, beats one that is merely few edits away.
func nearest(written string, known []string) string {
	written = strings.NewReplacer("_", "", "-", "").Replace(anyCase(written[:min(len(written), maxNameBytes)]))
	best, bestScore := "", 0
	for _, key := range known {
		lower := strings.ToLower(key)
		score := 4 * levenshtein.ComputeDistance(written, lower)
		if len(written) > 3 && (strings.Contains(lower, written) || strings.Contains(written, lower)) {
			score /= 4
		}
		if best == "" || score < bestScore {
			best, bestScore = key, score
		}
	}
	return best
}
