package modelapi

import (
	"bytes"
	"errors"
	"io"

	"rig.internal/launcher/internal/text/lines"
)

const maxMessageBytes = 8 << 20

var errLongMessage = errors.New("it wrote a message over 8 MiB")

// messageStream is a stdio server's output less its banners and logs. Servers
// print those, as Node's client passes over them; the Go SDK would hang up.
type messageStream struct {
	io.Closer
	lines   *lines.Reader
	pending bytes.Buffer
}

func onlyMessages(stdout io.ReadCloser) io.ReadCloser {
	return &messageStream{Closer: stdout, lines: lines.NewReader(stdout, maxMessageBytes)}
}

func (s *messageStream) Read(into []byte) (int, error) {
	for s.pending.Len() == 0 {
		line, err := s.lines.Next()
		if err != nil {
			return 0, err
		}
		if line.TooLong {
			return 0, errLongMessage
		}
		var envelope struct {
			Version string `json:"jsonrpc"`
		}
		if decode(line.Text, &envelope) == nil && envelope.Version != "" {
			s.pending.Write(bytes.TrimSpace(line.Text))
			s.pending.WriteByte('\n')
		}
	}
	return s.pending.Read(into)
}
