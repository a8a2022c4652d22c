package setup

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"rig.internal/launcher/internal/redact"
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

	for _, entry := range c.Base.Environ {
		if name, value, _ := strings.Cut(entry, "="); secrets.isSecret(name) {
			secrets.Add(strings.TrimSpace(value))
		}
	}
	for _, server := range c.Base.Agent.MCPServers {
		for _, values := range []map[string]string{server.Env, server.Headers} {
			for name, value := range values {
				secrets.learnSetting(name, value)
			}
		}
	}
	for _, hop := range c.Plan.Hops {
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

// learnSetting takes a value of the config. If it is a secret, so is each
// variable that it names as ${VAR} or ${VAR:-default}, whatever that is called.
func (f secretFinder) learnSetting(name, value string) {
	if !f.isSecret(name) {
		return
	}
	if !strings.Contains(value, "${") {
		f.Add(value)
		return
	}
	f.Add(os.Expand(value, func(reference string) string {
		variable, fallback, _ := strings.Cut(reference, ":-")
		secret := cmp.Or(Lookup(f.environ, variable), fallback)
		f.Add(secret)
		return secret
	}))
}
