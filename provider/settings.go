package provider

import (
	"encoding/json"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// Settings are one hop's resolved values. Each JSON name is the config key.
type Settings struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`  // verbatim, "[1m]" included
	Effort   string `json:"effort"` // already capped to the model; empty is the CLI's default

	MaxTurns       int           `json:"maxTurns"` // model calls of the main loop; 0 is no limit
	TimeoutMs      int64         `json:"timeoutMs"`
	IdleStallMs    int64         `json:"idleStallMs"`
	MaxRetries     int           `json:"maxRetries"`
	AuthMode       AuthMode      `json:"authMode"`
	Billing        usage.Billing `json:"billing"` // empty is detected
	DailyBudgetUSD pricing.USD   `json:"dailyBudgetUsd"`

	// Account names the hop's account, in place of what its credential shows.
	Account string `json:"account"`
	// QuotaReserve is the share of each window, 0 to 1, that the hop leaves to others.
	QuotaReserve float64 `json:"quotaReserve"`
	// Handoff is what the hop is told of earlier work: "full", as empty is too, or "calls".
	Handoff       string `json:"handoff"`
	HandoffTokens int    `json:"handoffTokens"`

	// A hop whose provider does not list readOnly or replySchema in its Keys is
	// skipped when that one is set.
	ReadOnly bool `json:"readOnly"`
	// ReplySchema is a JSON Schema, which the chain holds the final reply to.
	ReplySchema json.RawMessage `json:"replySchema"`
	// AppendSystemPrompt is already at the end of Agent.SystemPrompt, and empty
	// here, unless the provider lists the key.
	AppendSystemPrompt string `json:"appendSystemPrompt"`

	PermissionMode     string `json:"permissionMode"`
	BypassSandbox      bool   `json:"dangerouslyBypassApprovalsAndSandbox"`
	Search             bool   `json:"search"`
	AllowGitAndNetwork bool   `json:"allowGitAndNetwork"`
	PassMCPToCLI       bool   `json:"passMcpToCli"`
	SystemPromptMode   string `json:"systemPromptMode"` // "replace" or "append"
	Terminal           string `json:"terminal"`         // "auto", "tmux" or "pty"

	Temperature *float64 `json:"temperature"`
	MaxTokens   int      `json:"maxTokens"`
	BaseURL     string   `json:"baseUrl"`
	APIKeyEnv   string   `json:"apiKeyEnv"`

	Command     string             `json:"command"`
	ExtraArgs   []string           `json:"extraArgs"`
	Env         map[string]*string `json:"env"` // "${VAR}" is not yet expanded; nil removes
	CLISettings map[string]any     `json:"settings"`

	// Custom holds the keys that a provider adds by Traits.Keys, with values as
	// JSON would give them, except that a whole number is an int64.
	Custom map[string]any `json:"-"`
}

// AuthMode says which credential a hop may spend.
type AuthMode string

// The modes.
const (
	AuthAuto         AuthMode = "auto" // a subscription login if there is one
	AuthSubscription AuthMode = "subscription"
	AuthDevice       AuthMode = "device-auth"
	AuthAPIKey       AuthMode = "api-key"
)

// SettingError is a config key whose value a provider cannot use.
type SettingError struct {
	Key     string
	Problem string // what is wrong, and the fix
}

func (e *SettingError) Error() string { return e.Key + ": " + e.Problem }
