// Package claude runs attempts on the Claude Code CLI, in print mode or in its
// interactive mode with nobody at the terminal. The two share argv, environment,
// credentials and the way usage is counted, so a session can pass between them.
package claude

import (
	"context"
	"slices"

	"github.com/google/uuid"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/defaults"
	"rig.internal/launcher/provider/internal/models"
)

// Print returns the provider "claude-cli". It is a provider.SessionKeeper and a provider.SessionReader.
func Print() provider.Provider { return cli{} }

// Interactive returns the provider "claude-tmux", which runs Claude Code under
// tmux or on a bare pty. It is a provider.SessionKeeper and a provider.SessionReader.
func Interactive() provider.Provider { return cli{interactive: true} }

type cli struct{ interactive bool }

var (
	_ provider.SessionKeeper = cli{}
	_ provider.Screener      = cli{}
	_ provider.Examiner      = cli{}
	_ provider.QuotaAsker    = cli{}
)

const vendor = "anthropic"

func (c cli) Traits() provider.Traits {
	traits := provider.Traits{
		Name:     "claude-cli",
		Family:   "claude",
		Vendor:   vendor,
		Defaults: provider.Settings{PermissionMode: bypassPermissions, SystemPromptMode: "replace"},
		Keys: []string{
			"authMode", "permissionMode", "passMcpToCli", "systemPromptMode",
			"command", "extraArgs", "env", "settings",
			"readOnly", "replySchema", "appendSystemPrompt",
		},
		Images:  true,
		Efforts: []string{"low", "medium", "high", "xhigh", "max"},

		ModelPrefixes:       models.Prefixes(vendor),
		TestedVersions:      []string{"2.1.281", "2.1.358"},
		CredentialVariables: slices.Clone(credentialVariables),
		HomeVariables:       []string{envConfigDir, envProfileDir, envLoginDir},

		Routed:  routed,
		Guarded: guarded,

		Spends:         spends,
		IsSubscription: isSubscription,
		Tools:          c.toolEnvironment,
		ExportsUsage:   c.exportsUsage,
	}
	if c.interactive {
		traits.Name, traits.Keys = "claude-tmux", append(traits.Keys, "terminal")
		traits.Defaults.SystemPromptMode, traits.Defaults.Terminal = "append", "auto"
	}
	return traits
}

// exampleSession stands for the id that a real run draws, so that a dry-run is
// the same every time.
const exampleSession = "00000000-0000-4000-8000-000000000000"

func (c cli) Describe(request provider.Request) (provider.Invocation, error) {
	l, err := c.newLaunch(request, exampleSession)
	if err != nil {
		return provider.Invocation{}, err
	}
	set, unset := l.env.Changes()
	invocation := provider.Invocation{Argv: l.argv, Env: set, UnsetEnv: unset}
	if l.Settings.ReadOnly {
		if err := l.checkStatedForReadOnly(); err != nil {
			invocation.Obstacle = provider.Failf(provider.Unavailable, "%v", err)
		}
	}
	return invocation, nil
}

func (c cli) Run(ctx context.Context, request provider.Request) provider.Result {
	return defaults.WithScratch(ctx, request, c.run)
}

func (c cli) run(ctx context.Context, request provider.Request) provider.Result {
	if request.Resume != "" && !isSessionID(request.Resume) {
		return provider.Result{Failure: provider.Failf(provider.SessionLost, "%q is not the id of a Claude Code session", request.Resume)}
	}
	l, err := c.newLaunch(request, uuid.NewString())
	if err != nil {
		return provider.Result{Failure: provider.Failf(provider.Unavailable, "%v", err)}
	}
	if obstacle := l.refusesRole(); obstacle != nil {
		return provider.Result{Failure: obstacle}
	}
	expected := l.consult(ctx)
	if expected.obstacle != nil {
		return provider.Result{Failure: expected.obstacle, Session: request.Resume}
	}
	l.credential.source, l.credential.billing = expected.Credential, expected.Billing
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	a, err := begin(l, stop)
	if err != nil {
		return provider.Result{Failure: provider.Failf(provider.Unavailable, "cannot prepare Claude Code's files: %v", err)}
	}
	defer a.close()
	if c.interactive {
		return a.runInteractive(ctx)
	}
	result := a.runPrint(ctx)
	if expected.HookBan != "" && l.hasLimits() {
		result.Warnings = append(result.Warnings, expected.limitsAreLate())
	}
	return result
}

func (cli) HasSession(request provider.Request, id string) bool {
	return findTranscript(homeOf(request).configDir, request.Workdir, id) != ""
}
