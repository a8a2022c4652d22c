package proc

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// noteInterval is zero: Linux needs no listing during a run, since orphans
// show their mark.
const noteInterval = 0

// checkProcMount guards against the /proc of another PID namespace, whose
// numbers would name the wrong processes.
var checkProcMount = sync.OnceValue(func() error {
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc is not mounted for this PID namespace")
	}
	return nil
})

func listProcesses() ([]Process, error) {
	if err := checkProcMount(); err != nil {
		return nil, err
	}
	names, err := readNames("/proc")
	var all []Process
	for _, name := range names {
		if pid, notPid := strconv.Atoi(name); notPid == nil {
			if p, gone := readProcess(pid); gone == nil {
				all = append(all, p)
			}
		}
	}
	return all, err
}

func readNames(path string) ([]string, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	return dir.Readdirnames(0)
}

func readProcess(pid int) (Process, error) {
	if err := checkProcMount(); err != nil {
		return Process{}, err
	}
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return Process{}, err
	}
	return parseStat(pid, stat)
}

// parseStat reads /proc/PID/stat, in which the name may hold any character.
func parseStat(pid int, stat []byte) (Process, error) {
	const state, parent, session, threads, started = 0, 1, 3, 17, 19 // after the name
	open, shut := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	fields := strings.Fields(string(stat[shut+1:]))
	if open < 0 || shut < open || len(fields) <= started {
		return Process{}, errors.New("malformed process status")
	}
	p := Process{Pid: pid, Name: string(stat[open+1 : shut])}
	p.parent, _ = strconv.Atoi(fields[parent])
	p.session, _ = strconv.Atoi(fields[session])
	p.started, _ = strconv.ParseInt(fields[started], 10, 64)
	// A process whose first thread has exited shows as a zombie while others run.
	p.ended = fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1"
	return p, nil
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

// ownChildren lists the launcher's children, if the kernel offers that.
func ownChildren() (pids []int, ok bool) {
	threads, err := readNames("/proc/self/task")
	if err != nil || checkProcMount() != nil {
		return nil, false
	}
	for _, thread := range threads {
		list, err := os.ReadFile("/proc/self/task/" + thread + "/children")
		if err != nil {
			return nil, false
		}
		for field := range strings.FieldsSeq(string(list)) {
			pid, _ := strconv.Atoi(field)
			pids = append(pids, pid)
		}
	}
	return pids, true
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
