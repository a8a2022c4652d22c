package codex

import (
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/klauspost/compress/zstd"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/provider/internal/intake"
)

const (
	compressedSuffix = ".zst"
	// maxWindow bounds the memory for reading a compressed rollout, as zstd's own tools do.
	maxWindow = 128 << 20
)

// rolloutFile is a position in a rollout. Codex compresses one that has gone
// cold, and unpacks it to resume it; Path and Offset are those of the plain form.
type rolloutFile struct {
	intake.Tail
	// unpacked says that the compressed form was read to its end, and damaged that it could not be.
	unpacked, damaged bool
}

func rolloutAt(path string) rolloutFile { return rolloutFile{Tail: intake.Tail{Path: path}} }

// Lines yields the lines that were added since the last call.
func (r *rolloutFile) Lines(yield func(line []byte) bool) {
	if _, err := os.Lstat(r.Path); err == nil {
		r.Tail.Lines(yield)
		return
	}
	if r.unpacked || r.damaged {
		return
	}
	content, done, err := unpack(r.Path)
	if err != nil {
		return
	}
	defer done()
	if _, err = io.CopyN(io.Discard, content, r.Offset); err != nil {
		r.damaged = true
		return
	}
	reader := lines.NewReader(content, proc.DefaultMaxLine)
	line, err := reader.Next()
	for ; err == nil && !line.Unended; line, err = reader.Next() {
		if !yield(line.Text) {
			return
		}
		r.Offset += line.Size
	}
	r.unpacked = errors.Is(err, io.EOF)
	r.damaged = !r.unpacked
}

// atEnd says that the rollout is there, and was read to its end.
func (r *rolloutFile) atEnd() bool {
	if info, err := os.Stat(r.Path); err == nil {
		return info.Size() <= r.Offset
	}
	return r.unpacked
}

// unpack opens the compressed form of a rollout.
func unpack(path string) (content io.Reader, done func(), err error) {
	file, err := os.OpenFile(path+compressedSuffix, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	decoder, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return decoder, func() { decoder.Close(); _ = file.Close() }, nil
}

// rolloutSize is the size of a rollout's plain form, or zero if there is no such rollout.
func rolloutSize(path string) int64 {
	if path == "" {
		return 0
	}
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	content, done, err := unpack(path)
	if err != nil {
		return 0
	}
	defer done()
	size, _ := io.Copy(io.Discard, content) // Codex resumes no damaged one
	return size
}

// statRollout describes whichever form of a rollout is there.
func statRollout(path string) (os.FileInfo, error) {
	if info, err := os.Stat(path); err == nil {
		return info, nil
	}
	return os.Stat(path + compressedSuffix)
}
