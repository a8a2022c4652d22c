package claude

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/skim"
)

// previewMark begins a result that has only the start of an output, and names the file that has it all.
const previewMark = "<persisted-output>"

// outputOf is the end of a tool's output. A tool can print a preview too, so only this session's files are believed.
func (a *account) outputOf(result *block) string {
	output := skim.New(result.Result).ContentTail(provider.MaxStepText)
	if !strings.HasPrefix(output, previewMark) {
		return output
	}
	_, path, _ := strings.Cut(output, " saved to: ")
	path, _, _ = strings.Cut(path, "\n")
	dir := filepath.Dir(path)
	if !strings.HasSuffix(dir, "/"+a.Session+"/tool-results") {
		return output
	}
	return cmp.Or(savedTail(dir, path), output)
}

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
