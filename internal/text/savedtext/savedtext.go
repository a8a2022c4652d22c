// Package savedtext turns text as editors, shells and spreadsheets save it
// into UTF-8 without a byte order mark.
package savedtext

import (
	"bytes"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader drops a byte order mark and decodes the UTF-16 that one announces.
// Other bytes pass unchanged.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadFile returns a file's bytes, for Decode. It reads one more than limit, by
// which the caller knows a file that is too large.
func ReadFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit+1))
}

// Decode returns a whole file as UTF-8 with LF line ends. What is neither
// UTF-8 nor marked as UTF-16 is read as Windows-1252.
func Decode(data []byte) string {
	if decoded, err := io.ReadAll(NewReader(bytes.NewReader(data))); err == nil {
		data = decoded
	}
	text := string(data)
	if !utf8.Valid(data) {
		text = fromWindows1252(data)
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

func fromWindows1252(data []byte) string {
	// Windows-1252 is Latin-1 but for the 32 bytes from 0x80.
	differing := []rune("€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ")
	var text strings.Builder
	for _, b := range data {
		if b >= 0x80 && b < 0xa0 {
			text.WriteRune(differing[b-0x80])
		} else {
			text.WriteRune(rune(b))
		}
	}
	return text.String()
}
