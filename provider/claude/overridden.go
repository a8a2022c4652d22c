package claude

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rig.internal/launcher/provider"
)

// nameOverridden names each variable and setting that the CLI would have obeyed, were it not for the launcher.
func (l *launch) nameOverridden(ready *provider.Readiness) {
	own, pins := l.ownVariables(), l.pinnedEnvironment()
	inherited := map[string]string{}
	for _, entry := range l.Environ {
		name, value, _ := strings.Cut(entry, "=")
		if (guarded(name) || own[name] != "") && !l.states(name) && !slices.Contains(nestingVariables, name) && value != l.env.Get(name) {
			inherited[name] = value
		}
	}
	l.nameVariables(ready, inherited, "the environment")
	for _, file := range l.ambient() {
		variables := asText(file.Env)
		maps.DeleteFunc(variables, func(name, value string) bool {
			pin, pinned := pins[name]
			return !pinned || pin == value
		})
		l.nameVariables(ready, variables, file.path)
		if keys := l.overriddenKeys(file); len(keys) > 0 {
			ready.Cautions = append(ready.Cautions,
				fmt.Sprintf(`not used from %s: %s; to use one, put it in this hop's "settings"`, file.path, strings.Join(keys, ", ")))
		}
	}
}

// nameVariables tells every run of those that would have sent the prompt elsewhere, and a check of the rest.
func (l *launch) nameVariables(ready *provider.Readiness, variables map[string]string, place string) {
	var routes, credentials, others []string
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		switch {
		case !isOn(variables[name]) && (variables[name] == "" || isRoute(name)):
		case isRoute(name) && !routed(l.Settings):
			routes = append(routes, name)
		case slices.Contains(credentialVariables, name):
			credentials = append(credentials, name)
		default:
			others = append(others, name)
		}
	}
	tell := func(list *[]string, names []string, why string) {
		if len(names) > 0 {
			*list = append(*list, fmt.Sprintf("not used from %s: %s; %s", place, strings.Join(names, ", "), why))
		}
	}
	const fix = `to use one, set it in this hop's "env"`
	tell(&ready.Warnings, routes, "the prompt may go elsewhere than it would without the launcher; "+fix)
	tell(&ready.Notes, credentials, `a hop spends one credential, which "authMode" chooses`)
	tell(&ready.Cautions, others, fix)
}

// overriddenKeys lists the file's settings that the launcher's own replace.
func (l *launch) overriddenKeys(file ambientSettings) []string {
	overridden := map[string]bool{
		"apiKeyHelper":          file.APIKeyHelper != "" && file.APIKeyHelper != l.credential.helper,
		"alwaysThinkingEnabled": file.Thinking == false,
		"availableModels": file.AvailableModels != nil &&
			!slices.ContainsFunc(file.AvailableModels, func(model string) bool { return isModel(l.Settings.Model, model) }),
		"disableAllHooks": file.NoHooks && len(l.hookEvents()) > 0,
		"effortLevel":     file.EffortLevel != "" && file.inWorkspace,
		"fallbackModel":   file.FallbackModel != nil,
		"fastMode":        file.FastMode,
		"modelOverrides":  len(file.ModelOverrides) > 0,
		"teammateMode":    file.TeammateMode != "" && file.TeammateMode != inProcess && l.interactive,
		"ultracode":       file.Ultracode,
	}
	maps.DeleteFunc(overridden, func(key string, is bool) bool { return !is || l.Settings.CLISettings[key] != nil })
	return slices.Sorted(maps.Keys(overridden))
}
