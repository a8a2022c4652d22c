package sweep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"rig.internal/launcher/internal/disk"
	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/plaintext"
)

// maxCheckOutput is how much of the end of a check's output is kept.
const maxCheckOutput = 1 << 20

// checked is how a check ended.
type checked struct {
	Passed bool   `json:"passed"`
	Ending string `json:"ending"`
}

// tail keeps at least the last maxCheckOutput bytes written to it.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	if len(*t) > 4*maxCheckOutput {
		*t = append((*t)[:0], (*t)[len(*t)-2*maxCheckOutput:]...)
	}
	return len(data), nil
}

// check runs a task's check on a commit with a diff and the held-out files, and keeps its output.
// Each has a clone of its own, so that the same diff gets the same grade at any time.
func (s *Sweep) check(ctx context.Context, t task, commit string, diff []byte, output string) (checked, error) {
	dir, err := s.newClone(ctx, commit, diff)
	if err != nil {
		return checked{}, err
	}
	defer s.remove(dir)
	if err := s.repo.layOver(ctx, dir, t); err != nil {
		return checked{}, fmt.Errorf("cannot lay the held-out paths over the result: %w", err)
	}

	limit := time.Duration(s.manifest.CheckTimeoutMs) * time.Millisecond
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var text tail
	spec := proc.Spec{Argv: []string{"/bin/sh", "-c", `exec /bin/sh -c "$0" 2>&1`, t.Check}, Env: s.checkEnviron, Dir: dir, Marker: s.repo.marker}
	exit, err := proc.Copy(limited, spec, &text)
	result := checked{Passed: exit.Code == 0, Ending: exit.String()}
	switch {
	case ctx.Err() != nil:
		return checked{}, context.Cause(ctx)
	case exit.Stopped || errors.Is(err, context.DeadlineExceeded):
		result = checked{Ending: fmt.Sprintf("stopped after %s (checkTimeoutMs)", limit)}
	case err != nil:
		return checked{}, fmt.Errorf("cannot start the check: %w", err)
	}
	return result, disk.Replace(output, []byte(plaintext.Masker(s.mask).Ending(string(text), maxCheckOutput)), true)
}

// verify makes sure that each check can tell a task that is done from one that is not.
func (s *Sweep) verify(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.options.Parallel)
	for i := range s.manifest.Tasks {
		group.Go(func() error { return s.verifyTask(ctx, i) })
	}
	return group.Wait()
}

func (s *Sweep) verifyTask(ctx context.Context, index int) error {
	t, at := s.manifest.Tasks[index], s.file.Tasks[index].Check
	for _, side := range []struct{ name, commit string }{{"base", t.Base.Commit}, {"reference", t.Reference.Commit}} {
		if side.commit == "" {
			continue
		}
		output := filepath.Join(s.options.Out, checksDir, t.Name, side.name+".txt")
		switch result, err := s.check(ctx, t, side.commit, nil, output); {
		case err != nil:
			return at.Errorf("task %s: %v", t.Name, err)
		case side.name == "base" && result.Passed:
			return at.Errorf("passes at the base of task %s, so it would pass an agent that did nothing; name an earlier base, or hold out a test (see %s)",
				t.Name, output)
		case side.name == "reference" && !result.Passed:
			return at.Errorf("fails at the reference of task %s (%s), so it may fail every agent; make it pass in a fresh clone (see %s)",
				t.Name, result.Ending, output)
		default:
			s.log.Info(fmt.Sprintf("%s: the check at the %s: %s", t.Name, side.name, result.Ending))
		}
	}
	return nil
}

// scratch holds the clones. It is apart from the sweep's directory, where an agent would come upon the
// others' diffs, and from any project whose instructions a CLI would load. Its names tell nothing of an arm.
func (s *Sweep) scratch() string { return s.machine.ScratchPath(s.marker()) }

func (s *Sweep) marker() string { return "sweep-" + s.manifest.ID }

func (s *Sweep) newDir() (string, error) {
	if err := disk.MakeDir(s.scratch(), false); err != nil {
		return "", err
	}
	return os.MkdirTemp(s.scratch(), "")
}

func (s *Sweep) newClone(ctx context.Context, commit string, diff []byte) (string, error) {
	dir, err := s.newDir()
	if err != nil {
		return "", err
	}
	if err := s.repo.clone(ctx, dir, commit, diff); err != nil {
		s.remove(dir)
		return "", fmt.Errorf("cannot make a clone: %w", err)
	}
	return dir, nil
}

// remove deletes a clone, also one with directories that a build has made read-only.
func (s *Sweep) remove(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the second removal reports what this leaves
		}
		return nil
	})
	if err := os.RemoveAll(dir); err != nil {
		s.log.Warn("cannot remove a clone: " + err.Error())
	}
}
