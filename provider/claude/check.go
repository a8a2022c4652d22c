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

func (c cli) Check(ctx context.Context, request provider.Request) provider.Readiness {
	l, err := c.newLaunch(request, exampleSession)
	if err != nil {
		return provider.Readiness{Obstacle: provider.Failf(provider.Unavailable, "%v", err)}
	}
	ready := provider.Readiness{Credential: l.credential.source, Billing: l.billing()}
	if l.credential.source != "" {
		ready.Account = provider.AccountID(vendor, l.credential.identity)
	}
	if ready.Binary, err = proc.LookPath(l.argv[0], l.env.List()); err != nil {
		ready.Obstacle = provider.Failf(provider.Unavailable, "cannot run Claude Code: %v; install @anthropic-ai/claude-code, or set this hop's command", err)
		return ready
	}
	if ready.Obstacle = l.missingCredential(); ready.Obstacle != nil {
		return ready
	}
	if ready.CLIVersion, err = release.Version(ctx, request, l.argv[0], l.env.List()); err != nil {
		ready.Notes = append(ready.Notes, fmt.Sprintf("the version is unknown: %v", err))
	}
	ready.Obstacle = cmp.Or(release.TooOld(request, vendor, "Claude Code", ready.CLIVersion), l.refusesRoot(os.Getuid()))
	if ready.Obstacle == nil {
		ready.Obstacle = l.refusesSettings(ctx, ready)
	}
	if c.interactive {
		tmux, missing := l.findTmux()
		ready.Obstacle = cmp.Or(ready.Obstacle, missing)
		ready.Notes = append(ready.Notes, "terminal: "+cmp.Or(tmux, "a bare pty"))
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
