package claude

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/intake"
)

// home is where the CLI keeps its files.
type home struct {
	configDir string
	stateFile string // .claude.json
}

func homeOf(request provider.Request) home {
	env := configuredEnvironment(request)
	moved, dir := env.Get(envConfigDir), env.Get("HOME")
	if moved != "" && !filepath.IsAbs(moved) {
		moved = filepath.Join(request.Workdir, moved)
	}
	if dir == "" {
		if account, err := user.Current(); err == nil {
			dir = account.HomeDir
		}
	}
	return home{
		configDir: cmp.Or(moved, filepath.Join(dir, ".claude")),
		stateFile: filepath.Join(cmp.Or(moved, dir), ".claude.json"),
	}
}

// readOptional decodes a JSON file that may be missing or empty. Its error names the file and the fix.
func readOptional[T any](path string, into *T) error {
	data, err := intake.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENOTDIR):
		return nil
	case errors.Is(err, fs.ErrInvalid):
		return fmt.Errorf("%s is not a file, as when a container mounts one that is missing: put a file there, or nothing", path)
	case err != nil:
		return fmt.Errorf("%s cannot be read (%w): give it to the user that runs the launcher", path, errors.Unwrap(err))
	case len(bytes.TrimSpace(data)) > 0 && !intake.Decode(data, into):
		return fmt.Errorf("%s is not valid JSON: repair or remove it", path)
	}
	return nil
}

// canWrite says whether there is a way to write a file: in place, or by making a new one.
func canWrite(path string) bool {
	err := unix.Access(path, unix.W_OK)
	if errors.Is(err, unix.EACCES) {
		return unix.Access(filepath.Dir(path), unix.W_OK) == nil
	}
	return err == nil || errors.Is(err, fs.ErrNotExist) && canWriteIn(filepath.Dir(path))
}

// canWriteIn says whether a directory takes new files, or can be made.
func canWriteIn(dir string) bool {
	err := unix.Access(dir, unix.W_OK|unix.X_OK)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return canWriteIn(parent)
	}
	return err == nil
}

// judgeHome looks for files on which the CLI would not start, or would lose a login or its records.
func (l *launch) judgeHome(ready *provider.Readiness) *provider.Failure {
	// 2.1.281 replaces a .claude.json that it cannot read, and with it a Console login.
	if err := readOptional(l.home.stateFile, &struct{}{}); err != nil && !l.home.isBeingWritten() {
		return provider.Failf(provider.Unavailable, "%v", err)
	}
	if l.interactive && !canWrite(l.home.stateFile) {
		if _, lacking, _ := l.consent().readAndAdd(l.home.stateFile); lacking {
			return provider.Failf(provider.Unavailable,
				"%s cannot be written, and interactive mode must record there that the workdir is trusted: make it writable, or use claude-cli", l.home.stateFile)
		}
	}
	if dir := filepath.Join(l.home.configDir, "projects"); !canWriteIn(dir) {
		const fix = "give it to the user that runs the launcher, or set " + envConfigDir
		if l.interactive {
			return provider.Failf(provider.Unavailable, "%s cannot be written, and interactive mode is followed by its transcripts there: %s", dir, fix)
		}
		ready.Warnings = append(ready.Warnings, fmt.Sprintf("%s cannot be written, so no session can be resumed and usage may be short: %s", dir, fix))
	}
	return l.judgeRenewal(ready)
}

// judgeRenewal keeps the CLI from a renewal that it could not save: the old refresh token would be used up, and the new one lost.
func (l *launch) judgeRenewal(ready *provider.Readiness) *provider.Failure {
	const renewsEarly = 5 * time.Minute
	const fix = "make it writable, or set " + envOAuthToken + " from `claude setup-token`"
	login := l.credential
	if login.renewsAt.IsZero() || canWrite(login.source) {
		return nil
	}
	if time.Until(login.renewsAt) < renewsEarly {
		return provider.Failf(provider.NoCredential, "the login in %s is due for renewal, which would end it as the file cannot be written: %s", login.source, fix)
	}
	caution := fmt.Sprintf("%s cannot be written, so its login works only until %s: %s", login.source, login.renewsAt.Format(time.RFC3339), fix)
	ready.Cautions = append(ready.Cautions, caution)
	return nil
}

// isBeingWritten says that a CLI holds the lock on .claude.json. One that is mounted by itself is torn meanwhile.
func (h home) isBeingWritten() bool {
	lock, err := os.Stat(h.stateFile + lockSuffix)
	return err == nil && time.Since(lock.ModTime()) < staleLock
}
