package state

import (
	"context"
	"os"
	"syscall"
	"time"

	"rig.internal/launcher/internal/disk"
)

const (
	locksDir = "locks"
	// flock cannot be interrupted, so waiting for one is polling.
	longestPoll = 100 * time.Millisecond
	// briefly bounds the wait for a lock that is only ever held for one write.
	briefly = 10 * time.Second
)

// Lock takes the lock of that name, which is freed by release or by this
// process's death. If another run holds it, Lock calls waiting, if set, and waits.
func (d Dir) Lock(ctx context.Context, name string, waiting func()) (release func(), err error) {
	path := d.lockPath(name)
	file, err := awaitLock(ctx, path, waiting, func() (*os.File, error) {
		return inDir(d.join(locksDir), func() (*os.File, error) { return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600) })
	})
	if err != nil {
		return nil, err
	}
	return func() { _, _ = os.Remove(path), file.Close() }, nil
}

// awaitLock returns the file at path, locked.
func awaitLock(ctx context.Context, path string, waiting func(), open func() (*os.File, error)) (*os.File, error) {
	for pause := time.Millisecond; ; pause = min(2*pause, longestPoll) {
		file, err := open()
		if err != nil {
			return nil, err
		}
		locked, err := disk.TryLock(file, syscall.LOCK_EX)
		// A holder removes the file, so one that was opened before that locks nothing.
		if locked && disk.IsAt(file, path) {
			return file, nil
		}
		_ = file.Close()
		if err != nil {
			return nil, err
		}
		if waiting != nil && !locked {
			waiting()
			waiting = nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// IsLocked says whether some run holds the lock of that name.
func (d Dir) IsLocked(name string) bool { return isHeld(d.lockPath(name)) }

func (d Dir) lockBriefly(name string) (release func(), err error) {
	ctx, cancel := context.WithTimeout(context.Background(), briefly)
	defer cancel()
	return d.Lock(ctx, name, nil)
}

func (d Dir) lockPath(name string) string { return d.join(locksDir, fileName(name)) }
