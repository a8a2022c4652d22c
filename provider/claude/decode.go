package claude

import "rig.internal/launcher/provider/internal/intake"

// readJSON decodes a file, and leaves into as it is if there is none.
func readJSON[T any](path string, into *T) {
	if data, err := intake.ReadFile(path); err == nil {
		intake.Decode(data, into)
	}
}
