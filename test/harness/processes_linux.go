package harness

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// processesWith finds the processes whose environment has one of entries.
func processesWith(entries ...string) (map[int]string, error) {
	dirs, err := os.ReadDir("/proc")
	found := map[int]string{}
	for _, dir := range dirs {
		pid, notProcess := strconv.Atoi(dir.Name())
		if notProcess != nil {
			continue
		}
		environ, _ := os.ReadFile("/proc/" + dir.Name() + "/environ") // empty for a zombie or another user's
		if slices.ContainsFunc(entries, func(entry string) bool { return bytes.Contains(environ, []byte(entry+"\x00")) }) {
			command, _ := os.ReadFile("/proc/" + dir.Name() + "/cmdline")
			found[pid] = strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return found, err
}

// ChildrenOf returns the pids of a process's children.
func ChildrenOf(pid int) []int {
	all, _ := procfs.AllProcs()
	var children []int
	for _, process := range all {
		if stat, gone := process.Stat(); gone == nil && stat.PPID == pid {
			children = append(children, stat.PID)
		}
	}
	return children
}
