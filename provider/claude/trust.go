package claude

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"

	"rig.internal/launcher/provider/internal/intake"
)

// staleLock is the age at which the CLI itself takes over a lock on .claude.json.
const staleLock = 10 * time.Second

// lockPause is the time between tries for a lock that is held.
const lockPause = 20 * time.Millisecond

// consent is what a person would have agreed to in the CLI's start-up dialogs.
type consent struct {
	workdir, repository string // real paths
	apiKey              string
}

func (l *launch) consent() consent {
	workdir := realPath(l.Workdir)
	return consent{workdir: workdir, repository: repositoryRoot(workdir), apiKey: l.env.Get(envAPIKey)}
}

func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// record adds the consent to .claude.json, under the CLI's own lock.
func (c consent) record(ctx context.Context, path string) error {
	if _, changed, err := c.readAndAdd(path); err == nil && !changed {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	unlock, err := lockDirectory(ctx, path+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	state, changed, err := c.readAndAdd(path)
	if err != nil || !changed {
		return err
	}
	target := realPath(path)
	return renameio.WriteFile(target, state, 0o600, renameio.WithTempDir(filepath.Dir(target)), renameio.WithExistingPermissions())
}

func lockDirectory(ctx context.Context, path string) (unlock func(), err error) {
	for {
		if err := os.Mkdir(path, 0o700); !errors.Is(err, fs.ErrExist) {
			return func() { _ = os.Remove(path) }, err
		}
		if info, err := os.Stat(path); err == nil && time.Since(info.ModTime()) > staleLock {
			if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(lockPause):
		}
	}
}

func (c consent) readAndAdd(path string) (state []byte, changed bool, err error) {
	if state, err = intake.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	if state, changed, err = c.addTo(state); err != nil {
		return nil, false, fmt.Errorf("%s is damaged; repair or remove it: %w", path, err)
	}
	return state, changed, nil
}

// addTo edits the content of .claude.json. Every other value keeps its bytes.
func (c consent) addTo(state jsontext.Value) (edited jsontext.Value, changed bool, err error) {
	set := func(update func(jsontext.Value) any, path ...string) {
		if err == nil {
			var did bool
			state, did, err = editJSON(state, path, update)
			changed = changed || did
		}
	}
	yes := func(jsontext.Value) any { return true }
	set(yes, "hasCompletedOnboarding")
	set(yes, "projects", c.workdir, "hasTrustDialogAccepted")
	set(yes, "projects", c.workdir, "hasClaudeMdExternalIncludesWarningShown")
	set(yes, "projects", c.repository, "hasClaudeMdExternalIncludesWarningShown")
	if key := strings.TrimSpace(c.apiKey); key != "" {
		const remembered = 20 // the CLI knows a key by its last characters
		ending := key[max(0, len(key)-remembered):]
		set(func(old jsontext.Value) any {
			var approved []string
			if intake.Decode(old, &approved); slices.Contains(approved, ending) {
				return old
			}
			return append(approved, ending)
		}, "customApiKeyResponses", "approved")
	}
	return state, changed, err
}

// editJSON replaces the value at a path of member names, making the objects that it lacks.
func editJSON(value jsontext.Value, path []string, update func(jsontext.Value) any) (jsontext.Value, bool, error) {
	verbatim := json.JoinOptions(intake.Tolerant(), jsontext.PreserveRawStrings(true), json.Deterministic(true))
	if len(path) == 0 {
		updated, err := json.Marshal(update(value), verbatim)
		current, _ := json.Marshal(value, verbatim) // for its spacing alone
		return updated, !bytes.Equal(updated, current), err
	}
	var members map[string]jsontext.Value
	if len(bytes.TrimSpace(value)) > 0 {
		if err := json.Unmarshal(value, &members, verbatim); err != nil {
			return nil, false, err
		}
	}
	member, changed, err := editJSON(members[path[0]], path[1:], update)
	if err != nil || !changed {
		return value, false, err
	}
	if members == nil {
		members = map[string]jsontext.Value{}
	}
	members[path[0]] = member
	value, err = json.Marshal(members, verbatim, jsontext.WithIndent("  "))
	return value, true, err
}
