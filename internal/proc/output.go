package proc

import (
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"time"

	"rig.internal/launcher/internal/text/plaintext"
)

const (
	tailSize    = 8 << 10
	maxBuffered = 1 << 20 // the most that a pipe can hold
)

// output reads a child's pipe or pty. After finish it gives what is buffered,
// however slow its reader, and then ends, whoever still holds the other side.
type output struct {
	file      *os.File
	allowance int // bytes that may still be read after finish
}

func (o *output) Read(buffer []byte) (int, error) {
	n, err := o.file.Read(buffer)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return o.readBuffered(buffer)
	case errors.Is(err, syscall.EIO): // how a pty ends on Linux
		return n, io.EOF
	}
	return n, err
}

func (o *output) readBuffered(buffer []byte) (n int, err error) {
	raw, err := o.file.SyscallConn()
	if err != nil {
		return 0, err
	}
	err = raw.Control(func(fd uintptr) {
		n, _ = syscall.Read(int(fd), buffer[:min(len(buffer), o.allowance)])
	})
	if err != nil || n <= 0 {
		return 0, io.EOF
	}
	o.allowance -= n
	return n, nil
}

func (o *output) Close() error { return o.file.Close() }

func (o *output) finish() {
	if o.file.SetReadDeadline(time.Unix(1, 0)) != nil {
		_ = o.file.Close()
	}
}

// tail keeps the last bytes written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	if excess := len(t.text) - tailSize; excess > 0 {
		t.text = append(t.text[:0], t.text[excess:]...)
	}
	return len(data), nil
}

// String leaves out the line or word that the bound has split: it could be half a secret.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := plaintext.Tail(string(t.text), tailSize-len(plaintext.CutMark))
	return strings.TrimSpace(strings.ToValidUTF8(text, ""))
}
