package document

import (
	"errors"
	"fmt"
	"io/fs"

	"rig.internal/launcher/internal/text/savedtext"
)

// ReadFile returns a file as UTF-8 with LF line ends. If it is too large, its
// beginning comes with the error.
func ReadFile(path string) (string, *Error) {
	data, err := savedtext.ReadFile(path, MaxBytes)
	if err != nil {
		return "", unreadable(err)
	}
	text := savedtext.Decode(data)
	if len(data) > MaxBytes {
		return text, &Error{0, fmt.Sprintf("larger than the limit of %d MiB; give the agent a file of its own", MaxBytes>>20)}
	}
	return text, nil
}

func unreadable(err error) *Error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &Error{0, fmt.Sprintf("cannot be read (%v); give the path of a readable JSON, TOML or YAML file", err)}
}
