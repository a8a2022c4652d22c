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
