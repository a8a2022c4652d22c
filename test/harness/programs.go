package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// Root is the checkout's directory.
func Root(t T) string {
	t.Helper()
	root, err := findRoot()
	check(t, err)
	return root
}

var findRoot = sync.OnceValues(func() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("no go.mod above the current directory: run this inside the checkout"), err)
})

// Launcher is the binary under test: $TEST_LAUNCHER, else one built from the checkout.
func Launcher(t T) string {
	t.Helper()
	if path := os.Getenv("TEST_LAUNCHER"); path != "" {
		return path
	}
	return build(t, "cmd/launcher", raceEnabled())
}

// Program builds a main package of the checkout, such as "test/fakecli", once
// per process, and returns its path. A program that is in the directory
// $TEST_PROGRAMS is taken from there, so that all test packages share one build.
func Program(t T, pkg string) string {
	t.Helper()
	if dir := os.Getenv("TEST_PROGRAMS"); dir != "" {
		path := filepath.Join(dir, filepath.Base(pkg))
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return build(t, pkg, false)
}

var programs struct {
	sync.Mutex
	builds map[string]func() (string, error)
	dirs   []string
}

func build(t T, pkg string, race bool) string {
	t.Helper()
	root := Root(t)
	key := fmt.Sprint(pkg, race)
	programs.Lock()
	if programs.builds == nil {
		programs.builds = map[string]func() (string, error){}
	}
	once := programs.builds[key]
	if once == nil {
		once = sync.OnceValues(func() (string, error) { return compile(root, pkg, race) })
		programs.builds[key] = once
	}
	programs.Unlock()

	path, err := once()
	check(t, err)
	return path
}

func compile(root, pkg string, race bool) (string, error) {
	dir, err := os.MkdirTemp("", "launcher-build-")
	if err != nil {
		return "", err
	}
	programs.Lock()
	programs.dirs = append(programs.dirs, dir)
	programs.Unlock()

	path := filepath.Join(dir, filepath.Base(pkg))
	// Leaving out the debugger's tables halves the time to link.
	cmd := exec.Command("go", "build", fmt.Sprintf("-race=%t", race), "-buildvcs=false", "-ldflags=-w", "-o", path, "./"+pkg)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", pkg, err, output)
	}
	return path, os.Chmod(dir, 0o755) // a test may run it as another user
}

// RemovePrograms deletes what Launcher and Program have built.
func RemovePrograms() {
	programs.Lock()
	defer programs.Unlock()
	for _, dir := range programs.dirs {
		_ = os.RemoveAll(dir)
	}
	programs.builds, programs.dirs = nil, nil
}

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// shellTools is what the CLIs and the tests' scripts may find on a world's PATH.
const shellTools = `awk basename bash cat chmod cp cut date dirname echo env expr false find getconf git grep
	head hostname id kill ln locale ls mkdir mkfifo mktemp mv nohup pgrep printenv printf ps pwd readlink rm rmdir
	sed seq setsid sh sleep sort stat stty tail tee test tmux touch tr true uname wc which whoami xargs yes`

// machineTools maps the names on a world's PATH to this machine's programs.
var machineTools = sync.OnceValues(func() (map[string]string, error) {
	// A version manager's shim would not work in an empty environment.
	node, err := exec.Command("node", "-p", "process.execPath").Output()
	if err != nil {
		return nil, fmt.Errorf("the tests need Node on PATH: %w", err)
	}
	tools := map[string]string{"node": strings.TrimSpace(string(node))}
	for name := range strings.FieldsSeq(shellTools) {
		if path, err := exec.LookPath(name); err == nil {
			tools[name] = path
		}
	}
	for _, name := range []string{"bash", "git"} {
		if tools[name] == "" {
			return nil, fmt.Errorf("the tests need %s on PATH", name)
		}
	}
	return tools, nil
})
