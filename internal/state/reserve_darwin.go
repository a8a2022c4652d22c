package state

import (
	"errors"
	"os"
)

// reserve promises nothing: APFS copies on write, so a write can fail in claimed space too.
func reserve(*os.File, int64, int64) error { return errors.ErrUnsupported }
