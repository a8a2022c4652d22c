package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// markerVariable is inherited by all that starts in a world, and names the world.
const markerVariable = "TEST_WORLD"

// Strays returns the command lines, by pid, of the world's live processes other
// than those that the test itself started.
func (w *World) Strays() map[int]string {
	w.T.Helper()
	// HOME finds a child that was given a bare environment, as MCP servers are.
	strays, err := processesWith(markerVariable+"="+w.Dir, "HOME="+w.Home)
	check(w.T, err)
	for _, process := range w.started() {
		if process.Running() {
			delete(strays, process.Pid())
		}
	}
	return strays
}

// AssertNothingLeft checks that no process, socket or temporary file outlives
// the runs so far. It does not wait: a run that has returned has cleaned up.
func (w *World) AssertNothingLeft() {
	w.T.Helper()
	for pid, command := range w.Strays() {
		w.T.Errorf("process %d is left: %s", pid, command)
	}
	check(w.T, filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Type()&(fs.ModeSocket|fs.ModeNamedPipe) != 0 && !strings.HasPrefix(path, w.Work+"/"):
			w.T.Errorf("socket or pipe %s is left", path)
		case filepath.Dir(path) == w.Tmp && !belongsToCLI(entry.Name()):
			w.T.Errorf("temporary file %s is left", path)
		}
		return nil
	}))
}

// belongsToCLI names what the CLIs themselves keep in TMPDIR from run to run.
func belongsToCLI(name string) bool {
	return strings.HasPrefix(name, "codex-")
}

func (w *World) killStrays() {
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		strays := w.Strays()
		if len(strays) == 0 {
			return
		}
		for pid := range strays {
			if pid > 1 && pid != os.Getpid() {
				_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
			}
		}
	}
}
