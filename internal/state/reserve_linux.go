package state

import (
	"os"

	"golang.org/x/sys/unix"
)

// reserve claims disk space for later writes, and leaves the file's size as it is.
func reserve(file *os.File, offset, size int64) error {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, size)
}
