package codex

import (
	"time"

	"rig.internal/launcher/provider/internal/cache"
)

// refusedLoginMaxAge is how long a login that could not be refreshed counts as broken.
const refusedLoginMaxAge = 30 * 24 * time.Hour

// refusedEntry records what the login file cannot show: that it no longer works.
func refusedEntry(dir string, login storedLogin) cache.Entry {
	return cache.Entry{Dir: dir, Name: "codex-v1-refused-" + cache.Digest(login.where), MaxAge: refusedLoginMaxAge}
}

func noteRefused(dir string, login storedLogin) {
	refusedEntry(dir, login).Store(cache.Digest(login.identity, login.refreshToken))
}

func forgetRefused(dir string, login storedLogin) {
	if wasRefused(dir, login) {
		refusedEntry(dir, login).Store("")
	}
}

func wasRefused(dir string, login storedLogin) bool {
	return login.refreshToken != "" && refusedEntry(dir, login).Load() == cache.Digest(login.identity, login.refreshToken)
}
