package state

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"rig.internal/launcher/internal/disk"
)

// partialPrefix starts the name of a file that is still being written.
const partialPrefix = ".partial-"

// inDir calls create, and again after making dir if that was missing.
func inDir(dir string, create func() (*os.File, error)) (*os.File, error) {
	file, err := create()
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(dir, privateDir); err != nil {
		return nil, err
	}
	return create()
}

func createPartial(dir string) (*os.File, error) {
	return inDir(dir, func() (*os.File, error) { return os.CreateTemp(dir, partialPrefix) })
}

// publish writes a partial file and gives it its name, so that no reader sees
// half of it. If it fails, the file is removed.
func publish(partial *os.File, content []byte, path string, durable bool) error {
	_, err := partial.Write(content)
	if err == nil && durable {
		err = partial.Sync()
	}
	if err == nil {
		err = os.Rename(partial.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(partial.Name()))
	}
	return nil
}

func replaceFile(path string, content []byte, durable bool) error {
	partial, err := createPartial(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(publish(partial, content, path, durable), partial.Close())
}

// isHeld says whether someone holds the file at path exclusively. Its own lock
// is shared, so two who ask do not mistake each other for the holder.
func isHeld(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	free, _ := disk.TryLock(file, syscall.LOCK_SH)
	return !free
}
