package brief

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/lines"
)

const (
	gitTimeout  = 2 * time.Second
	maxGitLines = 100
)

var errNoMatch = errors.New("git found nothing")

// git reads a repository that an agent may have written to. It changes nothing
// there, and starts none of the programs that the repository's config can name.
type git struct {
	dir      string
	env      []string
	settings [][2]string
}

// GitState describes, in sections, a workdir's branch, its changed files and the commits
// made since a time. It is not yet masked, and is empty outside a repository.
func GitState(ctx context.Context, dir string, environ []string, since time.Time) (sections []string) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	g := newGit(dir, environ)
	var status []string
	err := g.disableFilters(ctx)
	if err == nil {
		// To know more of a submodule than its commit, git would run there, under a config that was not read.
		status, err = g.run(ctx, "status", "--porcelain", "--branch", "--untracked-files=normal", "--ignore-submodules=dirty", "--no-renames")
	}
	switch {
	case err != nil && strings.Contains(err.Error(), "not a git repository (or any"):
		return nil
	case err != nil:
		return []string{"It is unknown, as " + err.Error()}
	case len(status) == 0:
		return nil
	}
	branch := strings.TrimPrefix(status[0], "## ")
	sections = []string{"Branch: " + branch}
	if len(status) > 1 {
		sections[0] += "\nChanged and not committed:\n" + strings.Join(status[1:], "\n")
	}
	if since.IsZero() || strings.HasPrefix(branch, "No commits yet") {
		return sections
	}
	return append(sections, g.commitsSince(ctx, since)...)
}

func newGit(dir string, environ []string) *git {
	g := &git{dir: dir, settings: [][2]string{{"core.fsmonitor", ""}, {"core.hooksPath", "/dev/null"}, {"protocol.allow", "never"}, {"core.quotePath", "false"}}}
	g.env = slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		return !strings.HasPrefix(entry, "PATH=") && !strings.HasPrefix(entry, "HOME=") && !strings.HasPrefix(entry, "XDG_CONFIG_HOME=")
	})
	g.env = append(g.env, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")
	return g
}

// disableFilters keeps git from running a file through its filter to tell whether it has changed.
// It adds a filter of its own, as a git that does not list that one ignores all the settings.
func (g *git) disableFilters(ctx context.Context) error {
	probe := "filter." + rand.Text() + ".clean"
	g.settings = append(g.settings, [2]string{probe, ""})
	keys, err := g.run(ctx, "config", "--name-only", "--get-regexp", `^filter\..*\.(clean|process|required)$`)
	switch {
	case err != nil && !errors.Is(err, errNoMatch):
		return err
	case len(keys) > maxGitLines:
		return errors.New("the repository has too many filters to turn off")
	case !slices.Contains(keys, probe):
		return errors.New("a git older than 2.31 would run the repository's helpers")
	}
	for _, key := range keys {
		g.settings = append(g.settings, [2]string{key, ""})
	}
	return nil
}

// commitsSince lists the commits apart from their files, so that a large one hides no other.
func (g *git) commitsSince(ctx context.Context, since time.Time) (sections []string) {
	for _, list := range []struct {
		title string
		args  []string
	}{
		{"Committed since the work began, latest first:", []string{"--format=%h %s"}},
		{"Changed by those commits:", []string{"--format=", "--name-status", "--no-renames"}},
	} {
		found, err := g.run(ctx, append([]string{"log", fmt.Sprintf("--since=@%d +0000", since.Unix()), "--no-show-signature"}, list.args...)...)
		if err != nil {
			return append(sections, list.title+" unknown, as "+err.Error())
		}
		if len(found) == 0 {
			break
		}
		sections = append(sections, list.title+"\n"+strings.Join(found, "\n"))
	}
	return sections
}

// run returns an excerpt of a command's output.
func (g *git) run(ctx context.Context, args ...string) ([]string, error) {
	env := append(slices.Clone(g.env), fmt.Sprint("GIT_CONFIG_COUNT=", len(g.settings)))
	for i, setting := range g.settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	spec := proc.Spec{Argv: append([]string{"git", "--no-pager"}, args...), Env: env, Dir: g.dir, Wiring: proc.Piped, StopSignal: syscall.SIGKILL}
	var output excerpt
	exit, err := proc.Stream(ctx, spec, func(line lines.Line) { output.add(string(line.Text)) })
	switch {
	case ctx.Err() != nil:
		return nil, errors.New("git took too long")
	case err != nil:
		return nil, errors.New("git cannot be run")
	case exit.Code == 1 && exit.Stderr == "":
		return nil, errNoMatch
	case exit.Code != 0:
		reason, _, _ := strings.Cut(exit.Stderr, "\n")
		return nil, errors.New("git failed: " + reason)
	}
	return output.lines(), nil
}

// excerpt is an output's first distinct lines and then, if it had more, one that counts them.
type excerpt struct {
	first []string
	more  int
}

func (e *excerpt) add(line string) {
	switch {
	case line == "" || slices.Contains(e.first, line):
	case len(e.first) < maxGitLines:
		e.first = append(e.first, line)
	default:
		e.more++
	}
}

func (e *excerpt) lines() []string {
	if e.more == 0 {
		return e.first
	}
	return append(e.first, fmt.Sprintf("and %d more", e.more))
}
