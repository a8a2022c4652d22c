package proc

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The test binary also plays a launcher, for what needs a process of its own.
const roleVariable = "PROC_TEST_ROLE"

func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "launcher":
		playLauncher(Spec{Argv: os.Args[1:], Env: plainEnv(), Marker: os.Getenv("MARKER")})
	case "init":
		playInit()
	case "reaper":
		playReaper()
	default:
		os.Exit(m.Run())
	}
}

// playLauncher passes a child's stdout on, then names what it had to end.
func playLauncher(spec Spec) {
	defer Adopt()()
	spec.Wiring = Piped
	child, err := Start(spec)
	if err != nil {
		panic(err)
	}
	_, _ = io.Copy(os.Stdout, child.Stdout)
	fmt.Println("leftovers", len(child.Wait().Leftovers))
}

func playInit() {
	child, err := Start(Spec{Argv: os.Args[1:], Env: plainEnv(), Wiring: Inherited})
	if err != nil {
		os.Exit(StartStatus(err))
	}
	os.Exit(child.Wait().Code)
}

// playReaper runs children with known statuses beside one that makes orphans,
// and waits until no zombie is left.
func playReaper() {
	defer Adopt()()
	maker, err := Start(shell(`while :; do (true &); done`))
	if err != nil {
		panic(err)
	}
	for i := range 60 {
		if _, exit, _ := Output(context.Background(), shell("exit "+strconv.Itoa(i))); exit.Code != i {
			fmt.Println("child", i, "gave", exit)
		}
	}
	maker.Stop()
	for peekExited() != 0 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("reaped")
}

func plainEnv() []string { return []string{"PATH=/usr/bin:/bin:/opt/homebrew/bin:/usr/local/bin"} }

func shell(script string) Spec {
	return Spec{Argv: []string{"sh", "-c", script}, Env: plainEnv(), Wiring: Piped}
}

func role(t *testing.T, name string, argv ...string) Spec {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return Spec{Argv: append([]string{self}, argv...), Env: append(plainEnv(), roleVariable+"="+name), Wiring: Piped}
}

// running is a child whose stdout a test reads line by line.
type running struct {
	*Child
	t     *testing.T
	lines *bufio.Reader
}

func start(t *testing.T, spec Spec) running {
	t.Helper()
	child, err := Start(spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		child.Stop()
		if child.Stdout != nil {
			child.Stdout.Close()
		}
	})
	return running{child, t, bufio.NewReader(child.Stdout)}
}

func (r running) line() string {
	r.t.Helper()
	line, err := r.lines.ReadString('\n')
	if err != nil {
		r.t.Fatalf("no line: %v; stderr: %s", err, r.Stderr())
	}
	return strings.TrimSpace(line)
}

// process reads a line that holds a pid.
func (r running) process() Process {
	r.t.Helper()
	line := r.line()
	pid, _ := strconv.Atoi(line)
	p, ok := Find(pid)
	if !ok {
		r.t.Fatalf("%q names no running process", line)
	}
	r.t.Cleanup(func() { p.Signal(syscall.SIGKILL) })
	return p
}

func assertEnded(t *testing.T, processes ...Process) {
	t.Helper()
	for _, p := range processes {
		if p.Running() {
			t.Errorf("process %d (%s) still runs", p.Pid, p.Name)
		}
	}
}

// Scripts that print their pid once they are set up, and stay.
const (
	sleeper     = `sh -c 'echo $$; exec sleep 600'`
	deafSleeper = `sh -c 'trap "" TERM INT HUP; echo $$; exec sleep 600'`
)

// patience is a grace that only a hang outlasts.
const patience = time.Minute
