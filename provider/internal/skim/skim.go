// Package skim reads a few members of a JSON line several times faster than a
// decoder would: it checks nothing, and jumps over strings. A line that is cut
// short gives its start.
package skim

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Reader walks one line. Each exported method takes one value, whatever its type.
type Reader struct{ rest []byte }

// New returns a Reader at the start of a line.
func New(line []byte) *Reader { return &Reader{rest: line} }

// next returns the byte that comes after any space, or 0 at the end.
func (r *Reader) next() byte {
	for ; len(r.rest) > 0; r.rest = r.rest[1:] {
		if c := r.rest[0]; c > ' ' {
			return c
		}
	}
	return 0
}

func (r *Reader) take(c byte) bool {
	if r.next() != c {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

// Members yields an object's names. A value that the loop leaves is skipped.
func (r *Reader) Members(yield func(name []byte) bool) {
	if !r.take('{') {
		r.Value()
		return
	}
	for more := true; more && r.next() == '"'; more = r.take(',') {
		name := r.Value()
		if !r.take(':') || len(name) < len(`""`) {
			break
		}
		before := len(r.rest)
		if !yield(name[1 : len(name)-1]) {
			return
		}
		if len(r.rest) == before {
			r.Value()
		}
	}
	r.take('}')
}

// Elements is Members for an array.
func (r *Reader) Elements(yield func() bool) {
	if !r.take('[') {
		r.Value()
		return
	}
	for more := true; more && r.next() != ']'; more = r.take(',') {
		before := len(r.rest)
		if !yield() {
			return
		}
		if len(r.rest) == before {
			r.Value()
		}
	}
	r.take(']')
}

// Value is the next value as it is written. It points into the line.
func (r *Reader) Value() []byte {
	var size int
	if r.next() == '"' {
		size = stringSize(r.rest)
	} else {
		size = valueSize(r.rest)
	}
	value := r.rest[:size]
	r.rest = r.rest[size:]
	return value
}

func valueSize(data []byte) int {
	for at, depth := 0, 0; at < len(data); at++ {
		switch data[at] {
		case '"':
			at += stringSize(data[at:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth <= 0 {
				return at + 1 + depth // a scalar ends before its parent's bracket
			}
		case ',', ' ':
			if depth == 0 {
				return at
			}
		}
	}
	return len(data)
}

func stringSize(data []byte) int {
	for at := 1; ; at++ {
		quote := bytes.IndexByte(data[at:], '"')
		if quote < 0 {
			return len(data)
		}
		at += quote
		backslashes := 0
		for data[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

// Word is a string's content with its escapes left in, and nil for any other
// value. It points into the line.
func (r *Reader) Word() []byte {
	quoted := r.Value()
	if len(quoted) < len(`""`) || quoted[0] != '"' {
		return nil
	}
	return quoted[1 : len(quoted)-1]
}

// Text is a string's content, and "" for any other value.
func (r *Reader) Text() string { return unquote(r.Value()) }

// Names remembers the short strings that recur from line to line.
type Names [64]string

// Name is Text for such a string: one that names has costs no allocation.
func (r *Reader) Name(names *Names) string {
	quoted := r.Value()
	if len(quoted) <= len(`""`) || len(quoted) > len(names) || quoted[0] != '"' || bytes.IndexByte(quoted, '\\') >= 0 {
		return unquote(quoted)
	}
	plain := quoted[1 : len(quoted)-1]
	known := &names[(5*len(plain)+int(plain[0])+3*int(plain[len(plain)-1]))%len(names)]
	if *known != string(plain) {
		*known = unquote(quoted)
	}
	return *known
}

func unquote(quoted []byte) string {
	if len(quoted) < len(`""`) || quoted[0] != '"' {
		return ""
	}
	if plain := quoted[1 : len(quoted)-1]; bytes.IndexByte(plain, '\\') < 0 && utf8.Valid(plain) {
		return string(plain)
	}
	var room [2 << 10]byte
	unquoted, _ := jsontext.AppendUnquote(room[:0], quoted) // what is invalid becomes U+FFFD
	return string(unquoted)
}

// Count is a whole number's value, and 0 for any other value.
func (r *Reader) Count() (n int64) {
	const maxDigits = 15
	digits := r.Value()
	for _, digit := range digits {
		if digit < '0' || digit > '9' || len(digits) > maxDigits {
			return 0
		}
		n = n*10 + int64(digit-'0')
	}
	return n
}
