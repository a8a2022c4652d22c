package claude

import (
	"unicode/utf8"

	"rig.internal/launcher/provider/internal/intake"
)

// readJSON decodes a file, and leaves into as it is if there is none.
func readJSON[T any](path string, into *T) {
	if data, err := intake.ReadFile(path); err == nil {
		intake.Decode(data, into)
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
