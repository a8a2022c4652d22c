package plaintext

import (
	"strings"
	"unicode"
)

// maskingMargin is how far past an excerpt's limit secrets are looked for.
const maskingMargin = 8 << 10

// Masker hides the secrets in a text. Its methods mask first and cut second, as
// half a secret cannot be recognized. A nil Masker hides nothing.
type Masker func(string) string

func (m Masker) apply(text string) string {
	if m == nil {
		return text
	}
	return m(text)
}

// Excerpt is the masked start of text: at most limit bytes, and a mark if it was cut.
func (m Masker) Excerpt(text string, limit int) string {
	return Shorten(m.apply(Head(text, limit+maskingMargin)), limit)
}

// Line is Excerpt as OneLine.
func (m Masker) Line(text string, limit int) string { return OneLine(m.Excerpt(text, limit)) }

// Ending is the masked end of text: a mark if it was cut, and at most limit bytes.
// It drops colors, whose codes can part a secret from the name that marks it.
func (m Masker) Ending(text string, limit int) string {
	text = m.apply(WithoutColors(Tail(text, limit+maskingMargin)))
	if len(text) <= limit {
		return text
	}
	return CutMark + strings.ToValidUTF8(text[len(text)-limit:], "")
}

// Head bounds text that is not yet masked. It keeps the first limit bytes, less
// the word that the cut splits, unless that word is all there is.
func Head(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	kept := text[:limit]
	if whole := strings.TrimRightFunc(kept, func(r rune) bool { return !endsWord(r) }); whole != "" {
		kept = whole
	}
	return strings.ToValidUTF8(kept, "") + CutMark
}

// Tail is Head for the last limit bytes. It drops the whole line that the cut
// splits, as a secret is often known by the name before it. If that would take
// half of what is kept it drops only the word, and if that would too, nothing.
func Tail(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	kept := text[len(text)-limit:]
	start := strings.IndexByte(kept[:limit/2], '\n')
	if start < 0 {
		start = strings.IndexFunc(kept[:limit/2], endsWord)
	}
	return CutMark + strings.ToValidUTF8(kept[max(0, start):], "")
}

// endsWord says that no key or token has this character.
func endsWord(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII || r == '"' || r == '\'' }
