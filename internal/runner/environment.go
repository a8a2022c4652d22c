package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/provider"
)

// environFor returns the runner's environment with a request's laid over it.
func (r *Runner) environFor(extra map[string]string, plan *chain.Plan) ([]string, error) {
	if len(extra) == 0 {
		return r.environ, nil
	}
	if len(extra) > maxEnvEntries {
		return nil, fmt.Errorf("env: %d variables is over the limit of %d; use fewer", len(extra), maxEnvEntries)
	}
	environ := slices.DeleteFunc(slices.Clone(r.environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, replaced := extra[name]
		return replaced
	})
	for _, name := range slices.Sorted(maps.Keys(extra)) {
		entry := name + "=" + extra[name]
		switch {
		case name == "" || strings.Contains(name, "=") || strings.Contains(entry, "\x00"):
			return nil, fmt.Errorf("env: %.60q is no variable: a name has no \"=\", and neither name nor value a NUL", name)
		case len(entry) > maxEnvBytes:
			return nil, fmt.Errorf("env: %.60s is over the limit of %d KiB; pass a file's path", name, maxEnvBytes>>10)
		case r.isGuarded(name, plan):
			return nil, fmt.Errorf("env: %s could change the model, the credential or the API's address, so a request cannot set it; set it in the config", name)
		}
		environ = append(environ, entry)
	}
	return environ, nil
}

func (r *Runner) isGuarded(name string, plan *chain.Plan) bool {
	upper := strings.ToUpper(name)
	// HOME picks the login, and a proxy the address.
	if strings.HasPrefix(upper, "LAUNCHER_") || name == "HOME" || strings.HasSuffix(upper, "_PROXY") {
		return true
	}
	for _, p := range r.Catalog.Providers {
		guarded := p.Traits().Guarded
		if guarded == nil {
			continue
		}
		if guarded(name) || slices.ContainsFunc(plan.Hops, func(hop chain.Hop) bool { return feeds(name, hop.Settings, guarded) }) {
			return true
		}
	}
	return false
}

// feeds says whether a hop's config takes a guarded value from this variable.
func feeds(name string, settings provider.Settings, guarded func(string) bool) bool {
	for target, value := range settings.Env {
		if value != nil && (guarded(target) || target == settings.APIKeyEnv) && strings.Contains(*value, "${"+name+"}") {
			return true
		}
	}
	return name == settings.APIKeyEnv
}

// secretsOf learns the secrets that a run's messages could come to hold.
func secretsOf(environ []string, agent provider.Agent, plan *chain.Plan) *redact.Redactor {
	secrets := &redact.Redactor{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		secrets.Learn(name, strings.TrimSpace(value))
	}
	for _, server := range agent.MCPServers {
		for _, values := range []map[string]string{server.Env, server.Headers} {
			for name, value := range values {
				secrets.Learn(name, value)
			}
		}
	}
	for _, hop := range plan.Hops {
		secrets.Add(lookup(environ, hop.Settings.APIKeyEnv))
		for name, value := range hop.Settings.Env {
			if value != nil {
				secrets.Learn(name, *value)
			}
		}
		env, _ := hop.Settings.CLISettings["env"].(map[string]any)
		for name, value := range env {
			secrets.Learn(name, fmt.Sprint(value))
		}
	}
	return secrets
}
