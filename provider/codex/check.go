package codex

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/defaults"
	"rig.internal/launcher/provider/internal/release"
)

const probeTimeout = 20 * time.Second

func (cli) Screen(request provider.Request) provider.Readiness {
	request = defaults.Fill(request)
	host := inspect(request)
	return host.screen(request, host.assumeLogin())
}

// screen judges a hop by its login, its settings and the PATH.
func (h host) screen(request provider.Request, login storedLogin) provider.Readiness {
	credential := h.chooseCredential(login)
	ready := provider.Readiness{Credential: credential.source, Billing: credential.billing, Account: credential.account(), AccountIsLocal: credential.isLocal}
	ready.Obstacle = cmp.Or(roleConflict(request.Settings), credential.obstacle, h.checkHome())
	ready.Route, ready.Notes = h.route(), h.overridden(request)
	if credential.warning != "" {
		ready.Warnings = append(ready.Warnings, credential.warning)
	}
	if slices.ContainsFunc(request.Environ, isWorkloadIdentity) && h.env.Get(federationVariable) == "" && h.provider.takesLogin {
		ready.Warnings = append(ready.Warnings, federationVariable+" is withheld, so the prompt does not go to that workload's account; the hop's env can pass it")
	}
	if request.Settings.ReadOnly {
		ready.Warnings = append(ready.Warnings, h.config.serversOutsideReadOnly()...)
	}
	if sandboxOf(request.Settings) == workspaceSandbox {
		ready.Cautions = []string{"in its sandbox this hop cannot commit or push; set allowGitAndNetwork if it should"}
	}
	var err error
	if ready.Binary, err = proc.LookPath(binary(request), h.env.List()); err != nil {
		ready.Obstacle = cannotStart(err)
		return ready
	}
	switch {
	case credential.source != login.where:
	case login.kind == damagedLogin:
		ready.Warnings = append(ready.Warnings, login.where+" cannot be read as a login; `launcher login` replaces it")
	case wasRefused(request.Cache, login):
		ready.Doubt = provider.Failf(provider.Auth, "the login in %s could not be refreshed when last used; `launcher login` replaces it", login.where)
	}
	return ready
}

func isWorkloadIdentity(entry string) bool {
	name, value, _ := strings.Cut(entry, "=")
	return name == federationVariable && value != ""
}

func (cli) Check(ctx context.Context, request provider.Request) provider.Readiness {
	request = defaults.Fill(request)
	host := inspect(request)
	ready := host.screen(request, host.findLogin(ctx, request))
	if ready.Binary == "" {
		return ready
	}
	var probes sync.WaitGroup
	if sandboxOf(request.Settings) != noSandbox && ready.Obstacle == nil {
		probes.Go(func() { ready.Obstacle = host.checkSandbox(ctx, request, ready.Binary) })
	}
	version, err := release.Version(ctx, request, ready.Binary, host.env.List())
	probes.Wait()
	if err != nil {
		ready.Notes = append(ready.Notes, "the version is unknown: "+err.Error())
	}
	ready.CLIVersion = version
	ready.Obstacle = cmp.Or(ready.Obstacle, release.TooOld(request, pricing.OpenAI, "Codex", version))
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
