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

// ShortLine is Shorten as OneLine.
func ShortLine(text string, limit int) string { return OneLine(Shorten(text, limit)) }

// OneLine returns text as one line of valid UTF-8, with single spaces.
func OneLine(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " ")
}
