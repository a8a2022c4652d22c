// Package provider says what a provider is: something that takes a Request,
// hands it to a CLI or a model API, and returns a Result with exact usage and,
// if it failed, one Reason. A provider classifies; only package chain decides
// what to do next. Each sub-package owns one CLI or API and its credentials.
package provider

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
)

// Provider runs attempts on one CLI or API. It is safe for concurrent use.
type Provider interface {
	Traits() Traits
	// Describe returns what Run would start, built by the same code. It needs
	// no binary or credential, starts nothing and writes nothing. An error
	// means that the settings are wrong; prefer a *SettingError.
	Describe(Request) (Invocation, error)
	// Check says whether an attempt could work here. It spends no tokens.
	Check(context.Context, Request) Readiness
	// Run makes one attempt. When the context ends it stops gently and fails
	// with Interruption's answer. However it ends, the result has all the usage
	// and no process of the attempt is left.
	Run(context.Context, Request) Result
}

// Screener is a Provider that can judge a hop without starting a process.
type Screener interface {
	// Screen is the part of Check that the settings, the environment and a few
	// small files decide. A run screens its fallbacks before its first hop
	// starts, so Screen must not wait for anything.
	Screen(Request) Readiness
}

// Examiner is a Provider that can find out more than a run has time for.
type Examiner interface {
	// Examine is Check, and also has the CLI itself load its settings and its
	// login. It spends no tokens and changes no login.
	Examine(context.Context, Request) Readiness
}

// SessionKeeper is a Provider whose CLI keeps sessions in files of its own.
type SessionKeeper interface {
	// HasSession says whether the CLI's files hold that session.
	HasSession(request Request, id string) bool
}

// SessionReader is a SessionKeeper that can tell a session to another provider.
type SessionReader interface {
	// ReadSession visits each step of a session once, with its times and texts
	// and no usage, in memory that does not grow with the session. A tool call
	// that has no result comes last, as Unfinished. A damaged line costs only itself.
	// A sub-agent's steps come together, where it began. If one of the session's
	// files cannot be read, the others are still visited, and the error names it.
	ReadSession(ctx context.Context, request Request, id string, visit func(Step)) error
}

// Recoverer is a Provider whose usage outlives a launcher that dies.
type Recoverer interface {
	// Recover reads what an attempt used, given the last checkpoint that it
	// reported, after its launcher died and its processes have ended.
	Recover(checkpoint json.RawMessage) Result
}

// Authenticator is a Provider that can log in by device code.
type Authenticator interface {
	// Login calls show once with the code and waits until a person has entered
	// it. Unless replace is set, a working login is kept: ErrLoggedIn.
	Login(ctx context.Context, request Request, replace bool, show func(DeviceCode)) error
}

// DeviceCode is what a person needs to approve a login.
type DeviceCode struct {
	URL  string `json:"url"`
	Code string `json:"code"`
}

// ErrLoggedIn is Login's answer when it left a working login alone.
var ErrLoggedIn = errors.New("already logged in")

// Traits are the fixed facts that a plan needs about a provider.
type Traits struct {
	Name    string
	Aliases []string
	// Family is shared by providers that drive one CLI, and so share sessions.
	Family string
	Vendor string // as in the price table; empty if it serves any model
	// ModelPrefixes start the ids of Vendor's models. They place a model that
	// the price table does not know.
	ModelPrefixes []string
	// Defaults holds the values that differ from the zero Settings.
	Defaults Settings
	// Keys lists the config keys that it reads, beyond those that every
	// provider does. A key that is no field of Settings is the provider's own,
	// and reaches it in Settings.Custom.
	Keys []string
	// Images says that it shows Request.Images to the model.
	Images bool
	// Efforts lists the levels that it can send; empty means any.
	Efforts []string
	// TestedVersions lists the versions of its CLI that it is tested on, oldest first.
	TestedVersions []string
	// CredentialVariables are the environment variables from which it may take
	// a secret. Their values are masked, and a run's caller cannot set them.
	// The first is the one to set for an API key.
	CredentialVariables []string
	// Spends lists the variables from which a hop with these settings may take
	// the credential that it spends. The config's other hops do not get those.
	// It starts no process. If it is nil, they are the hop's apiKeyEnv, or else
	// the CredentialVariables.
	Spends func(Request) []string
	// IsSubscription says whether a variable holds a token of one of Vendor's
	// subscriptions. Another vendor's hop does not get it.
	IsSubscription func(variable, value string) bool
	// Tools says what its CLI does to the environment of a hop's tools.
	Tools func(Request) ToolEnvironment
	// ExportsUsage says whether its CLI, so set up, adds spans with gen_ai.usage.*
	// attributes to the trace in TRACEPARENT. The run's own spans then go without.
	ExportsUsage func(request Request, cliVersion string) bool
	// HomeVariables are those, besides HOME, that say where it keeps its login
	// and its sessions. A run's caller cannot set them either.
	HomeVariables []string
	// DeviceAuthVariable, if it is set to true, makes an Authenticator's hop
	// act as with the authMode "device-auth".
	DeviceAuthVariable string
	// Routed says whether the settings send requests somewhere that may serve
	// another vendor's models.
	Routed func(Settings) bool
	// Guarded says whether an environment variable would change its model,
	// effort, retries, credential or address. A run's caller cannot set those.
	Guarded func(variable string) bool
}

// ToolEnvironment is what a launcher must know if a CLI's tool starts it.
type ToolEnvironment struct {
	// Set names the variables that the CLI itself sets. A "*" ends a prefix,
	// which stands for no credential or home variable.
	Set []string
	// OfflineVariable is set by the CLI for a tool that its sandbox cuts off from the network.
	OfflineVariable string
	// SandboxFix says how to let a tool out of that sandbox.
	SandboxFix string
}

// commonKeys are the config keys that apply on every provider.
var commonKeys = []string{
	"provider", "model", "effort", "maxTurns", "timeoutMs", "idleStallMs",
	"maxRetries", "billing", "dailyBudgetUsd", "account", "quotaReserve", "appendSystemPrompt", "handoff", "handoffTokens",
}

// Reads says whether a config key has any effect on the provider.
func (t Traits) Reads(key string) bool {
	return slices.Contains(commonKeys, key) || slices.Contains(t.Keys, key)
}
