package codex

import (
	"maps"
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
	var names []string
	for _, header := range slices.Sorted(maps.Keys(h.provider.headerVariables)) {
		if name := h.provider.headerVariables[header]; redact.IsSecretName(header) || redact.IsSecretName(name) {
			names = append(names, name)
		}
	}
	switch {
	case !h.provider.takesLogin:
		return append(names, h.provider.keyVariable)
	case h.authMode == provider.AuthAPIKey:
		return append(names, codexKeyVariable, openAIKeyVariable)
	case h.authMode == provider.AuthAuto:
		return append(names, accessTokenVariable, codexKeyVariable)
	default:
		return append(names, accessTokenVariable)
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

// exportsUsage implements Traits.ExportsUsage. An exporter that sends is a table; "none" is a string.
func exportsUsage(request provider.Request, _ string) bool {
	exporter, _ := inspect(request).config.lookup("otel", "trace_exporter")
	_, sends := exporter.(map[string]any)
	return sends
}
