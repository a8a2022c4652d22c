package brief

import (
	"context"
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
	maxCommits  = "--max-count=20"
)

// git reads a repository that an agent may have written to. It changes nothing
// there, and starts none of the programs that the repository's config can name.
type git struct {
	dir      string
	env      []string
	settings [][2]string
}

// GitState describes a workdir's branch, its changed files and the commits made
// since a time. It is not yet masked, and is empty outside a repository.
func GitState(ctx context.Context, dir string, environ []string, since time.Time) string {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	g := git{dir: dir, settings: [][2]string{{"core.fsmonitor", "false"}, {"core.hooksPath", "/dev/null"}, {"protocol.allow", "never"}, {"core.quotePath", "false"}}}
	g.env = slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		return !strings.HasPrefix(entry, "PATH=") && !strings.HasPrefix(entry, "HOME=") && !strings.HasPrefix(entry, "XDG_CONFIG_HOME=")
	})
	g.env = append(g.env, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C")

	// To tell whether a file has changed, git would run it through its filter.
	filters, more, _ := g.run(ctx, "config", "--name-only", "--get-regexp", `^filter\..*\.(clean|process|required)$`)
	if more > 0 {
		return ""
	}
	for _, key := range filters {
		g.settings = append(g.settings, [2]string{key, ""})
	}
	status, more, ok := g.run(ctx, "status", "--porcelain", "--branch", "--ignore-submodules=all", "--no-renames")
	if ctx.Err() != nil {
		return "It is unknown, as git took too long."
	}
	if !ok || len(status) == 0 {
		return ""
	}
	state := []string{"Branch: " + strings.TrimPrefix(status[0], "## ")}
	if len(status) > 1 {
		state = append(append(state, "Changed and not committed:"), status[1:]...)
	}
	if more > 0 {
		state = append(state, fmt.Sprintf("and %d more", more))
	}
	if since.IsZero() {
		return strings.Join(state, "\n")
	}
	commits, _, _ := g.run(ctx, "log", maxCommits, fmt.Sprintf("--since=@%d +0000", since.Unix()),
		"--no-show-signature", "--no-renames", "--name-status", "--format=%h %s")
	if len(commits) > 0 {
		state = append(append(state, "Committed since the work began, latest first:"), commits...)
	}
	return strings.Join(state, "\n")
}

// run returns a command's first lines, and how many more it had.
func (g git) run(ctx context.Context, args ...string) (first []string, more int, ok bool) {
	env := append(slices.Clone(g.env), fmt.Sprint("GIT_CONFIG_COUNT=", len(g.settings)))
	for i, setting := range g.settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	spec := proc.Spec{Argv: append([]string{"git", "--no-pager"}, args...), Env: env, Dir: g.dir, Wiring: proc.Piped, StopSignal: syscall.SIGKILL}
	exit, err := proc.Stream(ctx, spec, func(line lines.Line) {
		switch {
		case len(line.Text) == 0:
		case len(first) < maxGitLines:
			first = append(first, string(line.Text))
		default:
			more++
		}
	})
	return first, more, err == nil && exit.Code == 0
}
