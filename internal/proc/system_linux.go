package proc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// noteInterval is zero: Linux needs no listing during a run, since orphans
// show their mark.
const noteInterval = 0

// procMount refuses the /proc of another PID namespace, whose numbers would
// name the wrong processes.
var procMount = sync.OnceValues(func() (procfs.FS, error) {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return procfs.FS{}, errors.New("/proc is not mounted for this PID namespace")
	}
	return procfs.NewDefaultFS()
})

func listProcesses() ([]Process, error) {
	mount, err := procMount()
	if err != nil {
		return nil, err
	}
	entries, err := mount.AllProcs()
	var all []Process
	for _, entry := range entries {
		if p, gone := readProcess(entry.PID); gone == nil {
			all = append(all, p)
		}
	}
	return all, err
}

// readProcess picks its fields from the stat file. procfs would scan all forty, at several
// times the cost, and a sweep reads every process on the machine twice or more.
func readProcess(pid int) (Process, error) {
	if _, err := procMount(); err != nil {
		return Process{}, err
	}
	data, err := readProcFile("/proc/"+strconv.Itoa(pid)+"/stat", nil)
	if err != nil {
		return Process{}, err
	}
	return parseStat(pid, data)
}

func parseStat(pid int, data []byte) (Process, error) {
	const state, parent, session, threads, started = 0, 1, 3, 17, 19 // counted from the name's end
	_, line, _ := strings.Cut(string(data), "(")
	nameEnd := strings.LastIndex(line, ") ") // the name may hold any byte
	fields := strings.SplitN(line[min(nameEnd+2, len(line)):], " ", started+2)
	if nameEnd < 0 || len(fields) <= started {
		return Process{}, fmt.Errorf("the stat file of process %d is cut short", pid)
	}
	p := Process{Pid: pid, Name: line[:nameEnd]}
	// A process whose first thread has exited shows as a zombie while others run.
	p.ended = fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1"
	var faults [3]error
	p.parent, faults[0] = strconv.Atoi(fields[parent])
	p.session, faults[1] = strconv.Atoi(fields[session])
	p.started, faults[2] = strconv.ParseInt(fields[started], 10, 64)
	return p, errors.Join(faults[:]...)
}

func readEnviron(pid int) []byte {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return environ
}

// stampLimit holds a process's stamp. Linux has not enforced this limit since
// 2.4, yet it is inherited through fork, exec and setsid like any other.
const stampLimit = unix.RLIMIT_LOCKS

// writeStamp does nothing under a hard limit; the other signs remain.
func writeStamp(pid int, stamp uint64) {
	var limit unix.Rlimit
	if unix.Prlimit(pid, stampLimit, nil, &limit) == nil {
		limit.Cur = stamp
		_ = unix.Prlimit(pid, stampLimit, &limit, nil)
	}
}

func readStamp(pid int) uint64 {
	var limit unix.Rlimit
	_ = unix.Prlimit(pid, stampLimit, nil, &limit) // zero is no stamp
	return limit.Cur
}

// childPids lists a process's children, if the kernel offers that.
func childPids(parent int) (pids []int, ok bool) {
	if _, err := procMount(); err != nil {
		return nil, false
	}
	tasks := "/proc/" + strconv.Itoa(parent) + "/task/"
	threads, err := os.ReadDir(tasks)
	ok = err == nil
	var list []byte
	for _, thread := range threads {
		list, err = readProcFile(tasks+thread.Name()+"/children", list[:0])
		ok = ok && err == nil
		for field := range strings.FieldsSeq(string(list)) {
			pid, _ := strconv.Atoi(field)
			pids = append(pids, pid)
		}
	}
	return pids, ok
}

// readProcFile appends a file to data. os.ReadFile would make three times the
// system calls, for each of a CLI's many threads.
func readProcFile(path string, data []byte) ([]byte, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return data, err
	}
	defer func() { _ = unix.Close(fd) }()
	for {
		data = slices.Grow(data, 512)
		n, err := unix.Read(fd, data[len(data):cap(data)])
		if n <= 0 {
			return data, err
		}
		data = data[:len(data)+n]
	}
}

func readArgv(pid int) []string {
	line, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")
}

func setSubreaper(on bool) bool {
	var value uintptr
	if on {
		value = 1
	}
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, value, 0, 0, 0) == nil || os.Getpid() == 1
}

// peekExited returns the pid of an exited child, or zero, and leaves its
// status to be taken.
func peekExited() int {
	// The start of a siginfo_t for SIGCHLD, which unix.Siginfo keeps opaque.
	type childInfo struct {
		_   [3]int32
		_   [0]uintptr
		pid int32
	}
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil {
		return 0
	}
	return int((*childInfo)(unsafe.Pointer(&info)).pid)
}

// widePipe lets a child write well ahead, so that it and its reader do not wait
// for each other at every 64 KiB.
func widePipe() (ours, theirs *os.File, err error) {
	const size = 256 << 10 // no more: all of a user's pipes share 64 MiB
	if ours, theirs, err = os.Pipe(); err == nil {
		_, _ = unix.FcntlInt(theirs.Fd(), unix.F_SETPIPE_SZ, size) // past the user's quota it stays as it is
	}
	return ours, theirs, err
}
