package proc

import (
	"syscall"
	"time"
)

// Process is a process that need not be the launcher's own child, such as the
// CLI in a tmux pane. A later process with the same pid is never taken for it.
type Process struct {
	Pid  int
	Name string

	parent, session int
	started         int64 // in the system's own unit
	ended           bool  // a zombie
}

// Find returns the process with that pid, if it runs.
func Find(pid int) (Process, bool) {
	p, err := readProcess(pid)
	return p, err == nil && !p.ended
}

// Running says whether the process has not ended yet.
func (p Process) Running() bool {
	now, ok := Find(p.Pid)
	return ok && now.started == p.started
}

// Signal signals the process, if it still runs.
func (p Process) Signal(signal syscall.Signal) {
	if p.Pid > 1 && p.Running() {
		_ = syscall.Kill(p.Pid, signal)
	}
}

// Stop sends signal and waits for the process to end, sending SIGKILL after
// the grace. It says whether the process ended before that.
func (p Process) Stop(signal syscall.Signal, grace time.Duration) bool {
	p.Signal(signal)
	if p.endsWithin(grace) {
		return true
	}
	p.Signal(syscall.SIGKILL)
	p.endsWithin(killPatience)
	return false
}

func (p Process) endsWithin(limit time.Duration) bool {
	const pause = 10 * time.Millisecond
	for deadline := time.Now().Add(limit); p.Running(); time.Sleep(pause) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
