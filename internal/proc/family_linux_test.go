package proc

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// unstamped runs a command without the stamp that it would inherit.
const unstamped = `bash -c 'ulimit -S -x 9; exec "$@"' - `

// leaving starts a child that runs a command in the background and exits when
// its stdin is closed.
func leaving(t *testing.T, command, marker string) (running, Process) {
	t.Helper()
	spec := shell(`read -r _; (` + command + ` &); read -r _`)
	spec.Wiring, spec.Marker, spec.Grace = Duplex, marker, 100*time.Millisecond
	child := start(t, spec)
	fmt.Fprintln(child.Stdin) // only now does it have its stamp
	return child, child.process()
}

func TestWhatAChildLeavesIsEndedAndNothingElse(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"known by its environment": unstamped + "setsid " + deafSleeper,
		"known by its session":     unstamped + "env -i " + deafSleeper,
		"known by its stamp":       "env -i setsid " + deafSleeper,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			marker := rand.Text()
			child, left := leaving(t, command, marker)
			_, siblings := leaving(t, command, marker)
			child.Stdin.Close()
			if exit := child.Wait(); len(exit.Leftovers) != 1 || exit.SweepErr != nil {
				t.Errorf("got %#v", exit)
			}
			assertEnded(t, left)
			if !siblings.Running() {
				t.Error("another child's process was ended")
			}
		})
	}
}

func TestStopFindsADescendantWithNeitherSessionNorMark(t *testing.T) {
	t.Parallel()
	spec := shell(unstamped + `env -i setsid ` + deafSleeper + ` & wait`)
	spec.Grace = 100 * time.Millisecond
	child := start(t, spec)
	hidden := child.process()
	child.Stop()
	assertEnded(t, hidden)
}

func TestALauncherThatAdoptsOrphansStillEndsThem(t *testing.T) {
	t.Parallel()
	gate := filepath.Join(t.TempDir(), "gate")
	launcher := start(t, role(t, "launcher", "sh", "-c", `(setsid `+sleeper+` &); until test -e "$0"; do sleep 0.01; done`, gate))
	launcher.process()
	writeFile(t, filepath.Dir(gate), "gate", "", 0o600)
	if got := launcher.line(); got != "leftovers 1" {
		t.Errorf("got %q", got)
	}
}

func TestOrphansAreReapedAndNoStatusIsStolen(t *testing.T) {
	t.Parallel()
	if got := start(t, role(t, "reaper")).line(); got != "reaped" {
		t.Errorf("got %q", got)
	}
}

// killedLauncher runs a script under a launcher, reads the pids that it prints
// and kills the launcher. Nothing sweeps up after it.
func killedLauncher(t *testing.T, marker string, count int, argv ...string) []Process {
	t.Helper()
	spec := role(t, "launcher", argv...)
	cmd := &exec.Cmd{Path: spec.Argv[0], Args: spec.Argv, Env: append(spec.Env, "MARKER="+marker)}
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start the launcher: ", err)
	}
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	launcher := running{Child: &Child{}, t: t, lines: bufio.NewReader(stdout)}
	processes := make([]Process, count)
	for i := range processes {
		processes[i] = launcher.process()
	}
	return processes
}

func TestAChildStopsWhenItsLauncherIsKilled(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "s")
	for name, script := range map[string]string{
		"directly":        "exec " + sleeper,
		"under a wrapper": sleeper + "; exit",
		"under tmux": `(until tmux -N -S "$0" new-session -d -P -F '#{pane_pid}' sleep 600; do sleep 0.01; done) &
			exec tmux -D -S "$0" -f /dev/null`,
	} {
		if cli := killedLauncher(t, "", 1, "sh", "-c", script, socket)[0]; !cli.endsWithin(patience) {
			t.Errorf("%s: it works on", name)
		}
	}
}

func TestSweepEndsADeadLaunchersAttemptGentlyAndNoOther(t *testing.T) {
	t.Parallel()
	marker, totals := "odd marker "+rand.Text(), filepath.Join(t.TempDir(), "totals")
	left := killedLauncher(t, marker, 2, "sh", "-c",
		`setsid sh -c 'trap "touch $0; exit" TERM; echo $$; while :; do sleep 0.02; done' "$0" 2>/dev/null &
		setsid `+deafSleeper+` & wait`, totals)
	_, other := leaving(t, "setsid "+sleeper, marker+"2")
	if err := Sweep(t.Context(), ""); err != nil || !left[0].Running() || !left[1].Running() {
		t.Fatalf("nothing is left to sweep: %v", err)
	}
	if err := Sweep(t.Context(), marker); err != nil {
		t.Fatal(err)
	}
	assertEnded(t, left...)
	if _, err := os.Stat(totals); err != nil {
		t.Errorf("there was no SIGTERM first: %v", err)
	}
	if !other.Running() {
		t.Error("another attempt's process was ended")
	}
}

func TestSweepKnowsAProcessByItsStampAlone(t *testing.T) {
	t.Parallel()
	marker := rand.Text()
	_, left := leaving(t, "env -i setsid "+sleeper, marker)
	if err := Sweep(t.Context(), marker); err != nil {
		t.Fatal(err)
	}
	assertEnded(t, left)
}

func TestANestedLaunchersProcessesBelongToTheOuterAttemptToo(t *testing.T) {
	t.Parallel()
	spec := role(t, "launcher", "sh", "-c", `(setsid `+sleeper+` &); exec sleep 600`)
	spec.Marker = rand.Text()
	inner := start(t, spec)
	left := inner.process()
	inner.Signal(syscall.SIGKILL)
	inner.Wait()
	assertEnded(t, left)
}

func TestAProcessIsNotTakenForAnEarlierOneWithItsPid(t *testing.T) {
	t.Parallel()
	child := start(t, shell(sleeper+`; echo $?`))
	inner := child.process()
	if inner.parent != child.Pid() {
		t.Errorf("its parent is %d, want %d", inner.parent, child.Pid())
	}
	earlier := inner
	earlier.started--
	earlier.Signal(syscall.SIGKILL)
	if !inner.Stop(syscall.SIGTERM, patience) {
		t.Error("it did not end gently")
	}
	if got := child.line(); got != "143" {
		t.Errorf("it ended with status %s", got)
	}
}

func TestANameCannotPassForAStatus(t *testing.T) {
	t.Parallel()
	const name = "a) Z 1 (b"
	child := start(t, shell(`printf '`+name+`' >/proc/$$/comm; echo named; sleep 600; :`))
	child.line()
	found, running := Find(child.Pid())
	if diff := cmp.Diff([]any{name, os.Getpid(), child.Pid(), true}, []any{found.Name, found.parent, found.session, running}); diff != "" {
		t.Errorf("name, parent, session and running (-want +got):\n%s", diff)
	}
}
