package codex

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/defaults"
)

// absentThread is the id of no session. Codex loads its settings, its login and its
// state before it looks for one, so to resume this is a start that cannot reach a model.
const absentThread = "00000000-0000-7000-8000-000000000000"

func (c cli) Examine(ctx context.Context, request provider.Request) provider.Readiness {
	request = defaults.Fill(request)
	ready := c.Check(ctx, request)
	if ready.Obstacle != nil {
		return ready
	}
	if home := inspect(request).home; wouldTakeOver(home) {
		ready.Cautions = append(ready.Cautions, "Codex was not started, as root would leave files in "+home+" that its owner cannot write; run doctor as that user")
		return ready
	}
	request.Scratch, request.Resume = "", absentThread
	tried := defaults.WithScratch(ctx, request, tryStart)
	ready.Obstacle, ready.Warnings = tried.Failure, append(ready.Warnings, tried.Warnings...)
	return ready
}

// wouldTakeOver says that this is root, in another user's directory.
func wouldTakeOver(dir string) bool {
	var info unix.Stat_t
	return os.Geteuid() == 0 && unix.Stat(dir, &info) == nil && info.Uid != 0
}

// tryStart starts Codex with a run's own command and environment.
func tryStart(ctx context.Context, request provider.Request) provider.Result {
	host := inspect(request)
	command, err := host.command(request, host.chooseCredential(host.findLogin(ctx, request)))
	if err != nil {
		return provider.Result{Failure: provider.Failf(provider.Unavailable, "%v", err)}
	}
	if err := command.input.install(); err != nil {
		return provider.Result{Failure: provider.Failf(provider.Unavailable, "cannot pass Codex its input: %v", err)}
	}
	defer removeProfile(command.profile.link(host.home))
	if failure := host.prepare(command); failure != nil {
		return provider.Result{Failure: failure}
	}
	login := host.copyLogin()
	failure := host.resumeNothing(ctx, request, command.argv)
	if failure == nil {
		failure = host.checkRequiredServers(ctx, request)
	}
	return provider.Result{Failure: failure, Warnings: append(login.restore(), host.readOnlyState()...)}
}

// prepare makes Codex's home ready for a command.
func (h host) prepare(command command) *provider.Failure {
	if err := cmp.Or(os.MkdirAll(h.home, 0o700), command.profile.install(h.home)); err != nil {
		return provider.Failf(provider.Unavailable, "cannot write Codex's profile: %v; %s must be writable", err, homeVariable)
	}
	return nil
}

func (h host) resumeNothing(ctx context.Context, request provider.Request, argv []string) *provider.Failure {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	spec := proc.Spec{Argv: argv, Env: h.env.List(), Dir: request.Workdir, Marker: request.Marker, Stdin: strings.NewReader(".")}
	opened := false
	exit, err := proc.Stream(ctx, spec, func(lines.Line) { // no tested Codex opens a thread here
		opened = true
		stop()
	})
	switch {
	case err != nil:
		return cannotStart(err)
	case opened, exit.Stopped, strings.Contains(exit.Stderr, absentThread):
		return nil
	}
	return classifyExit(exit, false, request.Mask)
}

// checkRequiredServers has Codex start the MCP servers without which it opens no thread.
func (h host) checkRequiredServers(ctx context.Context, request provider.Request) *provider.Failure {
	isRequired := func(name string) bool { return h.config.isOn("mcp_servers", name, "required") }
	if !slices.ContainsFunc(h.config.keys("mcp_servers"), isRequired) {
		return nil
	}
	argv := append([]string{binary(request), "debug", "prompt-input"}, configArgs(request.Settings.ExtraArgs)...)
	// On a real provider, Codex would warm up a connection with a request.
	argv = append(argv, "-c", hideLogin, "-c", `model_provider="none"`, "-c", `model_providers.none={name="none",base_url="file:///dev/null"}`)
	_, exit, _ := proc.Output(ctx, proc.Spec{Argv: argv, Env: h.env.List(), Dir: request.Workdir, Marker: request.Marker})
	if !strings.Contains(exit.Stderr, "required MCP servers") {
		return nil
	}
	return refusal(exit, request.Mask)
}
