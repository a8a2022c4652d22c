package sweep

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/plaintext"
)

// maxDiffBytes bounds what a run may change.
const maxDiffBytes = 64 << 20

var errTooLarge = fmt.Errorf("the diff is over the limit of %d MiB", maxDiffBytes>>20)

// plainGit keeps a user's settings from starting programs in a clone, or from changing what a diff holds.
var plainGit = []string{
	"git", "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=", "-c", "core.excludesFile=/dev/null", "-c", "core.autocrlf=false",
	"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "protocol.version=2", "-c", "protocol.file.allow=always",
}

// repository is the one that the tasks are in. It is only read.
type repository struct {
	path    string // of its git directory
	format  string // of its object names
	environ []string
	marker  string
}

func openRepository(ctx context.Context, path string, environ []string) (*repository, error) {
	r := &repository{environ: append(slices.Clip(environ), "GIT_LFS_SKIP_SMUDGE=1", "GIT_TERMINAL_PROMPT=0")}
	found, err := r.git(ctx, path, "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir")
	r.format, r.path, _ = strings.Cut(strings.TrimSuffix(string(found), "\n"), "\n")
	return r, err
}

// gitError is a git that ran, and failed.
type gitError struct{ proc.Exit }

func (e gitError) Error() string {
	return "git: " + cmp.Or(plaintext.OneLine(e.Stderr), e.String())
}

func (r *repository) git(ctx context.Context, dir string, args ...string) ([]byte, error) {
	return r.gitWith(ctx, proc.Spec{Dir: dir}, args...)
}

func (r *repository) gitWith(ctx context.Context, spec proc.Spec, args ...string) ([]byte, error) {
	spec.Argv, spec.Env, spec.Marker = slices.Concat(plainGit, args), slices.Concat(r.environ, spec.Env), r.marker
	stdout := &head{limit: maxDiffBytes}
	exit, err := proc.Copy(ctx, spec, stdout)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case exit.Code != 0:
		return nil, gitError{exit}
	case stdout.isCut:
		return nil, errTooLarge
	}
	return stdout.data, nil
}

// head keeps the first bytes written to it.
type head struct {
	data  []byte
	limit int
	isCut bool
}

func (h *head) Write(data []byte) (int, error) {
	room := h.limit - len(h.data)
	h.data = append(h.data, data[:min(len(data), room)]...)
	h.isCut = h.isCut || len(data) > room
	return len(data), nil
}

func (r *repository) resolve(ctx context.Context, dir, revision string) (string, error) {
	commit, err := r.git(ctx, dir, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}")
	return strings.TrimSpace(string(commit)), err
}

// fetch copies what a commit can reach and nothing else, where `git clone` would copy every object. It leaves no trace of the source.
func (r *repository) fetch(ctx context.Context, dir, commit string) error {
	_, err := r.git(ctx, dir, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--update-shallow", r.path, commit)
	return err
}

// clone makes a repository in an empty directory, at a commit and with a diff staged on it.
func (r *repository) clone(ctx context.Context, dir, commit string, diff []byte) error {
	if _, err := r.git(ctx, dir, "init", "--quiet", "--template=", "--initial-branch=main", "--object-format="+r.format); err != nil {
		return err
	}
	if err := r.fetch(ctx, dir, commit); err != nil {
		return err
	}
	for _, args := range [][]string{{"update-ref", "HEAD", commit}, {"read-tree", commit}} {
		if _, err := r.git(ctx, dir, args...); err != nil {
			return err
		}
	}
	if len(diff) > 0 {
		if _, err := r.gitWith(ctx, proc.Spec{Dir: dir, Stdin: bytes.NewReader(diff)}, "apply", "--cached", "--whitespace=nowarn"); err != nil {
			return err
		}
	}
	_, err := r.git(ctx, dir, "checkout-index", "--all", "--index")
	return err
}

// layOver gives a clone the reference's held-out files, and takes away those that the reference deleted.
func (r *repository) layOver(ctx context.Context, dir string, t task) error {
	if len(t.HeldOut) == 0 {
		return nil
	}
	if err := r.fetch(ctx, dir, t.Reference.Commit); err != nil {
		return err
	}
	list := []string{"diff-tree", "-r", "-z", "--name-only", "--diff-filter=D", t.Base.Commit, t.Reference.Commit, "--"}
	deleted, err := r.git(ctx, dir, append(list, t.HeldOut...)...)
	if err == nil && len(deleted) > 0 {
		spec := proc.Spec{Dir: dir, Stdin: bytes.NewReader(deleted)}
		_, err = r.gitWith(ctx, spec, "--literal-pathspecs", "rm", "-rfq", "--ignore-unmatch", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	if err == nil {
		_, err = r.git(ctx, dir, append([]string{"checkout", "--quiet", t.Reference.Commit, "--"}, t.HeldOut...)...)
	}
	return err
}

// instructionFiles are those that a CLI takes its orders from.
var instructionFiles = []string{
	":(glob,icase)**/CLAUDE.md", ":(glob,icase)**/CLAUDE.local.md", ":(glob,icase)**/AGENTS.md", ":(glob,icase)**/AGENTS.override.md",
	":(glob,icase)**/.claude", ":(glob,icase)**/.claude/**", ":(glob,icase)**/.agents", ":(glob,icase)**/.agents/**",
	":(glob,icase)**/.codex", ":(glob,icase)**/.codex/**",
}

// restoreInstructions gives a clone its base's instruction files, so that an arm does not instruct its own judge. Their changes stay staged.
func (r *repository) restoreInstructions(ctx context.Context, dir string) error {
	changed, err := r.git(ctx, dir, append([]string{"diff-index", "--cached", "-z", "--name-only", "HEAD", "--"}, instructionFiles...)...)
	if err != nil || len(changed) == 0 {
		return err
	}
	spec := proc.Spec{Dir: dir, Stdin: bytes.NewReader(changed)}
	_, err = r.gitWith(ctx, spec, "--literal-pathspecs", "restore", "--source=HEAD", "--worktree", "--pathspec-from-file=-", "--pathspec-file-nul")
	return err
}

// diff returns how a clone's files differ from its base, committed or not, and what git could not take. It works
// in a git directory of its own, which is empty at first, as the agent may have done anything to the clone's.
func (r *repository) diff(ctx context.Context, clone, gitDir, base string) (diff []byte, leftOut string, err error) {
	if _, err := r.git(ctx, gitDir, "init", "--quiet", "--bare", "--template=", "--object-format="+r.format); err != nil {
		return nil, "", err
	}
	if err := os.WriteFile(gitDir+"/objects/info/alternates", []byte(r.path+"/objects\n"), 0o600); err != nil {
		return nil, "", err
	}
	spec := proc.Spec{Dir: clone, Env: []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + clone}}
	if _, err := r.gitWith(ctx, spec, "read-tree", base); err != nil {
		return nil, "", err
	}
	_, err = r.gitWith(ctx, spec, "add", "--all", "--ignore-errors")
	if failed, ok := errors.AsType[gitError](err); ok && failed.Code == 1 { // some files, and not git itself
		leftOut = failed.Error()
	} else if err != nil {
		return nil, "", err
	}
	diff, err = r.gitWith(ctx, spec, "diff-index", "--cached", "--patch", "--binary", base)
	return diff, leftOut, err
}
