package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config/document"
	"rig.internal/launcher/internal/text/plaintext"
)

// maxEntries bounds each list and object that is read.
const maxEntries = 1000

// reader collects what is wrong with one character, so that reading can go on.
type reader struct {
	file     string
	catalog  chain.Catalog
	keys     keyTable
	fromHelm bool
	problems []*chain.ConfigError
	warnings []Warning
}

// value is a node and the path that messages call it by.
type value struct {
	*document.Node
	path   string
	reader *reader
}

func (v value) failf(format string, args ...any) {
	r := v.reader
	r.problems = append(r.problems, &chain.ConfigError{File: r.file, Line: v.Line, Field: v.path, Problem: fmt.Sprintf(format, args...)})
}

func (v value) warnf(code, format string, args ...any) {
	r := v.reader
	r.warnings = append(r.warnings, Warning{Code: code, File: r.file, Line: v.Line, Field: v.path, Problem: fmt.Sprintf(format, args...)})
}

// unset says whether the value is absent, null or blank, as charts leave them.
func (v value) unset() bool {
	return v.Node == nil || v.Kind == document.Null || v.Kind == document.String && strings.TrimSpace(v.Text) == ""
}

// holds says whether the value is a list or object of that kind, to be read.
func (v value) holds(kind document.Kind) bool {
	switch {
	case v.unset():
	case v.Kind != kind:
		v.failf("is %s; make it %s", v.Kind, kind)
	case len(v.Children) > maxEntries:
		v.failf("has %d entries; keep it to %d", len(v.Children), maxEntries)
	default:
		return true
	}
	return false
}

// field returns an object's member in any spelling; it is unset if absent.
func (v value) field(key string) value {
	member := value{path: join(v.path, key), reader: v.reader}
	for _, child := range v.Children {
		if !sameKey(child.Key, key) {
			continue
		}
		if member.Node == nil {
			member.Node = child
		} else {
			member = member.oneOfTwo(value{child, member.path, v.reader})
		}
	}
	return member
}

// members returns an object's members, one for the keys that fold to the same.
func (v value) members(fold func(string) string) []value {
	if !v.holds(document.Object) {
		return nil
	}
	members := make([]value, 0, len(v.Children))
	seen := make(map[string]int, len(v.Children))
	for _, child := range v.Children {
		if i, repeated := seen[fold(child.Key)]; repeated {
			members[i] = members[i].oneOfTwo(v.member(child))
			continue
		}
		seen[fold(child.Key)] = len(members)
		members = append(members, v.member(child))
	}
	return members
}

func (v value) member(child *document.Node) value {
	return value{child, join(v.path, child.Key), v.reader}
}

// isOneOf says whether a member's key is among the known ones.
func (v value) isOneOf(known []string) bool {
	return slices.ContainsFunc(known, func(name string) bool { return sameKey(v.Key, name) })
}

// oneOfTwo settles a repeated key. That is an error, unless the two differ as
// maxTurns and max_turns do: the first release read such a file, by the former.
func (v value) oneOfTwo(later value) value {
	if document.SameKey(v.Key, strings.TrimSpace(later.Key)) {
		later.failf("is a duplicate of the key on line %d; keep one", v.Line)
		return v
	}
	kept, ignored := v, later
	if !strings.ContainsAny(later.Key, "_-") {
		kept, ignored = later, v
	}
	ignored.warnf(codeUnknownKey, "is ignored, as the key on line %d is the same in another spelling; keep one", kept.Line)
	return kept
}

// items returns a list's items, less those that are null.
func (v value) items() []value {
	if !v.holds(document.List) {
		return nil
	}
	items := make([]value, 0, len(v.Children))
	for i, child := range v.Children {
		if child.Kind != document.Null {
			items = append(items, value{child, v.path + "[" + strconv.Itoa(i) + "]", v.reader})
		}
	}
	return items
}

// words is items for a list of names, which may also be written "a, b".
func (v value) words() []value {
	if v.Kind != document.String {
		return slices.DeleteFunc(v.items(), value.unset)
	}
	list := &document.Node{Kind: document.List, Line: v.Line}
	for word := range strings.SplitSeq(v.Text, ",") {
		list.Children = append(list.Children, &document.Node{Kind: document.String, Line: v.Line, Text: word})
	}
	return value{list, v.path, v.reader}.words()
}

// readEach reads each of a list's values. It returns nil for none.
func readEach[T any](values []value, read func(value) T) []T {
	var list []T
	for _, v := range values {
		list = append(list, read(v))
	}
	return list
}

// join extends a path. It cuts a key at "=" or ":", as what follows is a value
// that was typed in the wrong place.
func join(path, key string) string {
	const longest = 64
	key = strings.TrimSpace(key)
	if cut := strings.IndexAny(key, "=:"); cut >= 0 {
		key = key[:cut+1] + "…"
	}
	key = plaintext.Shorten(key, longest)
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsPrint(r) }) {
		key = strconv.Quote(key)
	}
	if path == "" {
		return key
	}
	return path + "." + key
}
