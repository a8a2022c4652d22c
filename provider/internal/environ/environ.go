// Package environ builds a child's environment and remembers how it differs
// from the launcher's, for the dry-run to show.
package environ

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rig.internal/launcher/provider"
)

// Env is an environment and the edits that made it.
type Env struct {
	base, values map[string]string
	set          map[string]bool
}

// For returns a request's environment less the variables that withheld names,
// with the hop's own "env" setting laid over it. What the config sets is never
// withheld: it does not act behind the config's back.
func For(request provider.Request, withheld func(name string) bool) *Env {
	env := &Env{base: map[string]string{}, values: map[string]string{}, set: map[string]bool{}}
	maps.Copy(env.base, request.Withheld)
	for _, entry := range request.Environ {
		name, value, _ := strings.Cut(entry, "=")
		env.base[name] = value
		if !strings.HasPrefix(name, "LAUNCHER_") && (withheld == nil || !withheld(name)) {
			env.values[name] = value
		}
	}
	for name, value := range request.Settings.Env {
		if value == nil {
			env.Unset(name)
		} else {
			env.Set(name, env.Expand(*value))
		}
	}
	return env
}

var reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[A-Za-z_]\w*\}`) })

// Expand replaces each ${VAR} in text by its value in the launcher's environment.
func (e *Env) Expand(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return reference().ReplaceAllStringFunc(text, func(match string) string {
		return e.base[match[len("${"):len(match)-len("}")]]
	})
}

// WithWithheld fills in a server's references to the variables that are withheld,
// for a CLI that expands the others from its own environment.
func WithWithheld(server provider.MCPServer, withheld map[string]string) provider.MCPServer {
	expand := func(text string) string {
		for name, value := range withheld {
			if strings.Contains(text, "${"+name) {
				text = regexp.MustCompile(`\$\{`+regexp.QuoteMeta(name)+`(:-[^}]*)?\}`).ReplaceAllLiteralString(text, value)
			}
		}
		return text
	}
	server.Command, server.URL = expand(server.Command), expand(server.URL)
	server.Args, server.Env, server.Headers = slices.Clone(server.Args), maps.Clone(server.Env), maps.Clone(server.Headers)
	for i, arg := range server.Args {
		server.Args[i] = expand(arg)
	}
	for _, values := range []map[string]string{server.Env, server.Headers} {
		for name, value := range values {
			values[name] = expand(value)
		}
	}
	return server
}

// Get returns a variable's value; an empty one counts as unset.
func (e *Env) Get(name string) string { return e.values[name] }

// Set gives a variable a value.
func (e *Env) Set(name, value string) { e.values[name], e.set[name] = value, true }

// Unset removes variables.
func (e *Env) Unset(names ...string) {
	for _, name := range names {
		delete(e.values, name)
		delete(e.set, name)
	}
}

// List returns the environment as sorted NAME=value entries.
func (e *Env) List() []string {
	list := make([]string, 0, len(e.values))
	for name, value := range e.values {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}

// Changes returns what was set, and the names of what was removed.
func (e *Env) Changes() (set map[string]string, unset []string) {
	set, unset = map[string]string{}, []string{}
	for name := range e.set {
		set[name] = e.values[name]
	}
	for _, name := range slices.Sorted(maps.Keys(e.base)) {
		if _, kept := e.values[name]; !kept {
			unset = append(unset, name)
		}
	}
	return set, unset
}
