// Package disk has the file operations on which processes that share a
// directory rely.
package disk

import (
	"errors"
	"os"
	"syscall"
)

// TryLock takes a flock of the kind how, unless another open file is in the way.
func TryLock(file *os.File, how int) (locked bool, err error) {
	err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return false, nil
	}
	return err == nil, os.NewSyscallError("flock", err)
}

// IsAt says whether an open file is still the one at path. A lock's last holder
// may have moved or removed it.
func IsAt(file *os.File, path string) bool {
	opened, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(opened, named)
}

// SyncDir makes the names in a directory durable, where the file system can.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil // some network file systems cannot sync a directory
}
