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
	// briefly bounds the wait for a lock that is only ever held for one write.
	briefly = 10 * time.Second
)

// Lock takes the lock of that name, which is freed by release or by this
// process's death. If another run holds it, Lock calls waiting, if set, and waits.
func (d Dir) Lock(ctx context.Context, name string, waiting func()) (release func(), err error) {
	if err := disk.MakeDir(d.join(locksDir), false); err != nil {
		return nil, err
	}
	path := d.lockPath(name)
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		if locked, _ := disk.TryLock(file, syscall.LOCK_EX); !locked && waiting != nil {
			waiting()
			waiting = nil
		}
		err = disk.Lock(ctx, file, syscall.LOCK_EX)
		// A holder removes the file, so one that was opened before that locks nothing.
		if err == nil && disk.IsAt(file, path) {
			return func() {
				_ = os.Remove(path)
				_ = file.Close()
			}, nil
		}
		_ = file.Close()
		if err != nil {
			return nil, err
		}
	}
}

// IsLocked says whether some run holds, or may hold, the lock of that name.
func (d Dir) IsLocked(name string) bool {
	held, doubt := isHeld(d.lockPath(name))
	return held || doubt != nil
}

func (d Dir) lockBriefly(ctx context.Context, name string) (release func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	return d.Lock(ctx, name, nil)
}

func (d Dir) lockPath(name string) string { return d.join(locksDir, fileName(name)) }

// isHeld says whether someone holds the file at path exclusively. Its own lock
// is shared, so two who ask do not mistake each other for the holder.
func isHeld(path string) (bool, error) {
	file, err := os.Open(path)
	if IsAbsent(err) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	free, err := disk.TryLock(file, syscall.LOCK_SH)
	return !free, err
}
