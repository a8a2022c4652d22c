package history

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
)

const (
	chunkBytes   = 256 << 10
	maxLineBytes = 16 << 20
)

// readBackward visits a file's lines, last first, until visit returns false. It
// leaves out a last line with no end, which may still be being written. Of a
// line over maxLineBytes, visit sees only a part.
func readBackward(path string, visit func(line []byte) bool) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	buffer, isLast := make([]byte, chunkBytes), true
	for end > 0 {
		start := max(0, end-int64(len(buffer)))
		count, err := file.ReadAt(buffer[:end-start], start)
		if err != nil && !errors.Is(err, io.EOF) { // an append that fails is cut off again
			return err
		}
		lines := bytes.Split(buffer[:count], []byte("\n"))
		switch {
		case start > 0 && len(lines) == 1 && len(buffer) < maxLineBytes:
			buffer = make([]byte, 2*len(buffer))
			continue
		case start > 0 && len(lines) > 1: // the first began before this chunk, so the next one ends with it
			start, lines = start+int64(len(lines[0])), lines[1:]
		}
		for _, line := range slices.Backward(lines) {
			if !isLast && len(line) > 0 && !visit(line) {
				return nil
			}
			isLast = false
		}
		end = start
	}
	return nil
}
