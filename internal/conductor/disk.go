package conductor

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"rig.internal/launcher/internal/disk"
)

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func makeDir(dir string) error {
	if exists(dir) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(dir))
}

func writeDurably(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, append(data, '\n'), 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return disk.SyncDir(dir)
}

// claim locks a pending event against other launchers until the file is
// closed. It returns nil if the event is gone, or is still locked after patience.
func claim(ctx context.Context, path string, patience time.Duration) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0) // NFS locks need write access
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	locked, err := lock(ctx, file, patience)
	if !locked || !disk.IsAt(file, path) {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func lock(ctx context.Context, file *os.File, patience time.Duration) (bool, error) {
	const pause = 5 * time.Millisecond
	for deadline := time.Now().Add(patience); ; time.Sleep(pause) {
		locked, err := disk.TryLock(file, syscall.LOCK_EX)
		if locked || err != nil || ctx.Err() != nil || !time.Now().Before(deadline) {
			return locked, err
		}
	}
}
