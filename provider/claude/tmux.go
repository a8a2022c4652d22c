package claude

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"al.essio.dev/pkg/shellescape"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider/internal/intake"
)

const (
	// tmux runs in the scratch directory and names its files from there, which
	// keeps clear of the limit on a socket's path and of tmux's own quoting.
	socketFile = "tmux.sock"
	paneFile   = "pane.sh"
	stderrFile = "stderr.txt"

	tmuxTimeout   = 20 * time.Second
	serverPause   = 5 * time.Millisecond // between looks at a server that is starting
	maxSocketPath = 103
)

// tmuxPane is the CLI as the only pane of a private tmux server.
type tmuxPane struct {
	*attempt
	tmux   string
	server *proc.Child
	cli    proc.Process
	found  bool // false if the CLI had ended before it was looked up
}

func (a *attempt) startTmux(ctx context.Context, tmux string) (terminal, error) {
	binary, err := proc.LookPath(a.argv[0], a.env.List())
	if err != nil {
		return nil, err
	}
	script := fmt.Sprintf("unset TMUX TMUX_PANE\nexec <%s 2>%s\ncd %s && exec %s\n", promptFile, stderrFile,
		shellescape.Quote(a.Workdir), shellescape.QuoteCommand(append([]string{binary}, a.argv[1:]...)))
	if err := os.WriteFile(a.path(paneFile), []byte(script), 0o600); err != nil {
		return nil, err
	}
	t := &tmuxPane{attempt: a, tmux: tmux}
	// In the foreground the server dies with the launcher, and hangs up on the CLI.
	// The pane inherits its environment, so no secret is in any argv.
	if t.server, err = proc.Start(t.command("-D", "-f", os.DevNull)); err != nil {
		return nil, err
	}
	if err := t.openPane(ctx); err != nil {
		return nil, fmt.Errorf("tmux did not start: %w%s", err, t.quoted(t.server.Stop().Stderr))
	}
	a.Observer.Notice("to watch Claude Code: " + t.attachCommand())
	return t, nil
}

func (t *tmuxPane) command(args ...string) proc.Spec {
	spec := t.spec()
	spec.Argv, spec.Dir = append([]string{t.tmux, "-S", socketFile}, args...), t.Scratch
	return spec
}

// ask runs a tmux command on the server, and never starts another.
func (t *tmuxPane) ask(ctx context.Context, args ...string) (string, error) {
	output, exit, err := proc.Output(ctx, t.command(append([]string{"-N"}, args...)...))
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("%s%s", exit, t.quoted(exit.Stderr))
	}
	return strings.TrimSpace(string(output)), err
}

func (t *tmuxPane) openPane(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, tmuxTimeout)
	defer cancel()
	if err := t.awaitServer(ctx); err != nil {
		return err
	}
	output, err := t.ask(ctx, "set", "-g", "remain-on-exit", "on", ";",
		"new-session", "-d", "-x", "200", "-y", "50", "-P", "-F", "#{pane_pid}", "--", "/bin/sh", "./"+paneFile)
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(output)
	if err == nil {
		t.cli, t.found = proc.Find(pid)
	}
	return err
}

func (t *tmuxPane) awaitServer(ctx context.Context) error {
	for {
		if _, err := os.Stat(t.path(socketFile)); err == nil {
			if _, err := t.ask(ctx, "start-server"); err == nil {
				return nil
			}
		}
		select {
		case <-t.server.Done():
			return fmt.Errorf("its server ended with %s", t.server.Wait())
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(serverPause):
		}
	}
}

// attachCommand attaches read-only, since a stray key would reach the agent.
func (t *tmuxPane) attachCommand() string {
	if socket := t.path(socketFile); len(socket) <= maxSocketPath {
		return "tmux -S " + shellescape.Quote(socket) + " attach -r"
	}
	return "cd " + shellescape.Quote(t.Scratch) + " && tmux -S " + socketFile + " attach -r"
}

func (t *tmuxPane) running() bool { return t.found && t.cli.Running() }

func (t *tmuxPane) screen() string {
	ctx, cancel := context.WithTimeout(context.Background(), tmuxTimeout)
	defer cancel()
	// A dead pane scrolls to make room for tmux's notice, so take some history too.
	shown, _ := t.ask(ctx, "capture-pane", "-p", "-J", "-S", "-10")
	return plainText(shown + "\n" + t.lastOf(t.stderr()))
}

func (t *tmuxPane) stderr() string {
	said, _ := intake.ReadFile(t.path(stderrFile))
	return plaintext.Head(string(said), intake.MaxFileSize-1) // a full read may end in half a secret
}

func (t *tmuxPane) close() proc.Exit {
	if t.found {
		t.cli.Stop(syscall.SIGTERM, proc.DefaultGrace)
	}
	return t.server.Stop()
}
