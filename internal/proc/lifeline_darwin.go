package proc

import (
	"io"
	"os/exec"
	"strconv"
	"syscall"
)

// watchScript signals a process group if its stdin ends without a line.
const watchScript = `read -r _ || kill -"$1" -"$2"`

// lifeline stops a child when the launcher dies. macOS has no parent-death
// signal, so a shell in a session of its own waits on a pipe from the launcher.
type lifeline struct {
	signal syscall.Signal
	shell  *exec.Cmd
	pipe   io.WriteCloser
}

func newLifeline(_ *exec.Cmd, signal syscall.Signal) *lifeline {
	return &lifeline{signal: signal}
}

// attach starts the shell. Where that fails, the next launcher's Sweep remains.
func (l *lifeline) attach(pid int) {
	shell := &exec.Cmd{
		Path:        "/bin/sh",
		Args:        []string{"sh", "-c", watchScript, "sh", strconv.Itoa(int(l.signal)), strconv.Itoa(pid)},
		Env:         []string{},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if pipe, err := shell.StdinPipe(); err == nil && shell.Start() == nil {
		l.shell, l.pipe = shell, pipe
	}
}

func (l *lifeline) release() {
	if l.shell != nil {
		_, _ = io.WriteString(l.pipe, "\n")
		_ = l.shell.Wait()
	}
}
