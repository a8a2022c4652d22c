package sweep

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"rig.internal/launcher/internal/disk"
	"rig.internal/launcher/internal/text/savedtext"
)

// format is the version of a sweep's directory.
const format = 1

// The names in a sweep's directory, and in each trial's.
const (
	manifestFile = "manifest.json"
	lockFile     = "lock"
	reportFile   = "report.json"
	checksDir    = "checks"
	runsDir      = "runs"

	trialFile  = "trial.json"
	diffFile   = "diff.patch"
	outputFile = "check.txt"
)

const maxStoredBytes = 128 << 20

// manifest is what a directory's sweep is. Once its checks are Verified, it never changes.
type manifest struct {
	Format int `json:"format"`
	// ID seeds the order, and marks the sweep's processes and clones.
	ID             string    `json:"id"`
	Name           string    `json:"name"`
	Verified       bool      `json:"verified"`
	Repeats        int       `json:"repeats"`
	CheckTimeoutMs int64     `json:"checkTimeoutMs"`
	Arms           []setting `json:"arms"`
	Tasks          []task    `json:"tasks"`
	Judge          *judging  `json:"judge,omitempty"`
}

// setting is what an arm or the judge resolves to.
type setting struct {
	Name     string `json:"name"`
	Profile  string `json:"profile"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Effort   string `json:"effort"`
	Rights   string `json:"rights"`
}

type task struct {
	Name      string   `json:"name"`
	Prompt    string   `json:"prompt"`
	Check     string   `json:"check"`
	Base      revision `json:"base"`
	Reference revision `json:"reference,omitzero"`
	HeldOut   []string `json:"heldOut,omitempty"`
}

// revision keeps the commit that a name such as HEAD meant when the sweep began.
type revision struct {
	Written string `json:"written"`
	Commit  string `json:"commit"`
}

type judging struct {
	setting
	Criteria string `json:"criteria"`
	Repeats  int    `json:"repeats"`
}

// readManifest returns a new one for a directory in which a sweep can begin.
func readManifest(dir string) (*manifest, error) {
	var m manifest
	switch found, err := readJSON(filepath.Join(dir, manifestFile), &m); {
	case m.Format > format:
		return nil, fmt.Errorf("--out: %s has format %d, from a newer release; upgrade the launcher", dir, m.Format)
	case err != nil:
		return nil, fmt.Errorf("--out: %w", err)
	case found && m.Format > 0 && m.ID != "" && !strings.ContainsAny(m.ID, "/."):
		return &m, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("--out: %w", err)
	}
	for _, entry := range entries {
		if name := entry.Name(); name != lockFile && !strings.HasPrefix(name, ".") {
			return nil, fmt.Errorf("--out: %s holds %q and no sweep; name a new or empty directory", dir, name)
		}
	}
	return newManifest(), nil
}

func newManifest() *manifest { return &manifest{ID: newID()} }

func newID() string { return strings.ToLower(rand.Text()[:12]) }

// changeFrom says how a sweep differs from the one that began, or is empty.
func (m *manifest) changeFrom(began *manifest) string {
	switch {
	case m.Repeats != began.Repeats:
		return fmt.Sprintf("repeats was %d", began.Repeats)
	case m.CheckTimeoutMs != began.CheckTimeoutMs:
		return fmt.Sprintf("checkTimeoutMs was %d", began.CheckTimeoutMs)
	case len(m.Arms) != len(began.Arms) || len(m.Tasks) != len(began.Tasks):
		return fmt.Sprintf("it had %d arms and %d tasks", len(began.Arms), len(began.Tasks))
	case !reflect.DeepEqual(m.Judge, began.Judge):
		return "the judge or its prompt has changed"
	}
	for i, was := range began.Arms {
		if m.Arms[i] != was {
			return fmt.Sprintf("arm %d was %s, which ran %s and could %s", i+1, was.Name, was.describe(), was.Rights)
		}
	}
	for i, was := range began.Tasks {
		if !reflect.DeepEqual(m.Tasks[i], was) {
			return fmt.Sprintf("the name, prompt, check, base or holdout of task %d, %s, has changed", i+1, was.Name)
		}
	}
	return ""
}

// pinned returns the commit that a revision meant when the sweep began, or else the revision.
func (m *manifest) pinned(written string) string {
	if !m.Verified {
		return written
	}
	for _, t := range m.Tasks {
		for _, r := range []revision{t.Base, t.Reference} {
			if r.Written == written {
				return r.Commit
			}
		}
	}
	return written
}

func (s setting) describe() string {
	words := []string{s.Model, s.Effort, "on", s.Provider}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

// lock makes a directory this process's own, until the file is closed.
func lock(dir string) (*os.File, error) {
	if err := disk.MakeDir(dir, true); err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	file, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	locked, err := disk.TryLock(file, syscall.LOCK_EX)
	if err == nil && !locked {
		err = errors.New("another sweep is running there; wait for it, or name another directory")
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("--out: %s: %w", dir, err)
	}
	return file, nil
}

func readJSON(path string, into any) (found bool, err error) {
	data, err := savedtext.ReadFile(path, maxStoredBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return true, fmt.Errorf("%s is damaged (%w); restore it, or remove its directory to pay for that work again", path, err)
	}
	return true, nil
}

func writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return disk.Replace(path, append(data, '\n'), true)
}
