package run

import (
	"context"

	"go.uber.org/zap"

	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/provider"
)

// locks are those that a run holds until it has been committed: on its id, its
// task and its sessions.
type locks struct {
	dir    state.Dir
	log    *zap.Logger
	faults *faults
	held   map[string]func() // by name, with their release
}

// take waits for a lock, and says why the run must not go on if it gets none.
// Where no lock can be made and nobody holds one, the run goes on without.
func (l *locks) take(ctx context.Context, name string) *provider.Failure {
	if l.held[name] != nil {
		return nil
	}
	release, err := l.dir.Lock(ctx, name, func() { l.log.Info("waiting for another run to finish with " + name) })
	switch {
	case err == nil:
		l.held[name] = release
	case ctx.Err() != nil:
		return provider.Interruption(ctx)
	case l.dir.IsLocked(name):
		return provider.Failf(provider.Unavailable, "another run may have %s, and its lock cannot be used (%v); check LAUNCHER_STATE_DIR", name, err)
	default:
		l.faults.write(err)
	}
	return nil
}

func (l *locks) release() {
	for name, release := range l.held {
		release()
		delete(l.held, name)
	}
}
