// Package plaintext keeps other people's text from acting as anything but text.
package plaintext

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

var colorPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;:]*[mK]`) })

// WithoutColors drops a terminal's codes for colors, and the one that grep and gcc put after each.
func WithoutColors(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return colorPattern().ReplaceAllString(text, "")
}

// Printable spells out what would move a cursor, end a line or reverse text.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Markdown is Printable for a line or a table cell of Markdown.
func Markdown(text string) string {
	var out strings.Builder
	text = Printable(text)
	for i, r := range text {
		switch {
		case r == '\\':
			out.WriteString("&#92;") // renderers disagree on `\\|` in a table
		case r == '<':
			out.WriteString("&lt;")
		case r == '&':
			out.WriteString("&amp;")
		case strings.ContainsRune("|*_`[]~", r), r == ':' && strings.HasPrefix(text[i:], "://"),
			r == '$' && strings.Count(text, "$") > 1: // a pair of them is mathematics on GitHub
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
