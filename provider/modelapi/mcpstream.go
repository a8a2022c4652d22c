package modelapi

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
)

const maxMessageBytes = 8 << 20

var errLongMessage = errors.New("it wrote a message over 8 MiB")

// messageStream is a stdio server's output less its banners and logs. Servers
// print those, as Node's client passes over them; the Go SDK would hang up.
type messageStream struct {
	io.Closer
	lines   *bufio.Scanner
	pending bytes.Buffer
}

func onlyMessages(stdout io.ReadCloser) io.ReadCloser {
	// A scanner gives up at the limit, and does not wait for the end of a line that may have none.
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxMessageBytes+len("\n"))
	return &messageStream{Closer: stdout, lines: lines}
}

func (s *messageStream) Read(into []byte) (int, error) {
	for s.pending.Len() == 0 {
		if !s.lines.Scan() {
			if errors.Is(s.lines.Err(), bufio.ErrTooLong) {
				return 0, errLongMessage
			}
			return 0, cmp.Or(s.lines.Err(), io.EOF)
		}
		line := s.lines.Bytes()
		var envelope struct {
			Version string `json:"jsonrpc"`
		}
		if decode(line, &envelope) == nil && envelope.Version != "" {
			s.pending.Write(bytes.TrimSpace(line))
			s.pending.WriteByte('\n')
		}
	}
	return s.pending.Read(into)
}
