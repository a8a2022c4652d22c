package document

import (
	"errors"
	"fmt"
	"io/fs"

	"rig.internal/launcher/internal/text/savedtext"
)

// File is a file's text, as UTF-8 with LF line ends.
type File struct {
	Path, Text string
	NotUTF8    *savedtext.Warning // nil if every byte was
}

// ReadFile reads a file. If it is too large, its beginning comes with the error.
func ReadFile(path string) (File, *Error) {
	data, err := savedtext.ReadFile(path, MaxBytes)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return File{Path: path}, &Error{0, fmt.Sprintf("cannot be read (%v); give the path of a readable JSON, TOML or YAML file", err)}
	}
	text, notUTF8 := savedtext.DecodeWithWindows1252(data)
	file := File{Path: path, Text: savedtext.WithLF(text), NotUTF8: notUTF8}
	if len(data) > MaxBytes {
		return file, &Error{0, fmt.Sprintf("larger than the limit of %d MiB; give the agent a file of its own", MaxBytes>>20)}
	}
	return file, nil
}
