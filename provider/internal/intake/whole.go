package intake

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/internal/text/savedtext"
)

// maxWholeLine is several times a model's longest response. Longer lines hold images or tools' output.
const maxWholeLine = 4 << 20

// readers spares each of thousands of files a buffer of its own.
var readers = sync.Pool{New: func() any { return lines.NewReader(nil, maxWholeLine) }}

// ReadLines is ScanLines for a file.
func ReadLines(path string, visit func(line []byte) (sound bool)) (damage string) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return Unreadable(path, err)
	}
	defer func() { _ = file.Close() }()
	var first [1]byte
	if _, err := file.ReadAt(first[:], 0); err == nil && first[0] >= utf8.RuneSelf { // a byte order mark
		return ScanLines(path, savedtext.NewReader(file), visit)
	}
	return ScanLines(path, file, visit)
}

// ScanLines visits each line that has the look of a JSON object; of an overlong
// one, its start. It names the first place at which the input is damaged, if any.
func ScanLines(name string, input io.Reader, visit func(line []byte) (sound bool)) (damage string) {
	reader := readers.Get().(*lines.Reader)
	defer readers.Put(reader)
	reader.Reset(input)
	for number := 1; ; number++ {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return damage
		}
		if err != nil {
			return Unreadable(name, err)
		}
		text := bytes.TrimSpace(line.Text)
		if len(text) == 0 {
			continue
		}
		whole := text[0] == '{' && (line.TooLong || text[len(text)-1] == '}' && (!line.Unended || IsJSON(text)))
		if sound := whole && visit(text); !sound && damage == "" {
			damage = fmt.Sprintf("%s:%d", name, number)
		}
	}
}

// IsJSON checks a whole line, which takes far longer than to skim it.
func IsJSON(line []byte) bool { return jsontext.Value(line).IsValid(Tolerant()) }

// Unreadable names a file and why it could not be read.
func Unreadable(path string, err error) string {
	if inner, hasPath := errors.AsType[*fs.PathError](err); hasPath {
		err = inner.Err
	}
	return fmt.Sprintf("%s: %v", path, err)
}
