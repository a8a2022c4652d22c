package config

import (
	"slices"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// level is a place where keys stand. Each also takes the keys of those before it.
type level int

const (
	inHop level = iota
	inProfile
	inLLM
)

// key is a key of "llm": the innermost level that takes it, and how it is read.
type key struct {
	name  string
	level level
	read  func(*chain.Config, value)
}

// keyTable lists keys, in the order in which "did you mean" prefers them.
type keyTable []key

// keysOf returns every key of "llm", the providers' own keys included.
func keysOf(catalog chain.Catalog) keyTable {
	table := keyTable{
		{"provider", inHop, func(c *chain.Config, v value) { c.Settings.Provider = strings.ToLower(v.name()) }},
		{"model", inHop, func(c *chain.Config, v value) { c.Settings.Model = v.name() }},
		{"effort", inHop, func(c *chain.Config, v value) { c.Settings.Effort = strings.ToLower(v.name()) }},
		{"maxTurns", inHop, func(c *chain.Config, v value) { c.Settings.MaxTurns = v.count() }},
		{"timeoutMs", inHop, func(c *chain.Config, v value) { c.Settings.TimeoutMs = v.milliseconds() }},
		{"idleStallMs", inHop, func(c *chain.Config, v value) { c.Settings.IdleStallMs = v.milliseconds() }},
		{"maxRetries", inHop, func(c *chain.Config, v value) { c.Settings.MaxRetries = v.count() }},
		{"authMode", inHop, func(c *chain.Config, v value) { c.Settings.AuthMode = oneOf(v, authModes) }},
		{"billing", inHop, func(c *chain.Config, v value) { c.Settings.Billing = oneOf(v, billings) }},
		{"dailyBudgetUsd", inHop, func(c *chain.Config, v value) { c.Settings.DailyBudgetUSD = v.dollars() }},
		{"account", inHop, func(c *chain.Config, v value) { c.Settings.Account = v.name() }},
		{"quotaReserve", inHop, func(c *chain.Config, v value) { c.Settings.QuotaReserve = v.decimal("", 1) }},
		{"handoff", inHop, func(c *chain.Config, v value) { c.Settings.Handoff = oneOf(v, handoffs) }},
		{"handoffTokens", inHop, func(c *chain.Config, v value) {
			c.Settings.HandoffTokens = int(v.whole(minHandoffTokens, maxHandoffTokens))
		}},
		{"readOnly", inHop, func(c *chain.Config, v value) { c.Settings.ReadOnly = v.boolean() }},
		{"replySchema", inHop, func(c *chain.Config, v value) { c.Settings.ReplySchema = v.schema() }},
		{"appendSystemPrompt", inHop, func(c *chain.Config, v value) { c.Settings.AppendSystemPrompt = strings.TrimSpace(v.prose()) }},
		{"permissionMode", inHop, func(c *chain.Config, v value) { c.Settings.PermissionMode = oneOf(v, permissionModes) }},
		{"dangerouslyBypassApprovalsAndSandbox", inHop, func(c *chain.Config, v value) { c.Settings.BypassSandbox = v.boolean() }},
		{"search", inHop, func(c *chain.Config, v value) { c.Settings.Search = v.boolean() }},
		{"allowGitAndNetwork", inHop, func(c *chain.Config, v value) { c.Settings.AllowGitAndNetwork = v.boolean() }},
		{"passMcpToCli", inHop, func(c *chain.Config, v value) { c.Settings.PassMCPToCLI = v.boolean() }},
		{"systemPromptMode", inHop, func(c *chain.Config, v value) { c.Settings.SystemPromptMode = oneOf(v, systemPromptModes) }},
		{"terminal", inHop, func(c *chain.Config, v value) { c.Settings.Terminal = oneOf(v, terminals) }},
		{"temperature", inHop, func(c *chain.Config, v value) { c.Settings.Temperature = new(v.decimal("", maxTemperature)) }},
		{"maxTokens", inHop, func(c *chain.Config, v value) { c.Settings.MaxTokens = v.count() }},
		{"baseUrl", inHop, func(c *chain.Config, v value) { c.Settings.BaseURL = v.webAddress() }},
		{"apiKeyEnv", inHop, func(c *chain.Config, v value) { c.Settings.APIKeyEnv = v.variableName() }},
		{"command", inHop, func(c *chain.Config, v value) { c.Settings.Command = v.trimmed() }},
		{"extraArgs", inHop, func(c *chain.Config, v value) { c.Settings.ExtraArgs = v.texts() }},
		{"env", inHop, func(c *chain.Config, v value) { c.Settings.Env = v.variables() }},
		{"settings", inHop, func(c *chain.Config, v value) { c.Settings.CLISettings = v.object() }},

		{"fallbackProviders", inProfile, func(c *chain.Config, v value) { c.FallbackProviders = readEach(v.words(), value.name) }},
		{"providers", inProfile, func(c *chain.Config, v value) { c.Providers = readHops(v) }},
		{"fallbackOn", inProfile, func(c *chain.Config, v value) { c.FallbackOn = readReasons(v) }},
		{"onPartialWork", inProfile, func(c *chain.Config, v value) { c.OnPartialWork = oneOf(v, partialWorkRules) }},
		{"deadlineMs", inProfile, func(c *chain.Config, v value) { c.DeadlineMs = v.milliseconds() }},
		{"maxBudgetUsd", inProfile, func(c *chain.Config, v value) { c.MaxBudgetUSD = v.dollars() }},
		{"labels", inProfile, func(c *chain.Config, v value) { c.Labels = v.textsByKey() }},

		{"profiles", inLLM, func(c *chain.Config, v value) { c.Profiles = readProfiles(v) }},
		{"escalation", inLLM, func(c *chain.Config, v value) { c.Escalation = readEscalation(v) }},
		{"experiment", inLLM, func(c *chain.Config, v value) { c.Experiment = readExperiment(v) }},
	}
	for _, p := range catalog.Providers {
		for _, name := range p.Traits().Keys {
			if !slices.ContainsFunc(table, func(k key) bool { return k.name == name }) {
				table = append(table, customKey(name))
			}
		}
	}
	return table
}

// customKey is a provider's own key, whose value the provider checks.
func customKey(name string) key {
	return key{name, inHop, func(c *chain.Config, v value) {
		if c.Settings.Custom == nil {
			c.Settings.Custom = map[string]any{}
		}
		c.Settings.Custom[name] = v.plain()
	}}
}

// find returns the key that was written, in any spelling.
func (t keyTable) find(written string) (key, bool) {
	i := slices.IndexFunc(t, func(k key) bool { return k.name == written }) // nearly always, and far faster
	if i < 0 {
		i = slices.IndexFunc(t, func(k key) bool { return sameKey(written, k.name) })
	}
	if i < 0 {
		return key{}, false
	}
	return t[i], true
}

// names returns the keys that may stand at a level.
func (t keyTable) names(at level) []string {
	var names []string
	for _, k := range t {
		if k.level <= at {
			names = append(names, k.name)
		}
	}
	return names
}

// IsHopKey says whether a key of "llm" is a setting of its hops, not of the chain.
func IsHopKey(name string, catalog chain.Catalog) bool {
	k, known := keysOf(catalog).find(name)
	return known && k.level == inHop
}

// PermissionModes lists the values of permissionMode.
func PermissionModes() []string { return slices.Clone(permissionModes) }

// A smaller brief would be all frame, and a larger one more than is kept for it.
const minHandoffTokens, maxHandoffTokens = 500, 250_000

// The values of the keys that take one of a few.
var (
	authModes         = []provider.AuthMode{provider.AuthAuto, provider.AuthSubscription, provider.AuthDevice, provider.AuthAPIKey}
	billings          = []usage.Billing{usage.SelfHosted, usage.Subscription, usage.Metered}
	permissionModes   = []string{"bypassPermissions", "acceptEdits", "auto", "default", "manual", "dontAsk", "plan"}
	systemPromptModes = []string{"replace", "append"}
	terminals         = []string{"auto", "tmux", "pty"}
	handoffs          = []string{"full", "calls"}
	partialWorkRules  = []string{"continue", "stop"}
	fallbackReasons   = []provider.Reason{
		provider.Unavailable, provider.NoCredential, provider.Cooldown, provider.DailyBudget, provider.Reserved, provider.Auth,
		provider.Quota, provider.RateLimit, provider.Overloaded, provider.Network, provider.ModelUnavailable,
		provider.ContextOverflow, provider.SessionLost, provider.Timeout, provider.Stalled, provider.Crashed, provider.BadReply,
	}
)
