package claude

import (
	"strings"
	"time"

	"rig.internal/launcher/provider"
)

const (
	// A start-up dialog shows as silence before the first hook.
	startPause   = 2 * time.Second
	startSilence = 15 * time.Second
	maxStart     = time.Minute
	// The CLI gives an MCP server 30 s to connect, and then asks for its tools.
	maxServerWait = 35 * time.Second
	toolListWait  = 500 * time.Millisecond
)

const faultySettings = "Claude Code's interactive mode does not start beside a faulty settings file, so repair it"

// checkStart ends a run that will not get to its first hook.
func (r *interactiveRun) checkStart(now time.Time) {
	switch {
	case r.showsBrokenSettings(now):
		r.stopAtScreen(provider.Failf(provider.Unavailable, faultySettings))
	case now.Sub(r.lastLogged) > startSilence || now.Sub(r.began) > maxStart:
		r.stopAtScreen(provider.Failf(provider.Stalled, "Claude Code did not take the prompt, and may be waiting at a dialog"))
	}
}

// showsBrokenSettings looks for the one start-up dialog that can be cleared only by
// dropping CLAUDE.md too, whenever the start has paused.
func (r *interactiveRun) showsBrokenSettings(now time.Time) bool {
	if now.Sub(r.lastLogged) < startPause || now.Sub(r.lastLooked) < startPause {
		return false
	}
	r.lastLooked = now
	screen := r.terminal.screen()
	return strings.Contains(screen, "Settings Error") || strings.Contains(screen, "Settings Warning")
}

// releaseStart lets the first request go, which would not wait for MCP servers by itself.
func (r *interactiveRun) releaseStart(now time.Time) {
	if len(r.account.debug.serversIn(serverStarting)) > 0 || r.lastConnecting.IsZero() && len(r.account.debug.servers) > 0 {
		r.lastConnecting = now
	}
	if r.heldStart != nil && (now.Sub(r.lastConnecting) > toolListWait || now.Sub(r.began) > maxServerWait) {
		r.heldStart.answer(goOn)
		r.heldStart = nil
	}
}
