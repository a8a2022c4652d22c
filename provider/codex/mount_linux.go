package codex

import "golang.org/x/sys/unix"

// isMountPoint says whether something is mounted at path, as a container mounts a single file.
func isMountPoint(path string) bool {
	var info unix.Statx_t
	return unix.Statx(unix.AT_FDCWD, path, 0, 0, &info) == nil && info.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}
