package check

import (
	"context"
	"maps"
	"slices"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// inPod is the hop's request with whatever could lead a provider to this
// machine, its binary or a login on it, leading nowhere instead.
func (c hopCheck) inPod() provider.Request {
	settings := c.hop.Settings
	settings.Command, settings.Env = nowhere, maps.Clone(settings.Env)
	for _, name := range homeVariables {
		delete(settings.Env, name)
	}
	return provider.Request{
		Settings: settings, Agent: c.agent.character.Agent, Environ: c.agent.pod.environ(),
		Workdir: nowhere, Scratch: nowhere, Prices: c.Catalog.Prices,
	}
}

// access is how a hop would be let in.
type access struct {
	billing usage.Billing
	// lack says what the pod lacks, and the fix; it is empty if nothing.
	lack string
}

// access asks the provider which credential it would spend. Only a login that
// the pod gets later, which no environment shows, is judged here.
func (c hopCheck) access(request provider.Request, isCLI bool) access {
	found := c.hop.Provider.Check(context.Background(), request)
	_, logsIn := c.hop.Provider.(provider.Authenticator)
	routed, byKey := c.hop.Provider.Traits().Routed, c.hop.Settings.AuthMode == provider.AuthAPIKey
	switch {
	case !isCLI && found.Obstacle != nil && found.Obstacle.Reason == provider.NoCredential:
		return access{found.Billing, found.Obstacle.Message + " in extraEnv"}
	case !isCLI:
		return access{billing: found.Billing}
	case routed != nil && routed(c.hop.Settings):
		return access{billing: usage.UnknownBilling}
	case logsIn && !byKey && c.agent.pod.mayLogIn(c.hop):
		return access{billing: usage.Subscription}
	case found.Credential != "":
		return access{billing: found.Billing}
	case logsIn && byKey:
		return access{usage.Metered, "authMode is api-key, but no key is given; add OPENAI_API_KEY to extraEnv"}
	case logsIn:
		return access{usage.Subscription, "the pod gets no Codex login; set CODEX_DEVICE_AUTH to true in extraEnv and enable codexHomePersistence, " +
			"or set authMode to api-key and add OPENAI_API_KEY"}
	case byKey:
		return access{usage.Metered, "authMode is api-key, but the pod gets only a subscription token; add ANTHROPIC_API_KEY to extraEnv"}
	}
	return access{usage.Subscription, "CLAUDE_CODE_OAUTH_TOKEN is emptied; leave it to the chart, or add ANTHROPIC_API_KEY to extraEnv and set authMode to api-key"}
}

// checkCredential returns who would be billed.
func (c hopCheck) checkCredential(request provider.Request, isCLI bool) usage.Billing {
	pod, found := c.agent.pod, c.access(request, isCLI)
	if !pod.described || found.lack == "" {
		return found.billing
	}
	request.Environ = append(slices.Clip(request.Environ), "OPENAI_API_KEY=optional")
	severity, doubt := Warning, ""
	switch {
	case pod.mayHaveOpenAIKey && c.access(request, isCLI).lack == "":
		doubt = ", unless the Secret has the optional openai-api-key"
	case !pod.complete:
		doubt = ", unless another file adds one"
	case c.first:
		severity = Error
	}
	c.report(codeNoCredential, severity, c.hopLine(), "hop %s has no credential%s: %s", c.hop.Name, doubt, found.lack)
	return found.billing
}
