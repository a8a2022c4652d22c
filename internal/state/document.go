package state

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/disk"
)

// Kind is a folder of documents that expire alike.
type Kind struct {
	folder   string
	lifetime time.Duration // after the last write
	durable  bool          // synced, as losing one could repeat work
}

const day = 24 * time.Hour

// The kinds of document.
var (
	Results  = Kind{folder: "results", lifetime: day, durable: true}
	Tasks    = Kind{folder: "tasks", lifetime: 14 * day, durable: true}
	Sessions = Kind{folder: "sessions", lifetime: 30 * day}
	Limits   = Kind{folder: "limits", lifetime: 30 * day}
	Totals   = Kind{folder: "totals", lifetime: 365 * day}
)

// ErrDamaged marks a document that was read, and cannot be understood.
var ErrDamaged = errors.New("the file is damaged")

// IsAbsent says whether an error proves that there is no such file.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// Document is one JSON value in the state directory.
type Document[T any] struct {
	Dir  Dir
	Kind Kind
	Key  string
	// IsSound, if set, tells the values that a launcher writes from those that only have their form. The others are damaged.
	IsSound func(T) bool
}

type envelope[T any] struct {
	Format int    `json:"format"`
	Key    string `json:"key"`
	Value  T      `json:"value"`
}

// Get returns the value. It is absent only if it was never written, or has
// expired: whatever else keeps it from being read is an error.
func (d Document[T]) Get() (value T, found bool, err error) {
	if found, err = d.Kind.hasCurrent(d.path()); !found {
		return value, false, err
	}
	text, err := os.ReadFile(d.path())
	if IsAbsent(err) {
		return value, false, nil
	}
	if err != nil {
		return value, false, err
	}
	var stored envelope[T]
	err = json.Unmarshal(text, &stored)
	switch {
	case stored.Format > Format:
		return value, false, fmt.Errorf("%s: a newer release wrote it; upgrade the launcher", d.path())
	case err != nil || stored.Format != Format || d.IsSound != nil && !d.IsSound(stored.Value):
		return value, false, fmt.Errorf("%s: %w", d.path(), ErrDamaged)
	}
	return stored.Value, true, nil
}

// Put replaces the value.
func (d Document[T]) Put(value T) error {
	text, err := EncodeLine(envelope[T]{Format: Format, Key: d.Key, Value: value})
	if err != nil {
		return err
	}
	return disk.Replace(d.path(), text, d.Kind.durable)
}

// Update replaces the value by what change makes of it, with no other Update in
// between. It starts a damaged one anew, and leaves alone one that it cannot read.
func (d Document[T]) Update(ctx context.Context, change func(T) T) error {
	release, err := d.Dir.lockBriefly(ctx, d.Kind.folder+"/"+d.Key)
	if err != nil {
		return err
	}
	defer release()
	value, _, err := d.Get()
	if err != nil && !errors.Is(err, ErrDamaged) {
		return err
	}
	return d.Put(change(value))
}

// Delete removes the value, if there is one.
func (d Document[T]) Delete() error {
	err := os.Remove(d.path())
	switch {
	case IsAbsent(err):
		return nil
	case err == nil && d.Kind.durable:
		return disk.SyncDir(filepath.Dir(d.path()))
	}
	return err
}

// IsDirty says whether the document is marked as behind what has really happened.
func (d Document[T]) IsDirty() (bool, error) { return d.Kind.hasCurrent(d.dirtyPath()) }

// SetDirty sets or clears that mark. It is an empty file, for which even a
// full disk usually has room.
func (d Document[T]) SetDirty(dirty bool) error {
	if dirty {
		return disk.Replace(d.dirtyPath(), nil, false)
	}
	if err := os.Remove(d.dirtyPath()); !IsAbsent(err) {
		return err
	}
	return nil
}

func (d Document[T]) path() string      { return d.Dir.join(d.Kind.folder, fileName(d.Key)+".json") }
func (d Document[T]) dirtyPath() string { return d.Dir.join(d.Kind.folder, fileName(d.Key)+".dirty") }

// hasCurrent says whether a file of this kind is there, and has not expired.
func (k Kind) hasCurrent(path string) (bool, error) {
	info, err := os.Stat(path)
	if IsAbsent(err) {
		return false, nil
	}
	return err == nil && time.Since(info.ModTime()) <= k.lifetime, err
}

// fileName makes any key safe as a name, on a file system that ignores case too.
func fileName(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}

// EncodeLine returns a value as one line of JSON, as the directory's files hold it.
func EncodeLine(value any) ([]byte, error) {
	var line bytes.Buffer
	err := AppendLine(&line, value)
	return line.Bytes(), err
}

// AppendLine is EncodeLine into a buffer, which an error leaves as it was.
func AppendLine(lines *bytes.Buffer, value any) error {
	size := lines.Len()
	if err := json.MarshalWrite(lines, value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		lines.Truncate(size)
		return err
	}
	return lines.WriteByte('\n')
}
