package codex

import (
	"bytes"
	"path/filepath"
	"slices"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/steps"
)

// hasStopHook says whether the settings, or a hooks.json beside them, run a command after each reply.
func (h host) hasStopHook() bool {
	return h.config.has("hooks", "Stop") || slices.ContainsFunc(h.config.dirs, func(dir string) bool {
		data, _ := intake.ReadFile(filepath.Join(dir, "hooks.json"))
		return bytes.Contains(data, []byte(`"Stop"`))
	})
}

// keepReplyBeforeHook completes an attempt whose time ran out in a Stop hook.
// Codex records nothing of hooks: one shows as silence after a whole reply.
func (a *attempt) keepReplyBeforeHook(interruption *provider.Failure) {
	r := a.rollouts
	outOfTime := interruption != nil && (interruption.Reason == provider.Stalled || interruption.Reason == provider.Timeout)
	if !outOfTime || a.stream.completed || a.stream.failed || !r.abortedAfterReply || !a.host.hasStopHook() {
		return
	}
	a.stream.completed = true
	r.log.Replied(steps.Reply{Text: r.reply.text()})
	r.warnings.Addf("a Stop hook of Codex's was cut off after the reply (%s); give the hook a shorter timeout", interruption.Message)
}
