package codex

import (
	"cmp"
	"context"
	"sync"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/release"
)

const probeTimeout = 20 * time.Second

func (cli) Check(ctx context.Context, request provider.Request) provider.Readiness {
	host := inspect(request)
	login := host.findLogin(ctx, request)
	credential := host.chooseCredential(login)
	env := host.env.List()
	path, err := proc.LookPath(binary(request), env)
	ready := provider.Readiness{
		Obstacle: credential.missing, Binary: path,
		Credential: credential.source, Billing: credential.billing, Account: credential.account(),
	}
	if err != nil {
		ready.Obstacle = cannotStart(err)
		return ready
	}

	var probes sync.WaitGroup
	if !request.Settings.BypassSandbox && ready.Obstacle == nil {
		probes.Go(func() { ready.Obstacle = host.checkSandbox(ctx, request, path) })
	}
	ready.CLIVersion, err = release.Version(ctx, request, path, env)
	probes.Wait()
	if err != nil {
		ready.Notes = append(ready.Notes, "the version is unknown: "+err.Error())
	}
	ready.Obstacle = cmp.Or(ready.Obstacle, release.TooOld(request, pricing.OpenAI, "Codex", ready.CLIVersion))

	switch {
	case credential.source != login.where:
	case login.kind == damagedLogin:
		ready.Warnings = append(ready.Warnings, login.where+" cannot be read as a login; `launcher login` replaces it")
	case wasRefused(request.Cache, login):
		ready.Doubt = provider.Failf(provider.Auth, "the login in %s could not be refreshed when last used; `launcher login` replaces it", login.where)
	}
	return ready
}

func probe(ctx context.Context, spec proc.Spec) (proc.Exit, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, exit, err := proc.Output(ctx, spec)
	return exit, err
}

func cannotStart(err error) *provider.Failure {
	return provider.Failf(provider.Unavailable, "cannot start Codex: %v; install @openai/codex, or set this hop's command", err)
}
