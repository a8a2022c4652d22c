package skim

import (
	"bytes"
	"slices"

	"rig.internal/launcher/internal/text/plaintext"
)

// longestEscape is the size of \uXXXX.
const longestEscape = 6

// Head is the start of Text, cut as by plaintext.Head. It decodes only limit bytes of the line.
func (r *Reader) Head(limit int) string {
	quoted := r.Value()
	if len(quoted) <= limit+len(`""`) || quoted[0] != '"' {
		return unquote(quoted)
	}
	text := unquote(slices.Concat(quoted[:escapeStart(quoted, limit)], []byte(`"`)))
	return plaintext.Head(text, max(0, len(text)-1))
}

// Tail is Head for the end of Text.
func (r *Reader) Tail(limit int) string {
	quoted := r.Value()
	if len(quoted) <= limit+len(`""`) || quoted[0] != '"' {
		return unquote(quoted)
	}
	text := unquote(slices.Concat([]byte(`"`), quoted[escapeStart(quoted, len(quoted)-limit):]))
	return plaintext.Tail(text, max(0, len(text)-1))
}

// escapeStart moves a place in a string back to the start of any escape that it may be in.
func escapeStart(quoted []byte, at int) int {
	from := max(0, at-longestEscape+1)
	last := bytes.LastIndexByte(quoted[from:at], '\\')
	if last < 0 {
		return at
	}
	at = from + last
	backslashes := at - len(bytes.TrimRight(quoted[:at], `\`))
	return at - backslashes%2
}

// ContentTail is Tail for a tool's result: a string, or a list of parts whose texts are joined by lines.
func (r *Reader) ContentTail(limit int) (text string) {
	if r.next() != '[' {
		return r.Tail(limit)
	}
	for range r.Elements {
		if part := r.At("text").Tail(limit); text == "" {
			text = part
		} else if part != "" {
			text = plaintext.Tail(text+"\n"+part, limit)
		}
	}
	return text
}

// At takes an object, and returns a Reader of one member, which is empty if there is none.
func (r *Reader) At(member string) *Reader {
	var value []byte
	for name := range r.Members {
		if string(name) == member {
			value = r.Value()
		}
	}
	return New(value)
}

// Into is At for one who needs nothing after that member: it reads no further than its start.
func (r *Reader) Into(member string) *Reader {
	for name := range r.Members {
		if string(name) == member {
			return r
		}
	}
	r.rest = nil
	return r
}
