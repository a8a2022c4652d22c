// Package codex is the codex-cli provider. It runs `codex exec --json`, and
// reads usage, limits and error codes from the rollout files that Codex keeps,
// because its stream leaves them out or sums them over a session's runs.
package codex

import (
	"slices"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/defaults"
	"rig.internal/launcher/provider/internal/models"
)

// New returns the provider, which is also a [provider.SessionKeeper], a [provider.SessionReader] and a
// [provider.Authenticator].
func New() provider.Provider { return cli{} }

type cli struct{}

var (
	_ provider.SessionKeeper = cli{}
	_ provider.Authenticator = cli{}
	_ provider.Examiner      = cli{}
	_ provider.QuotaAsker    = cli{}
	_ provider.Screener      = cli{}
)

func (cli) Traits() provider.Traits {
	return provider.Traits{
		Name:     "codex-cli",
		Family:   "codex",
		Vendor:   pricing.OpenAI,
		Defaults: provider.Settings{SystemPromptMode: "append"},
		Keys: []string{
			"authMode", "dangerouslyBypassApprovalsAndSandbox", "search", "allowGitAndNetwork",
			"passMcpToCli", "systemPromptMode", "command", "extraArgs", "env", "readOnly", "replySchema", "appendSystemPrompt",
		},
		Images: true,

		ModelPrefixes:       models.Prefixes(pricing.OpenAI),
		TestedVersions:      []string{"0.177.3"},
		CredentialVariables: slices.Clone(credentialVariables),
		HomeVariables:       []string{homeVariable},
		DeviceAuthVariable:  deviceAuthVariable,

		Routed:  routed,
		Guarded: guarded,

		Spends:         spends,
		IsSubscription: isSubscription,
		Tools:          toolEnvironment,
		ExportsUsage:   exportsUsage,
	}
}

func (cli) Describe(request provider.Request) (provider.Invocation, error) {
	request = defaults.Fill(request)
	host := inspect(request)
	credential := host.chooseCredential(host.assumeLogin())
	command, err := host.command(request, credential)
	if err != nil {
		return provider.Invocation{}, err
	}
	set, unset := host.env.Changes()
	if credential.source == openAIKeyVariable {
		set[codexKeyVariable] = "${" + openAIKeyVariable + "}"
	}
	return provider.Invocation{Argv: command.argv, Env: set, UnsetEnv: unset, Obstacle: roleConflict(request.Settings)}, nil
}

func routed(settings provider.Settings) bool {
	return slices.ContainsFunc(parseOptions(settings.ExtraArgs), func(o option) bool {
		return o.choosesProvider() || o.configKey() == "openai_base_url"
	})
}
