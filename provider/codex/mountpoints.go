package codex

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"rig.internal/launcher/internal/disk"
)

// guardedNames are what Codex's Linux sandbox keeps read-only in each writable
// directory. For one that is missing it makes an empty mount point, and a
// command that is cut off leaves that behind. An empty .git misleads other tools.
var guardedNames = []string{".git", ".codex", ".agents", ".aws"}

// mountPoints says where a sandboxed attempt may leave them.
type mountPoints struct {
	Roots []string `json:"roots"` // the writable directories
	// Registry is Codex's own list: a directory for each mount point, named by
	// its path's hash, with a file for each process that relies on it.
	Registry string `json:"registry"`
}

func mountPointsOf(argv []string, workdir, tmpdir string) mountPoints {
	const systemTmp = "/tmp"
	tmpdir = cmp.Or(tmpdir, systemTmp)
	points := mountPoints{
		Roots:    []string{workdir, tmpdir, systemTmp},
		Registry: filepath.Join(tmpdir, fmt.Sprint("codex-bwrap-synthetic-mount-targets-", os.Geteuid())),
	}
	for _, o := range parseOptions(argv) {
		if o.name == "--add-dir" {
			points.Roots = append(points.Roots, o.value)
		}
	}
	return points
}

// removeUnused removes the mount points that the registry shows Codex made, and
// no sandbox still uses. What cannot be removed stays.
func (m mountPoints) removeUnused() {
	if entries, _ := os.ReadDir(m.Registry); len(entries) < 2 { // there is always the lock
		return
	}
	lock, err := openLock(m.Registry)
	if err != nil {
		return
	}
	defer func() { _ = lock.Close() }()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if disk.Lock(ctx, lock, syscall.LOCK_EX) != nil {
		return
	}
	for _, root := range m.Roots {
		resolved, _ := filepath.EvalSymlinks(root)
		for _, name := range guardedNames {
			m.release(filepath.Join(root, name))
			m.release(filepath.Join(cmp.Or(resolved, root), name))
		}
	}
}

// openLock opens the file whose flock guards a directory.
func openLock(dir string) (*os.File, error) {
	return os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
}

func (m mountPoints) release(path string) {
	hash := fnv.New64a()
	hash.Write([]byte(path))
	entry := filepath.Join(m.Registry, fmt.Sprintf("%016x", hash.Sum64()))
	users, _ := os.ReadDir(entry)
	made := false
	for _, user := range users {
		// To remove it now would open that path in another run's sandbox.
		if command, _ := os.ReadFile("/proc/" + user.Name() + "/cmdline"); len(command) > 0 {
			return
		}
		kind, _ := os.ReadFile(filepath.Join(entry, user.Name()))
		made = made || string(kind) == "synthetic\n"
	}
	if made {
		_ = syscall.Rmdir(path) // only if it is still empty
	}
	_ = os.RemoveAll(entry)
}
