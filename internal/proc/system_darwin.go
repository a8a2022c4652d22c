package proc

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// noteInterval is how often a child's descendants are noted. On macOS orphans
// go to launchd, and the system's own binaries hide their environment.
const noteInterval = time.Second

func listProcesses() ([]Process, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	all := make([]Process, len(infos))
	for i := range infos {
		all[i] = fromKernel(&infos[i])
	}
	return all, err
}

func readProcess(pid int) (Process, error) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return Process{}, err
	}
	return fromKernel(info), nil
}

func fromKernel(info *unix.KinfoProc) Process {
	const zombie = 5 // SZOMB
	pid := int(info.Proc.P_pid)
	session, _ := unix.Getsid(pid)
	return Process{
		Pid:     pid,
		Name:    unix.ByteSliceToString(info.Proc.P_comm[:]),
		parent:  int(info.Eproc.Ppid),
		session: session,
		started: info.Proc.P_starttime.Nano(),
		ended:   info.Proc.P_stat == zombie,
	}
}

// readEnviron returns the arguments too, which does a search for a mark no harm.
func readEnviron(pid int) []byte {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return block
}

// macOS has no spare resource limit to hold a stamp.
func writeStamp(int, uint64) {}
func readStamp(int) uint64   { return 0 }

// macOS has no subreaper, so there are no orphans to list or reap.
func setSubreaper(bool) bool      { return false }
func childPids(int) ([]int, bool) { return nil, false }
func peekExited() int             { return 0 }

// widePipe is an ordinary one: macOS sizes its pipes itself.
func widePipe() (ours, theirs *os.File, err error) { return os.Pipe() }

func readArgv(int) []string { return nil }
