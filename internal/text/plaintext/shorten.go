package plaintext

import "strings"

// CutMark stands where text was cut.
const CutMark = "…"

// Shorten cuts text to at most limit bytes of whole characters, and marks a cut.
// Text that may hold a secret must be masked first, as a Masker does.
func Shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + CutMark
}

// ShortLine is Shorten as one line of valid UTF-8, with single spaces.
func ShortLine(text string, limit int) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(Shorten(text, limit), "")), " ")
}
