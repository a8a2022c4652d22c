package setup

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

// Limits on the variables that a request adds.
const (
	maxEnvEntries = 256
	maxEnvBytes   = 64 << 10 // each
	// maxEnvTotal is half of what Linux lets a process start with.
	maxEnvTotal = 1 << 20
)

// The variables that name a run's work.
const (
	RepoVariable  = "CONDUCTOR_REPO"
	IssueVariable = "CONDUCTOR_ISSUE_NUMBER"
)

// ShowWork gives every child the run's repo and issue, and no others.
func (c *Chain) ShowWork(repo string, issue int) {
	environ := without(c.Base.Environ, RepoVariable, IssueVariable)
	if repo != "" {
		environ = append(environ, RepoVariable+"="+repo)
	}
	if issue > 0 {
		environ = append(environ, IssueVariable+"="+strconv.Itoa(issue))
	}
	c.Base.Environ = environ
}

// without returns a copy of an environment that lacks those variables.
func without(environ []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// environWith returns the machine's environment with a request's laid over it.
func (m *Machine) environWith(extra map[string]string, plan *chain.Plan) ([]string, error) {
	if len(extra) == 0 {
		return m.environ, nil
	}
	if len(extra) > maxEnvEntries {
		return nil, fmt.Errorf("env: %d variables is over the limit of %d; use fewer", len(extra), maxEnvEntries)
	}
	names := slices.Sorted(maps.Keys(extra))
	environ, total := without(m.environ, names...), 0
	for _, name := range names {
		entry := name + "=" + extra[name]
		total += len(entry)
		switch {
		case name == "" || strings.Contains(name, "=") || strings.Contains(entry, "\x00"):
			return nil, fmt.Errorf("env: %.60q is no variable: a name has no \"=\", and neither name nor value a NUL", name)
		case len(entry) > maxEnvBytes:
			return nil, fmt.Errorf("env: %.60s is over the limit of %d KiB; pass a file's path", name, maxEnvBytes>>10)
		case total > maxEnvTotal:
			return nil, fmt.Errorf("env: together the variables are over the limit of %d MiB; pass files' paths", maxEnvTotal>>20)
		case m.isGuarded(name, plan):
			return nil, fmt.Errorf("env: %s could change the model, the credential or the API's address, so a request cannot set it; set it in the config", name)
		}
		environ = append(environ, entry)
	}
	return environ, nil
}

func (m *Machine) isGuarded(name string, plan *chain.Plan) bool {
	upper := strings.ToUpper(name)
	// HOME picks the login, and a proxy the address.
	if strings.HasPrefix(upper, "LAUNCHER_") || name == parentVariable || name == "HOME" || strings.HasSuffix(upper, "_PROXY") {
		return true
	}
	for _, p := range m.Catalog.Providers {
		traits := p.Traits()
		declared := slices.Concat(traits.CredentialVariables, traits.HomeVariables)
		guarded := func(name string) bool {
			return slices.Contains(declared, name) || traits.Guarded != nil && traits.Guarded(name)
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

func asMap(environ []string) map[string]string {
	values := make(map[string]string, len(environ))
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		values[name] = value
	}
	return values
}

// expand replaces each ${VAR} in text. Unlike os.Expand, it leaves any other "$" alone.
func expand(text string, lookup func(name string) string) string {
	before, rest, opens := strings.Cut(text, "${")
	name, after, closes := strings.Cut(rest, "}")
	if !opens || !closes {
		return text
	}
	return before + lookup(name) + expand(after, lookup)
}
