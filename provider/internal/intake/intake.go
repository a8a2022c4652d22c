// Package intake reads what a CLI or its user has written, which may be large,
// torn, or from a release that has changed some field.
package intake

import (
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"rig.internal/launcher/internal/text/savedtext"
)

// MaxFileSize bounds a file that is read whole.
const MaxFileSize = 64 << 20

// Tolerant returns the options that let invalid UTF-8 and duplicate names pass.
var Tolerant = sync.OnceValue(func() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
})

// Decode says whether data is JSON. A field of an unexpected type costs only
// itself, and of data that is cut short, the start is still read.
func Decode[T any](data []byte, into *T) bool {
	if DecodeAll(data, into) {
		return true
	}
	if !jsontext.Value(data).IsValid(Tolerant()) {
		return false
	}
	var fresh T
	_ = json.Unmarshal(data, &fresh, Tolerant(), jsonv1.ReportErrorsWithLegacySemantics(true))
	*into = fresh
	return true
}

// DecodeAll says whether every field could be read, for data such as token
// counts, where a zero in a field's place would mislead.
func DecodeAll(data []byte, into any) bool { return json.Unmarshal(data, into, Tolerant()) == nil }

// ReadFile reads the start of a file, less a byte order mark. It does not wait
// on a pipe that a workspace has put in a file's place.
func ReadFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, &os.PathError{Op: "read", Path: path, Err: os.ErrInvalid}
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize))
	return savedtext.StripBOM(data), err
}
