package state

import "os"

// reserve does nothing: APFS copies on write, so a write can fail in claimed space too.
func reserve(*os.File, int64, int64) {}
