package codex

import (
	"slices"

	"github.com/BurntSushi/toml"

	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/provider"
)

const toolFilter = "shell_environment_policy"

func isSubscription(variable, _ string) bool { return variable == accessTokenVariable }

// spends lists each variable that chooseCredential may pick, whatever login it
// finds, and those of the chosen model provider.
func spends(request provider.Request) []string {
	h := inspect(request)
	if !h.provider.takesLogin {
		var names []string
		for header, name := range h.provider.headerVariables {
			if redact.IsSecretName(header) || redact.IsSecretName(name) {
				names = append(names, name)
			}
		}
		slices.Sort(names)
		return append(names, h.provider.keyVariable)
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
func (h host) pastToolFilter(request provider.Request) (args []string) {
	if !h.config.has(toolFilter) {
		return nil
	}
	option := func(key string, value any) {
		if text, err := toml.Marshal(value); err == nil {
			args = append(args, "-c", toolFilter+"."+key+"="+string(text))
		}
	}
	if includeOnly, _ := h.config.texts(toolFilter, "include_only"); len(includeOnly) > 0 {
		option("include_only", slices.Concat(includeOnly, request.ForTools))
	}
	for _, name := range request.ForTools {
		if value := h.env.Get(name); value != "" {
			option("set."+name, value)
		}
	}
	return args
}

func toolEnvironment(request provider.Request) provider.ToolEnvironment {
	set := []string{"CODEX_*", "NO_COLOR", "TERM", "COLORTERM", "LANG", "LC_CTYPE", "LC_ALL", "PAGER", "GIT_PAGER", "GH_PAGER"}
	set = append(set, inspect(request).config.keys(toolFilter, "set")...)
	return provider.ToolEnvironment{ //nolint:gosec // no credential
		Set: set, OfflineVariable: "CODEX_SANDBOX_NETWORK_DISABLED",
		SandboxFix: "set dangerouslyBypassApprovalsAndSandbox, and not readOnly, on the hop of that run, or start this one from an MCP server",
	}
}
