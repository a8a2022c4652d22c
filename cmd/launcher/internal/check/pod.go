package check

import (
	"maps"
	"slices"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/provider"
)

// pod is what the agent runtime's chart gives an agent's container.
type pod struct {
	// described is false for a character outside Helm values.
	described bool
	// complete says that nothing but this file adds to it.
	complete bool
	// mayHaveOpenAIKey: the chart's optional OPENAI_API_KEY could be in a Secret that is not shown.
	mayHaveOpenAIKey bool
	keepsCodexHome   bool
	variables        map[string]variable
}

type variable struct {
	value  string
	hidden bool // it has a value, which the file does not show
	line   int
}

func readPod(site config.Site) pod {
	values, manifest := site.Values, site.Manifest
	p := pod{described: values != nil, variables: map[string]variable{}}
	if !p.described {
		return p
	}
	p.complete = manifest.Get("spec", "values") != nil &&
		len(manifest.Items("spec", "valuesFrom"))+len(manifest.Items("spec", "postRenderers")) == 0 &&
		len(values.Items("envFrom"))+len(values.Items("extraEnvFrom"))+len(values.Items("extraVolumes")) == 0
	p.keepsCodexHome = isTrue(values.Scalar("codexHomePersistence", "enabled"))

	// A pod does not start without this key of its Secret.
	p.variables["CLAUDE_CODE_OAUTH_TOKEN"] = variable{hidden: true}
	switch secrets := values.Get("secrets"); {
	case secrets == nil, secrets.Scalar("existingSecret") != "":
		p.mayHaveOpenAIKey = true
	case secrets.Scalar("openaiApiKey") != "":
		p.variables["OPENAI_API_KEY"] = variable{hidden: true}
	}
	for _, entry := range values.Items("extraEnv") {
		value := entry.Scalar("value")
		// Kubernetes expands $(NAME), and Flux ${NAME}.
		hidden := entry.Get("valueFrom") != nil || strings.Contains(value, "$(") || strings.Contains(value, "${")
		p.variables[entry.Scalar("name")] = variable{value: value, hidden: hidden, line: entry.Line}
	}
	return p
}

func isTrue(text string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(text))
}

// literal is a variable's value if the file shows it.
func (p pod) literal(name string) string {
	if v := p.variables[name]; !v.hidden {
		return v.value
	}
	return ""
}

func (p pod) overrides() chain.Overrides {
	return chain.Overrides{
		Provider: p.literal("LAUNCHER_PROVIDER"), Model: p.literal("LAUNCHER_MODEL"),
		Effort: p.literal("LAUNCHER_EFFORT"), Profile: p.literal("LAUNCHER_PROFILE"),
	}
}

// nowhere stands for the pod's directories, so that no provider reads this machine's.
const nowhere = "/nonexistent/pod"

var homeVariables = []string{"HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"}

// environ stands in for the pod's environment. A hidden value becomes an
// address that leads nowhere, which passes for a key as well.
func (p pod) environ() []string {
	var environ []string
	for _, name := range slices.Sorted(maps.Keys(p.variables)) {
		value := p.variables[name].value
		if p.variables[name].hidden {
			value = "https://hidden.invalid"
		}
		environ = append(environ, name+"="+value)
	}
	for _, name := range homeVariables {
		environ = append(environ, name+"="+nowhere)
	}
	return environ
}

// mayLogIn says whether Codex could get a login in the pod, or find an earlier one.
func (p pod) mayLogIn(hop chain.Hop) bool {
	deviceAuth, home := p.variableOf(hop, "CODEX_DEVICE_AUTH"), p.variableOf(hop, "CODEX_HOME")
	return hop.Settings.AuthMode == provider.AuthDevice || deviceAuth.hidden || isTrue(deviceAuth.value) ||
		p.keepsCodexHome || home.hidden || home.value != ""
}

// variableOf lays a hop's env over the pod's.
func (p pod) variableOf(hop chain.Hop, name string) variable {
	switch own, stated := hop.Settings.Env[name]; {
	case !stated:
		return p.variables[name]
	case own == nil:
		return variable{}
	default:
		return variable{value: *own, hidden: strings.Contains(*own, "${")}
	}
}
