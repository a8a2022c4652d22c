package conductor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/disk"
)

// jsonOptions are the ledger's, so that the conductor gets the bytes that the ledger has.
var jsonOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

func writeDurably(path string, value any) error {
	data, err := json.Marshal(value, jsonOptions)
	if err != nil {
		return err
	}
	return disk.Replace(path, append(data, '\n'), true)
}

// claim locks a pending event against other launchers until the file is
// closed. It returns nil if the event is gone, or is still locked after timeout.
func claim(ctx context.Context, path string, timeout time.Duration) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0) // NFS locks need write access
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = disk.Lock(ctx, file, syscall.LOCK_EX)
	if err == nil && disk.IsAt(file, path) {
		return file, nil
	}
	_ = file.Close()
	if errors.Is(err, context.Cause(ctx)) {
		return nil, nil // another launcher is sending it
	}
	return nil, err
}
