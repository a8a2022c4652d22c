package claude

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/release"
	"rig.internal/launcher/usage"
)

func (c cli) Screen(request provider.Request) provider.Readiness {
	_, ready := c.screen(request)
	return ready
}

// screen judges a hop without starting the CLI. The launch is nil if there is
// no point in asking the CLI anything more.
func (c cli) screen(request provider.Request) (*launch, provider.Readiness) {
	l, err := c.newLaunch(request, exampleSession)
	if err != nil {
		return nil, provider.Readiness{Obstacle: provider.Failf(provider.Unavailable, "%v", err)}
	}
	ready := provider.Readiness{Credential: l.credential.source, Billing: l.billing(), Route: l.route()}
	if l.credential.source != "" {
		ready.Account = provider.AccountID(vendor, l.credential.identity)
	}
	if ready.Binary, err = proc.LookPath(l.argv[0], l.env.List()); err != nil {
		ready.Obstacle = provider.Failf(provider.Unavailable, "cannot run Claude Code: %v; install @anthropic-ai/claude-code, or set this hop's command", err)
		return nil, ready
	}
	if ready.Obstacle = l.missingCredential(); ready.Obstacle != nil {
		return nil, ready
	}
	ready.Obstacle = cmp.Or(l.refusesRole(), l.refusesRoot(os.Getuid()))
	if c.interactive {
		tmux, missing := l.findTmux()
		ready.Obstacle = cmp.Or(ready.Obstacle, missing)
		ready.Notes = append(ready.Notes, "terminal: "+cmp.Or(tmux, "a bare pty"))
	}
	return l, ready
}

func (c cli) Check(ctx context.Context, request provider.Request) provider.Readiness {
	l, ready := c.screen(request)
	if l == nil {
		return ready
	}
	var err error
	if ready.CLIVersion, err = release.Version(ctx, l.Request, l.argv[0], l.env.List()); err != nil {
		ready.Notes = append(ready.Notes, fmt.Sprintf("the version is unknown: %v", err))
	}
	ready.Obstacle = cmp.Or(release.TooOld(l.Request, vendor, "Claude Code", ready.CLIVersion), ready.Obstacle)
	if ready.Obstacle == nil {
		ready.Obstacle = l.refusesSettings(ctx, ready)
	}
	return ready
}

func (l *launch) billing() usage.Billing { return cmp.Or(l.credential.billing, usage.UnknownBilling) }

func (l *launch) refusesRoot(uid int) *provider.Failure {
	if uid != 0 || l.Settings.PermissionMode != bypassPermissions || l.env.Get("IS_SANDBOX") == "1" || l.env.Get("CLAUDE_CODE_BUBBLEWRAP") != "" {
		return nil
	}
	return provider.Failf(provider.Unavailable,
		`Claude Code refuses bypassPermissions to root: run as another user, change "permissionMode", or set IS_SANDBOX=1 in a container`)
}
