package proc

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// lifeline stops a child when the launcher dies. The parent-death signal
// reaches the child alone, which may be a wrapper script. So the child also
// inherits a pipe that only the launcher can write to, set up for the kernel to
// signal the child's whole process group when that end closes.
type lifeline struct {
	signal       syscall.Signal
	theirs, ours *os.File
}

func newLifeline(cmd *exec.Cmd, signal syscall.Signal) *lifeline {
	cmd.SysProcAttr.Pdeathsig = signal
	line := &lifeline{signal: signal}
	if theirs, ours, err := os.Pipe(); err == nil {
		line.theirs, line.ours = theirs, ours
		cmd.ExtraFiles = []*os.File{theirs}
	}
	return line
}

// attach arms the pipe. Where that fails, the parent-death signal remains.
func (l *lifeline) attach(pid int) {
	if l.theirs == nil {
		return
	}
	defer func() { _ = l.theirs.Close() }()
	for _, step := range [][2]int{{unix.F_SETSIG, int(l.signal)}, {unix.F_SETOWN, -pid}, {unix.F_SETFL, unix.O_ASYNC}} {
		if _, err := unix.FcntlInt(l.theirs.Fd(), step[0], step[1]); err != nil {
			return
		}
	}
}

func (l *lifeline) release() {
	_ = l.theirs.Close()
	_ = l.ours.Close()
}
