package claude

import (
	"io"
	"os"
	"strings"
	"syscall"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
)

// savedTail is the end of an output that the CLI kept in a file. What it gives goes
// to another vendor, so it reads no file outside the project's transcripts.
func savedTail(project, path string) string {
	root, err := os.OpenRoot(project)
	if err != nil {
		return ""
	}
	defer func() { _ = root.Close() }()
	file, err := root.OpenFile(strings.TrimPrefix(path, project+"/"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	size, _ := file.Seek(0, io.SeekEnd)
	end := make([]byte, min(size, provider.MaxStepText+1)) // one more, so that Tail marks the cut
	if _, err := file.ReadAt(end, size-int64(len(end))); err != nil {
		return ""
	}
	return plaintext.Tail(string(end), provider.MaxStepText)
}
