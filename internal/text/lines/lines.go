// Package lines reads lines of any length in bounded memory.
package lines

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	bufferSize = 64 << 10
	// hugeLine is where a line gets all its room at once: growing it step by
	// step would leave four times its size in garbage.
	hugeLine = 1 << 20
)

// Line is one line of input. Text is valid until the next call of Next.
type Line struct {
	Text []byte // without its line ending; only the start, if TooLong
	// TooLong says that the line was over the limit and its end was dropped.
	TooLong bool
	// Unended says that the input stopped before a newline.
	Unended bool
	// Size is the number of bytes consumed, the line ending included.
	Size int64
}

// Reader splits a stream into lines.
type Reader struct {
	input *bufio.Reader
	limit int
	long  []byte // gathers a line that outgrows input's buffer
}

// NewReader returns a Reader that keeps at most limit bytes of a line.
func NewReader(input io.Reader, limit int) *Reader {
	return &Reader{input: bufio.NewReaderSize(input, bufferSize), limit: limit}
}

// NewSectionReader is NewReader for input of a known size, which if small needs no more buffer than that.
func NewSectionReader(input *io.SectionReader, limit int) *Reader {
	return &Reader{input: bufio.NewReaderSize(input, int(min(input.Size()+1, bufferSize))), limit: limit}
}

// Reset starts on another input, and keeps the buffers.
func (r *Reader) Reset(input io.Reader) { r.input.Reset(input) }

// Next returns the next line, or the input's error (io.EOF at its end).
func (r *Reader) Next() (Line, error) {
	text, err := r.input.ReadSlice('\n')
	size := int64(len(text))
	if errors.Is(err, bufio.ErrBufferFull) {
		// Room for a line ending and one more byte tells a full line from a long one.
		keep := r.limit + len("\r\n") + 1
		r.long = append(r.long[:0], text...)
		for errors.Is(err, bufio.ErrBufferFull) {
			text, err = r.input.ReadSlice('\n')
			size += int64(len(text))
			if len(r.long) >= hugeLine {
				r.long = slices.Grow(r.long, max(0, keep-len(r.long)))
			}
			r.long = append(r.long, text[:min(len(text), max(0, keep-len(r.long)))]...)
		}
		text = r.long
	}
	if size == 0 {
		return Line{}, err
	}
	text = bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r"))
	return Line{Text: text[:min(len(text), r.limit)], TooLong: len(text) > r.limit, Unended: err != nil, Size: size}, nil
}
