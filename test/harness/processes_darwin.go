package harness

import (
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// processesWith finds the processes whose environment has one of entries.
func processesWith(entries ...string) (map[int]string, error) {
	listing, err := exec.Command("/bin/ps", "-xEww", "-o", "pid=,command=").Output()
	found := map[int]string{}
	for line := range strings.Lines(string(listing)) {
		words := strings.Fields(line)
		if !slices.ContainsFunc(words, func(word string) bool { return slices.Contains(entries, word) }) {
			continue
		}
		if pid, notProcess := strconv.Atoi(words[0]); notProcess == nil {
			found[pid] = words[1]
		}
	}
	return found, err
}

// ChildrenOf returns the pids of a process's children.
func ChildrenOf(pid int) []int {
	listing, _ := exec.Command("/usr/bin/pgrep", "-P", strconv.Itoa(pid)).Output() // it fails if there is none
	var children []int
	for word := range strings.FieldsSeq(string(listing)) {
		if child, err := strconv.Atoi(word); err == nil {
			children = append(children, child)
		}
	}
	return children
}
