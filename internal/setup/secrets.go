package setup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/internal/trace"
	"rig.internal/launcher/provider"
)

// learnSecrets gathers the secrets that a run's messages could come to hold.
func (c *Chain) learnSecrets() *redact.Redactor {
	secrets := secretFinder{Redactor: &redact.Redactor{}, environ: c.Base.Environ}
	for _, p := range c.machine.Catalog.Providers {
		secrets.declared = append(secrets.declared, p.Traits().CredentialVariables...)
	}
	secrets.declared = append(secrets.declared, c.policy.spent...)
	for _, hop := range c.Plan.Hops {
		secrets.declared = append(secrets.declared, hop.Settings.APIKeyEnv)
	}
	for _, secret := range c.machine.parent.Secrets {
		secrets.Add(secret)
	}
	if store := c.machine.Fleet; store != nil {
		secrets.Add(store.Password())
		secrets.LearnURLs(c.machine.fleetURL)
	}

	for _, entry := range c.Base.Environ {
		name, value, _ := strings.Cut(entry, "=")
		secrets.LearnURLs(value)
		trace.LearnSecrets(secrets.Redactor, name, value)
		if secrets.isSecret(name) {
			secrets.Add(strings.TrimSpace(value))
		}
	}
	for _, server := range c.Base.Agent.MCPServers {
		secrets.learnServer(server)
	}
	for _, tool := range c.Base.Agent.Tools {
		secrets.LearnURLs(secrets.expand(tool.URL))
	}
	for _, hop := range c.Plan.Hops {
		secrets.LearnURLs(secrets.expand(hop.Settings.BaseURL))
		secrets.LearnArgs(hop.Settings.ExtraArgs)
		for name, value := range hop.Settings.Env {
			if value != nil {
				secrets.learnSetting(name, *value)
			}
		}
		cliEnv, _ := hop.Settings.CLISettings["env"].(map[string]any)
		for _, values := range []map[string]any{cliEnv, hop.Settings.Custom} {
			for name, value := range values {
				secrets.learnSetting(name, fmt.Sprint(value))
			}
		}
	}
	return secrets.Redactor
}

type secretFinder struct {
	*redact.Redactor
	environ  []string
	declared []string // the variables that providers take credentials from
}

func (f secretFinder) isSecret(name string) bool {
	return redact.IsSecretName(name) || slices.Contains(f.declared, name)
}

func (f secretFinder) learnServer(server provider.MCPServer) {
	for _, values := range []map[string]string{server.Env, server.Headers} {
		for name, value := range values {
			f.learnSetting(name, value)
		}
	}
	argv := append([]string{server.Command}, server.Args...)
	for i, arg := range argv {
		argv[i] = f.expand(arg)
	}
	f.LearnArgs(argv)
	f.LearnURLs(f.expand(server.URL))
}

// learnSetting takes a value of the config. If it is a secret, so is each
// variable that it names, whatever that is called.
func (f secretFinder) learnSetting(name, value string) {
	f.LearnURLs(f.expand(value))
	trace.LearnSecrets(f.Redactor, name, f.expand(value))
	if !f.isSecret(name) {
		return
	}
	f.AddHeader(expand(value, func(reference string) string {
		secret := f.lookup(reference)
		f.Add(secret)
		return secret
	}))
}

func (f secretFinder) expand(text string) string { return expand(text, f.lookup) }

// lookup takes VAR or VAR:-default.
func (f secretFinder) lookup(reference string) string {
	variable, fallback, _ := strings.Cut(reference, ":-")
	return cmp.Or(Lookup(f.environ, variable), fallback)
}
