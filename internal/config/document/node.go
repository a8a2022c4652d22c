// Package document reads JSON, TOML and YAML into one kind of tree that keeps
// the order of keys, their lines, and their duplicates. Its errors never quote
// a value, which could be a secret.
package document

import (
	"fmt"
	"strings"
)

// The limits on one file.
const (
	// MaxBytes bounds a file, and also what its YAML aliases expand to.
	MaxBytes = 4 << 20
	// MaxDepth bounds the nesting of lists and objects.
	MaxDepth = 64
)

// Kind is the type of a value.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	String
	Number
	Bool
	List
	Object
)

func (k Kind) String() string {
	return [...]string{"null", "text", "a number", "true or false", "a list", "an object"}[k]
}

// Node is one value.
type Node struct {
	Kind Kind
	// Line is that of the value's key, or of the value itself if it has none.
	Line int
	Key  string // in an object
	Text string // of a scalar; a number is as it was written
	// Children are an object's members or a list's items, in file order.
	Children []*Node

	// CutAtHash marks unquoted YAML that ends at a comment such as "#12", which
	// looks like the rest of a sentence. BareTilde marks a null written as "~".
	CutAtHash, BareTilde bool

	// blockLine is where the text starts, if its lines are the file's own.
	blockLine int
}

// Get follows keys in any letter case, taking the last of duplicates. It
// returns nil for a key that is absent or null, and may be called on nil.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil || n.Kind != Object {
			return nil
		}
		var found *Node
		for _, child := range n.Children {
			if SameKey(child.Key, key) {
				found = child
			}
		}
		n = found
	}
	if n == nil || n.Kind == Null {
		return nil
	}
	return n
}

// Scalar returns the trimmed text at keys, or "" if there is none.
func (n *Node) Scalar(keys ...string) string {
	if n = n.Get(keys...); n == nil {
		return ""
	}
	return strings.TrimSpace(n.Text)
}

// Items returns the items of the list at keys, if there is one.
func (n *Node) Items(keys ...string) []*Node {
	if n = n.Get(keys...); n == nil || n.Kind != List {
		return nil
	}
	return n.Children
}

// SameKey says whether a key as written is the known one.
func SameKey(written, known string) bool {
	return strings.EqualFold(strings.TrimSpace(written), known)
}

// Error is a file that cannot be read as a tree. The caller words it, with the file's name.
type Error struct {
	Line    int    // or 0
	Problem string // what is wrong, and the fix
}

func tooDeep(line int) *Error {
	return &Error{line, fmt.Sprintf("nested more than %d levels deep; flatten it", MaxDepth)}
}
