package codex

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/BurntSushi/toml"

	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/environ"
	"rig.internal/launcher/provider/internal/intake"
)

// variablesConfig is the part of Codex's settings that names environment variables.
type variablesConfig struct {
	ModelProviders map[string]struct {
		Key     string            `toml:"env_key"`
		Headers map[string]string `toml:"env_http_headers"`
	} `toml:"model_providers"`
	Shell *struct {
		Set         map[string]any `toml:"set"`
		IncludeOnly []string       `toml:"include_only"`
	} `toml:"shell_environment_policy"`
}

// variablesConfigs returns what config.toml says, and then each -c option.
func variablesConfigs(request provider.Request) []variablesConfig {
	configs := make([]variablesConfig, 1)
	if data, err := intake.ReadFile(filepath.Join(codexHome(environ.For(request, withheld), request.Workdir), configFile)); err == nil {
		_ = toml.Unmarshal(data, &configs[0]) // Codex reports a broken file better
	}
	for _, o := range parseOptions(request.Settings.ExtraArgs) {
		var config variablesConfig
		if o.name == configFlag && toml.Unmarshal([]byte(o.value), &config) != nil {
			_ = toml.Unmarshal(fmt.Appendf(nil, "%s=%q", o.configKey(), o.configValue()), &config)
		}
		configs = append(configs, config)
	}
	return configs
}

func isSubscription(variable, _ string) bool { return variable == accessTokenVariable }

// spends lists each variable that chooseCredential may pick, whatever login it
// finds, and those of the chosen model provider.
func spends(request provider.Request) []string {
	h := inspect(request)
	if h.modelProvider != "" {
		var key string
		var names []string
		for _, config := range variablesConfigs(request) {
			key = cmp.Or(config.ModelProviders[h.modelProvider].Key, key)
			for header, name := range config.ModelProviders[h.modelProvider].Headers {
				if redact.IsSecretName(header) || redact.IsSecretName(name) {
					names = append(names, name)
				}
			}
		}
		return append(names, key)
	}
	switch h.authMode {
	case provider.AuthAPIKey:
		return []string{codexKeyVariable, openAIKeyVariable}
	case provider.AuthAuto:
		return []string{accessTokenVariable, codexKeyVariable}
	default:
		return []string{accessTokenVariable}
	}
}

// pastToolFilter returns the options that get Request.ForTools past a
// shell_environment_policy, if the user has one.
func pastToolFilter(request provider.Request, env *environ.Env) (args []string) {
	var filtered bool
	var includeOnly []string
	for _, config := range variablesConfigs(request) {
		if config.Shell != nil {
			filtered = true
			if config.Shell.IncludeOnly != nil {
				includeOnly = config.Shell.IncludeOnly
			}
		}
	}
	if !filtered {
		return nil
	}
	option := func(key string, value any) {
		if text, err := toml.Marshal(value); err == nil {
			args = append(args, "-c", "shell_environment_policy."+key+"="+string(text))
		}
	}
	if len(includeOnly) > 0 {
		option("include_only", slices.Concat(includeOnly, request.ForTools))
	}
	for _, name := range request.ForTools {
		if value := env.Get(name); value != "" {
			option("set."+name, value)
		}
	}
	return args
}

func toolEnvironment(request provider.Request) provider.ToolEnvironment {
	set := []string{"CODEX_*", "NO_COLOR", "TERM", "COLORTERM", "LANG", "LC_CTYPE", "LC_ALL", "PAGER", "GIT_PAGER", "GH_PAGER"}
	for _, config := range variablesConfigs(request) {
		if config.Shell != nil {
			set = slices.AppendSeq(set, maps.Keys(config.Shell.Set))
		}
	}
	return provider.ToolEnvironment{ //nolint:gosec // no credential
		Set: set, OfflineVariable: "CODEX_SANDBOX_NETWORK_DISABLED",
		SandboxFix: "set dangerouslyBypassApprovalsAndSandbox, and not readOnly, on the hop of that run, or start this one from an MCP server",
	}
}
