package claude

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/cache"
	"rig.internal/launcher/provider/internal/intake"
)

const (
	settingsCheckTimeout = time.Minute
	// acceptanceMaxAge is how long settings that one version accepted go unchecked.
	acceptanceMaxAge = 7 * 24 * time.Hour
)

// refusesSettings is the obstacle unless the CLI is known to accept the config's
// settings. For one value of a wrong type it silently drops their whole file, and
// with it the pins that keep a workspace from the model, credential and address.
func (l *launch) refusesSettings(ctx context.Context, ready provider.Readiness) *provider.Failure {
	stated := maps.Clone(l.Settings.CLISettings)
	delete(stated, "env") // the launcher writes these two itself
	delete(stated, "apiKeyHelper")
	if len(stated) == 0 {
		return nil
	}
	key := cache.Digest(ready.CLIVersion, fmt.Sprintf("%#v", stated))
	accepted := cache.Entry{Dir: l.Cache, Name: "claude-settings-v2-" + key, MaxAge: acceptanceMaxAge}
	if accepted.Load() != "" {
		return nil
	}
	if err := l.checkSettings(ctx, ready.Binary, stated); err != nil {
		return cmp.Or(provider.Interruption(ctx), provider.Failf(provider.Unavailable, "%v", err))
	}
	accepted.Store(ready.CLIVersion) // an unknown version is empty, and so a miss
	return nil
}

// checkSettings asks the CLI about the settings and, if it drops them, about each by itself.
func (l *launch) checkSettings(ctx context.Context, binary string, stated map[string]any) error {
	ctx, cancel := context.WithTimeout(ctx, settingsCheckTimeout)
	defer cancel()
	if accepted, err := l.accepts(ctx, binary, stated); accepted || err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(stated)) {
		if accepted, err := l.accepts(ctx, binary, map[string]any{key: stated[key]}); !accepted {
			return cmp.Or(err, fmt.Errorf("%q in \"settings\" has a value that Claude Code rejects, and it would ignore every setting: correct it", key))
		}
	}
	return fmt.Errorf("%q are rejected by Claude Code as a whole: correct them", "settings")
}

// accepts has the CLI report its status on an empty home and with no credential.
// The settings move that home, so the answer shows whether they were applied.
func (l *launch) accepts(ctx context.Context, binary string, stated map[string]any) (bool, error) {
	dir, err := os.MkdirTemp(l.env.Get("TMPDIR"), "launcher-")
	if err != nil {
		return false, fmt.Errorf(`cannot check "settings": %w`, err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	const moved = "moved"
	settings, file := maps.Clone(stated), filepath.Join(dir, "stated.json")
	settings["env"] = map[string]string{envConfigDir: filepath.Join(dir, moved)}
	if err := writeJSON(file, settings); err != nil {
		return false, fmt.Errorf(`cannot check "settings": %w`, err)
	}
	env := slices.DeleteFunc(l.env.List(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name != "HOME" && guarded(name) || name == envTempDir || name == envNoExtras
	})
	output, exit, err := proc.Output(ctx, proc.Spec{
		Argv: []string{binary, "--setting-sources", "user", "--settings", file, "auth", "status"},
		Env:  append(env, envConfigDir+"="+dir, envTempDir+"="+dir, envNoExtras+"=1"),
		Dir:  dir,
	})
	var status struct {
		ConfigDir string `json:"configDirectory"`
	}
	intake.Decode(output, &status)
	if err == nil && (status.ConfigDir == "" || exit.Stopped) {
		err = fmt.Errorf("`claude auth status` ended with %s and no answer%s", exit, l.quoted(exit.Stderr))
	}
	if err != nil {
		return false, fmt.Errorf(`cannot check "settings": %w`, err)
	}
	return filepath.Base(status.ConfigDir) == moved, nil
}
