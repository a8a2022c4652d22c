package claude

import (
	"context"
	"os"
	"regexp"
	"strings"
	"sync"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
)

const promptFile = "prompt.txt"

// terminal is the CLI, running on one. Nothing is ever typed into it.
type terminal interface {
	running() bool
	// screen is what the CLI shows, or showed last, as plain text.
	screen() string
	stderr() string
	// close stops the CLI gently, and ends the terminal and all that was started.
	close() proc.Exit
}

// findTmux returns the tmux to use, or "" for a bare pty.
func (l *launch) findTmux() (string, *provider.Failure) {
	if l.Settings.Terminal == "pty" {
		return "", nil
	}
	path, err := proc.LookPath("tmux", l.env.List())
	switch {
	case err == nil:
		return path, nil
	case l.Settings.Terminal == "tmux":
		return "", provider.Failf(provider.Unavailable, `cannot run tmux: %v; install it, or set "terminal" to "pty"`, err)
	}
	return "", nil
}

func (a *attempt) openTerminal(ctx context.Context) (terminal, error) {
	if err := os.WriteFile(a.path(promptFile), []byte(a.stdin), 0o600); err != nil {
		return nil, err
	}
	tmux, missing := a.findTmux()
	if missing != nil {
		return nil, missing
	}
	if tmux != "" {
		pane, err := a.startTmux(ctx, tmux)
		if err == nil || a.Settings.Terminal == "tmux" || ctx.Err() != nil {
			return pane, err
		}
		a.Observer.Notice("using a bare pty: " + err.Error())
	}
	return a.startPty()
}

// pty is a terminal that nobody can watch.
type pty struct {
	*launch
	child *proc.Child
}

func (a *attempt) startPty() (terminal, error) {
	prompt, err := os.Open(a.path(promptFile))
	if err != nil {
		return nil, err
	}
	defer func() { _ = prompt.Close() }()
	spec := a.spec()
	spec.Stdin, spec.Wiring = prompt, proc.Terminal
	child, err := proc.Start(spec)
	return pty{a.launch, child}, err
}

func (p pty) running() bool {
	select {
	case <-p.child.Done():
		return false
	default:
		return true
	}
}

func (p pty) screen() string { return plainText(p.child.Screen() + "\n" + p.lastOf(p.child.Stderr())) }

func (p pty) stderr() string { return p.child.Stderr() }

func (p pty) close() proc.Exit { return p.child.Stop() }

// decoration matches escape sequences, control characters, and the lines of boxes.
var decoration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|[\]P_][^\x07\x1b]*(\x07|\x1b\\)?|[ -/]*[0-~])|[\x00-\x1f\x7f-\x{9f}\x{2500}-\x{259f}]`)
})

// plainText puts a terminal's output on one line.
func plainText(output string) string {
	bare := decoration().ReplaceAllStringFunc(strings.ToValidUTF8(output, ""), func(match string) string {
		if strings.HasSuffix(match, "m") {
			return "" // a colour can change within a word
		}
		return " "
	})
	return plaintext.OneLine(bare)
}
