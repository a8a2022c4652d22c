package check

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// nowhere stands for the pod's files, so that no provider reads or starts this machine's.
const nowhere = "/nonexistent/pod"

// podRequest is the hop's request in the agent's pod, as far as the file shows it.
func (c hopCheck) podRequest() provider.Request {
	settings, environ := c.hop.Settings, c.pod.environ()
	settings.Command, settings.Env = nowhere, maps.Clone(settings.Env)
	for _, name := range append([]string{"HOME"}, c.traits.HomeVariables...) {
		delete(settings.Env, name)
		environ = append(environ, name+"="+nowhere)
	}
	return provider.Request{
		Settings: settings, Agent: c.agent.character.Agent, Environ: environ,
		Workdir: nowhere, Scratch: nowhere, Prices: c.Catalog.Prices,
	}
}

func (c hopCheck) screen() provider.Readiness {
	request := c.podRequest()
	if screener, ok := c.hop.Provider.(provider.Screener); ok {
		return screener.Screen(request)
	}
	return c.hop.Provider.Check(context.Background(), request)
}

// checkCredential returns who would be billed.
func (c hopCheck) checkCredential(isCLI bool) usage.Billing {
	pod := c.pod
	billing, lack := c.findCredential(isCLI)
	if !pod.described || lack == "" {
		return billing
	}
	optional := slices.IndexFunc(pod.optional, func(secret optionalSecret) bool {
		withSecret := c
		withSecret.pod.variables = maps.Clone(pod.variables)
		withSecret.pod.variables[secret.Variable] = variable{hidden: true}
		_, lack := withSecret.findCredential(isCLI)
		return lack == ""
	})
	severity, doubt := Warning, ""
	switch {
	case optional >= 0:
		doubt = ", unless the Secret has the optional " + pod.optional[optional].SecretKey
	case !pod.complete:
		doubt = ", unless another file adds one"
	case c.first:
		severity = Error
	}
	c.report(codeNoCredential, severity, c.hopLine(), maskf("hop %s has no credential", c.hop.Name)+doubt+": "+lack)
	return billing
}

// findCredential asks the provider which credential it would spend. If there is
// none, lack says so, with the fix. Only a login that the pod gets later, which
// no environment shows, is judged here.
func (c hopCheck) findCredential(isCLI bool) (billing usage.Billing, lack string) {
	ready := c.screen()
	switch {
	case isCLI && c.traits.Routed != nil && c.traits.Routed(c.hop.Settings):
		return usage.UnknownBilling, ""
	case c.usesLogin() && c.pod.mayLogIn(c.hop):
		return usage.Subscription, ""
	case !c.lacksCredential(ready, isCLI):
		return ready.Billing, ""
	case c.usesLogin():
		return usage.Subscription, "the pod gets no login; " + c.loginAdvice()
	case len(c.traits.CredentialVariables) == 0:
		return ready.Billing, mask(ready.Obstacle.Message)
	case c.traits.Reads("authMode") && c.hop.Settings.AuthMode == provider.AuthAPIKey:
		return usage.Metered, "authMode is api-key, but no key is given; " + c.keyAdvice()
	}
	for _, name := range c.traits.CredentialVariables {
		if slices.Contains(chart().Required, name) {
			return usage.Subscription, name + " is emptied; leave it to the chart, or " + c.keyAdvice()
		}
	}
	return ready.Billing, "no key is given; " + c.keyAdvice()
}

// usesLogin says whether the hop would spend a login made by device code.
func (c hopCheck) usesLogin() bool {
	_, logsIn := c.hop.Provider.(provider.Authenticator)
	return logsIn && c.hop.Settings.AuthMode != provider.AuthAPIKey
}

func (c hopCheck) lacksCredential(ready provider.Readiness, isCLI bool) bool {
	switch {
	case ready.Obstacle == nil:
		return false
	case ready.Obstacle.Reason == provider.NoCredential:
		return true
	case !isCLI, ready.Credential != "", len(c.traits.CredentialVariables) == 0:
		return false
	}
	// The obstacle is the binary that podRequest took away, and it hides any other.
	// A provider that reads authMode may have passed over a variable that is set.
	isSet := func(name string) bool { return c.pod.variableOf(c.hop, name).isSet() }
	return c.traits.Reads("authMode") || !slices.ContainsFunc(c.traits.CredentialVariables, isSet)
}

// keyAdvice needs a provider that has a credential variable.
func (c hopCheck) keyAdvice() string {
	variable := c.traits.CredentialVariables[0]
	if c.traits.Reads("apiKeyEnv") {
		variable = cmp.Or(c.hop.Settings.APIKeyEnv, variable)
	}
	advice := maskf("add %s to extraEnv", variable)
	if c.traits.Reads("authMode") && c.hop.Settings.AuthMode != provider.AuthAPIKey {
		advice += " and set authMode to api-key"
	}
	return advice
}

func (c hopCheck) loginAdvice() string {
	steps := []string{"run `launcher login` in the pod"}
	if name := c.traits.DeviceAuthVariable; name != "" {
		steps[0] = "set " + name + " to true in extraEnv"
	}
	for _, name := range c.traits.HomeVariables {
		if volume := chart().Volumes[name]; volume != "" {
			steps = append(steps, "enable "+volume)
		} else {
			steps = append(steps, "point "+name+" at a volume")
		}
	}
	advice := strings.Join(steps, " and ")
	if len(c.traits.CredentialVariables) > 0 {
		advice += ", or " + c.keyAdvice()
	}
	return advice
}
