package harness

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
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
