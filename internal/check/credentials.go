package check

import (
	"context"
	"slices"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// access is how a hop would be let in.
type access struct {
	billing usage.Billing
	// lack says what the pod lacks, and the fix; it is empty if nothing.
	lack string
	// wantsOpenAIKey says that the chart's optional OPENAI_API_KEY would do.
	wantsOpenAIKey bool
}

// access cannot ask a CLI's provider, which would look at this machine.
func (c hopCheck) access(request provider.Request, invocation provider.Invocation) access {
	switch traits := c.hop.Provider.Traits(); {
	case len(invocation.Argv) == 0:
		return c.apiAccess(request)
	case traits.Routed != nil && traits.Routed(c.hop.Settings):
		return access{billing: usage.UnknownBilling}
	case traits.Family == "claude":
		return c.claudeAccess()
	case traits.Family == "codex":
		return c.codexAccess()
	}
	return access{billing: usage.UnknownBilling}
}

// apiAccess asks the provider, whose answer rests on the environment alone.
func (c hopCheck) apiAccess(request provider.Request) access {
	readiness := c.hop.Provider.Check(context.Background(), request)
	if readiness.Obstacle == nil || readiness.Obstacle.Reason != provider.NoCredential {
		return access{billing: readiness.Billing}
	}
	request.Environ = append(slices.Clip(request.Environ), "OPENAI_API_KEY=optional")
	return access{
		billing:        readiness.Billing,
		lack:           readiness.Obstacle.Message + " in extraEnv",
		wantsOpenAIKey: c.hop.Provider.Check(context.Background(), request).Obstacle == nil,
	}
}

func (c hopCheck) claudeAccess() access {
	settings, pod := c.hop.Settings, c.agent.pod
	hasLogin := pod.gives(c.hop, "CLAUDE_CODE_OAUTH_TOKEN")
	hasKey := settings.CLISettings["apiKeyHelper"] != nil || pod.gives(c.hop,
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
	switch {
	case settings.AuthMode != provider.AuthAPIKey && hasLogin:
		return access{billing: usage.Subscription}
	case hasKey && (settings.AuthMode == provider.AuthAPIKey || settings.AuthMode == provider.AuthAuto):
		return access{billing: usage.Metered}
	case settings.AuthMode == provider.AuthAPIKey:
		return access{billing: usage.Metered, lack: "authMode is api-key, but the chart gives only a subscription token; add ANTHROPIC_API_KEY to extraEnv"}
	}
	return access{billing: usage.Subscription, lack: "CLAUDE_CODE_OAUTH_TOKEN is emptied; leave it to the chart, or add ANTHROPIC_API_KEY to extraEnv and set authMode to api-key"}
}

func (c hopCheck) codexAccess() access {
	mode, pod := c.hop.Settings.AuthMode, c.agent.pod
	deviceAuth := pod.variables["CODEX_DEVICE_AUTH"]
	mayLogIn := mode == provider.AuthDevice || deviceAuth.hidden || isTrue(deviceAuth.value) ||
		pod.keepsCodexHome || pod.gives(c.hop, "CODEX_ACCESS_TOKEN", "CODEX_HOME")
	switch {
	case mode == provider.AuthAPIKey && pod.gives(c.hop, "CODEX_API_KEY", "OPENAI_API_KEY"):
		return access{billing: usage.Metered}
	case mode == provider.AuthAPIKey:
		return access{billing: usage.Metered, wantsOpenAIKey: true, lack: "authMode is api-key, but no key is given; add OPENAI_API_KEY to extraEnv"}
	case mayLogIn:
		return access{billing: usage.Subscription}
	case mode == provider.AuthAuto && pod.gives(c.hop, "CODEX_API_KEY"):
		return access{billing: usage.Metered}
	}
	return access{billing: usage.Subscription, lack: "the pod gets no Codex login; set CODEX_DEVICE_AUTH in extraEnv and enable codexHomePersistence, " +
		"or set authMode to api-key and add OPENAI_API_KEY"}
}

func (c hopCheck) checkCredential(found access) {
	pod := c.agent.pod
	if !pod.described || found.lack == "" {
		return
	}
	severity, doubt := Warning, ""
	switch {
	case found.wantsOpenAIKey && pod.mayHaveOpenAIKey:
		doubt = ", unless the Secret has the optional openai-api-key"
	case !pod.complete:
		doubt = ", unless another file adds one"
	case c.first:
		severity = Error
	}
	c.report(codeNoCredential, severity, c.hopLine(), "hop %s has no credential%s: %s", c.hop.Name, doubt, found.lack)
}
