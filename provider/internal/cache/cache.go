// Package cache keeps the answers of slow probes between runs, one in a file.
// Store only the answer of a probe that ran to its end.
package cache

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rig.internal/launcher/internal/disk"
	"rig.internal/launcher/provider/internal/intake"
)

// Entry is one cached answer.
type Entry struct {
	Dir  string // a request's Cache; if it is empty, nothing is kept
	Name string
	// MaxAge is how long the answer counts. The directory may keep its file longer.
	MaxAge time.Duration
}

// Load returns the answer, or "" if there is none that is young enough.
func (e Entry) Load() string {
	if e.Dir == "" {
		return ""
	}
	path := filepath.Join(e.Dir, e.Name)
	if info, err := os.Stat(path); err != nil || time.Since(info.ModTime()).Abs() > e.MaxAge {
		return ""
	}
	answer, _ := intake.ReadFile(path)
	return string(answer)
}

// Store keeps an answer. If that fails, the next Load misses.
func (e Entry) Store(answer string) {
	if e.Dir != "" {
		_ = disk.Replace(filepath.Join(e.Dir, e.Name), []byte(answer), false)
	}
}

// Digest is a short hash of parts, fit for a file's name. Stored names and
// checkpoints hold it, so it must not change.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
