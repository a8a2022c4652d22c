package codex

// isMountPoint is false, as macOS mounts no single files.
func isMountPoint(string) bool { return false }
