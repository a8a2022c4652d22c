package claude

import (
	"bytes"
	"io"
	"os"
	"sync"
	"syscall"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// maxFileSize bounds a settings file, .claude.json and a hook's input.
const maxFileSize = 64 << 20

var tolerant = sync.OnceValue(func() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
})

// decode says whether data is JSON. A field of an unexpected type costs only
// itself, and of data that is cut short, the start is still read.
func decode[T any](data []byte, into *T) bool {
	if json.Unmarshal(data, into, tolerant()) == nil {
		return true
	}
	if !jsontext.Value(data).IsValid(tolerant()) {
		return false
	}
	var fresh T
	_ = json.Unmarshal(data, &fresh, tolerant(), jsonv1.ReportErrorsWithLegacySemantics(true))
	*into = fresh
	return true
}

// readFile reads the start of a file. It does not wait on a pipe that a
// workspace has put in a file's place.
func readFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, &os.PathError{Op: "read", Path: path, Err: os.ErrInvalid}
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize))
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

// readJSON decodes a file, and leaves into as it is if there is none.
func readJSON[T any](path string, into *T) {
	if data, err := readFile(path); err == nil {
		decode(data, into)
	}
}

// clip shortens text to about limit bytes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit] + "…"
}
