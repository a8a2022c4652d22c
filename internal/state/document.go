package state

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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

// Document is one JSON value in the state directory.
type Document[T any] struct {
	Dir  Dir
	Kind Kind
	Key  string
}

type envelope[T any] struct {
	Format int    `json:"format"`
	Key    string `json:"key"`
	Value  T      `json:"value"`
}

// Get returns the value. One that is damaged or has expired counts as absent.
func (d Document[T]) Get() (value T, found bool) {
	info, err := os.Stat(d.path())
	if err != nil || time.Since(info.ModTime()) > d.Kind.lifetime {
		return value, false
	}
	var stored envelope[T]
	text, err := os.ReadFile(d.path())
	if err != nil || json.Unmarshal(text, &stored) != nil || stored.Format != Format {
		return value, false
	}
	return stored.Value, true
}

// Put replaces the value.
func (d Document[T]) Put(value T) error {
	text, err := encodeLine(envelope[T]{Format: Format, Key: d.Key, Value: value})
	if err != nil {
		return err
	}
	return replaceFile(d.path(), text, d.Kind.durable)
}

// Update replaces the value by what change makes of it, with no other Update in between.
func (d Document[T]) Update(change func(T) T) error {
	release, err := d.Dir.lockBriefly(d.Kind.folder + "/" + d.Key)
	if err != nil {
		return err
	}
	defer release()
	value, _ := d.Get()
	return d.Put(change(value))
}

// Delete removes the value, if there is one.
func (d Document[T]) Delete() error {
	if err := os.Remove(d.path()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (d Document[T]) path() string { return d.Dir.join(d.Kind.folder, fileName(d.Key)+".json") }

// fileName makes any key safe as a name, on a file system that ignores case too.
func fileName(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:16])
}

func encodeLine(value any) ([]byte, error) {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return append(text, '\n'), err
}
