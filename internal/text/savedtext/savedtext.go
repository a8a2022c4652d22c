// Package savedtext turns text as editors, shells and spreadsheets save it
// into UTF-8 without a byte order mark. It never guesses an encoding.
package savedtext

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Warning names the first line of a text with bytes that are not UTF-8.
type Warning struct {
	Line    int
	Problem string // what became of them, and the fix
}

// In words the warning for a file.
func (w *Warning) In(file string) string { return fmt.Sprintf("%s:%d: %s", file, w.Line, w.Problem) }

// NewReader drops a byte order mark and decodes the UTF-16 that one announces.
// Other bytes pass unchanged, for Decode to report.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// StripBOM is NewReader for bytes that are already in memory.
func StripBOM(data []byte) []byte {
	if len(data) == 0 || data[0] < utf8.RuneSelf {
		return data // no mark starts with ASCII, and a request's body is too large to copy for nothing
	}
	stripped, _ := io.ReadAll(NewReader(bytes.NewReader(data))) // the decoder replaces what it cannot read
	return stripped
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

// Decode returns a whole file as UTF-8. Bytes that are not UTF-8 become U+FFFD,
// and the warning is nil if there were none.
func Decode(data []byte) (string, *Warning) {
	data = StripBOM(data)
	text, _ := unicode.UTF8.NewDecoder().Bytes(data) // it replaces, and never fails
	return string(text), warnIfInvalid(data, "were replaced")
}

// DecodeWithWindows1252 is Decode, except that it reads each byte that is not
// UTF-8 as Windows-1252. The text around such a byte stays as it is.
func DecodeWithWindows1252(data []byte) (string, *Warning) {
	data = StripBOM(data)
	text := make([]byte, 0, len(data))
	for rest := data; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(rest[0])
		}
		text = utf8.AppendRune(text, r)
		rest = rest[size:]
	}
	return string(text), warnIfInvalid(data, "were read as Windows-1252")
}

func warnIfInvalid(data []byte, outcome string) *Warning {
	valid, _, err := transform.Bytes(encoding.UTF8Validator, data)
	if err == nil {
		return nil
	}
	line := 1 + strings.Count(WithLF(string(valid)), "\n")
	return &Warning{Line: line, Problem: "bytes that are not UTF-8 " + outcome + ", the first on this line; save the file as UTF-8"}
}

// WithLF turns each CRLF and each lone CR into LF.
func WithLF(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}
