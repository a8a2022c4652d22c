// Package state keeps the state directory: its format, its small documents,
// its locks and the journals of runs in flight. Several launchers may share one.
package state

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"rig.internal/launcher/internal/disk"
	"rig.internal/launcher/usage"
)

// Format is the version of the directory's layout and of everything in it.
const Format = 1

const formatFile = "format"

// Dir is a state directory, which need not exist yet.
type Dir struct {
	Path string
}

// Locate returns the path of the state directory that an environment selects.
func Locate(getenv func(string) string) string {
	switch {
	case getenv("LAUNCHER_STATE_DIR") != "":
		return getenv("LAUNCHER_STATE_DIR")
	case getenv("XDG_STATE_HOME") != "":
		return filepath.Join(getenv("XDG_STATE_HOME"), "launcher")
	}
	// With no HOME this is under the root, which fails as any unwritable directory does.
	return filepath.Join("/", getenv("HOME"), ".local", "state", "launcher")
}

// Open returns the directory at path, unless a newer release has written it. It
// writes nothing.
func Open(path string) (Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return Dir{}, err
	}
	dir := Dir{Path: path}
	text, err := os.ReadFile(dir.join(formatFile))
	// A directory that cannot even be searched cannot be written either, and so comes to no harm.
	if _, statErr := os.Lstat(dir.join(formatFile)); err != nil && statErr == nil {
		return Dir{}, fmt.Errorf("cannot tell the state directory's format (%w); make that file readable", err)
	}
	if len(text) == 0 {
		return dir, nil
	}
	format, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || format > Format {
		return Dir{}, fmt.Errorf("%s: the state directory has format %.20q, and this release knows up to %d; "+
			"upgrade the launcher, or set LAUNCHER_STATE_DIR to another directory",
			dir.join(formatFile), strings.TrimSpace(string(text)), Format)
	}
	return dir, nil
}

// Create makes the directory, if it is not there.
func (d Dir) Create() error {
	if _, err := os.Stat(d.join(formatFile)); !IsAbsent(err) {
		return err
	}
	return disk.Replace(d.join(formatFile), []byte(strconv.Itoa(Format)+"\n"), true)
}

// Ledger returns the directory's ledger.
func (d Dir) Ledger() usage.Ledger { return usage.Ledger{Path: d.join("ledger.jsonl")} }

// Outbox is where events wait for the conductor.
func (d Dir) Outbox() string { return d.join("outbox") }

// Records is where each run's steps are kept.
func (d Dir) Records() string { return d.join("records") }

// Cache is where providers keep what is slow to learn.
func (d Dir) Cache() string { return d.join(cacheDir) }

// Token returns the run API's bearer token, which it makes on first use.
func (d Dir) Token() (string, error) {
	if err := d.Create(); err != nil {
		return "", err
	}
	release, err := d.lockBriefly(context.Background(), "token")
	if err != nil {
		return "", err
	}
	defer release()
	text, err := os.ReadFile(d.join("token"))
	if token := strings.TrimSpace(string(text)); token != "" || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return token, err
	}
	token := rand.Text() + rand.Text()
	return token, disk.Replace(d.join("token"), []byte(token+"\n"), true)
}

func (d Dir) join(names ...string) string {
	return filepath.Join(append([]string{d.Path}, names...)...)
}
