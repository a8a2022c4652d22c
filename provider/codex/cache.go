package codex

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rig.internal/launcher/provider/internal/intake"
)

// cacheEntry is one fact in a request's cache, which there may not be.
type cacheEntry struct{ dir, name string }

func (c cacheEntry) path() string { return filepath.Join(c.dir, "codex-v1-"+c.name) }

// holds says whether the entry has that value, and is younger than age.
func (c cacheEntry) holds(value string, age time.Duration) bool {
	if c.dir == "" {
		return false
	}
	info, err := os.Stat(c.path())
	if err != nil || time.Since(info.ModTime()).Abs() > age {
		return false
	}
	data, _ := intake.ReadFile(c.path())
	return string(data) == value
}

// store may fail or tear, which is only a miss.
func (c cacheEntry) store(value string) {
	if c.dir != "" && os.MkdirAll(c.dir, 0o700) == nil {
		_ = os.WriteFile(c.path(), []byte(value), 0o600)
	}
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// refusalMemory is how long a login that could not be refreshed counts as broken.
const refusalMemory = 30 * 24 * time.Hour

func refusalEntry(cache string, login storedLogin) cacheEntry {
	return cacheEntry{cache, "refused-" + digest(login.where)}
}

// noteRefused records what the login file cannot show: that it no longer works.
func noteRefused(cache string, login storedLogin) {
	refusalEntry(cache, login).store(digest(login.identity, login.renewal))
}

func forgetRefusal(cache string, login storedLogin) {
	if wasRefused(cache, login) {
		refusalEntry(cache, login).store("")
	}
}

func wasRefused(cache string, login storedLogin) bool {
	return login.renewal != "" && refusalEntry(cache, login).holds(digest(login.identity, login.renewal), refusalMemory)
}
