package chain

import (
	"context"
	"slices"
	"time"

	"rig.internal/launcher/provider"
)

// cooldownPoll is how often a waiting run looks whether a cooldown was lifted.
const cooldownPoll = time.Second

// sleep waits for a hop to come back, and says whether to try again.
func (w *walk) sleep(ctx context.Context, pass int) bool {
	wake := wakeAt(w.setbacks, pass, time.Now())
	if deadline, limited := ctx.Deadline(); limited && !wake.Before(deadline) {
		w.warnings = append(w.warnings, "did not wait, as no hop comes back before deadlineMs ends the run")
		return false
	}
	cooling := slices.DeleteFunc(slices.Clone(w.setbacks), func(s setback) bool { return !s.outOfQuota() || w.isLifted(s) })
	w.host.Waiting(wake)
	// A timer stands still while a laptop sleeps, so the clock has the last word.
	for time.Now().Before(wake) && !slices.ContainsFunc(cooling, w.isLifted) {
		select {
		case <-time.After(min(time.Until(wake), cooldownPoll)):
		case <-ctx.Done():
			w.ending = provider.Interruption(ctx)
			return false
		}
	}
	return true
}

// isLifted says whether a hop's cooldown has gone before its time: someone has
// cleared it, or another run's probe was served. A newer reading may lift a reserve.
func (w *walk) isLifted(s setback) bool {
	now := time.Now()
	if s.Reason == provider.Reserved {
		still := w.overReserve(s.hop, now)
		return still == nil || still.ResetAt.Before(s.ResetAt)
	}
	return now.Before(s.ResetAt) && w.host.Cooldowns().Until(s.hop.Account, s.hop.Settings.Model, now).IsZero()
}

// wakeAt is when a waiting run tries again. A hop with no known reset is
// retried with backoff, and no reset, however near, makes the run spin.
func wakeAt(setbacks []setback, pass int, now time.Time) time.Time {
	backoff := func(first time.Duration) time.Time { return now.Add(min(first<<min(pass, 16), defaultCooldown)) }
	wake := earliestReset(setbacks)
	if slices.ContainsFunc(setbacks, func(s setback) bool { return s.isTransient() && s.ResetAt.IsZero() }) {
		if retry := backoff(15 * time.Second); wake.IsZero() || retry.Before(wake) {
			wake = retry
		}
	}
	if soonest := backoff(250 * time.Millisecond); wake.Before(soonest) {
		wake = soonest
	}
	return wake.UTC()
}
