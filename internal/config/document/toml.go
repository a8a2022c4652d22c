package document

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// tomlPlaces holds, for each key's path, where it occurs: more than once if it
// is in an array of tables. The library gives keys in order, but no lines.
type tomlPlaces map[string][]tomlPlace

type tomlPlace struct{ order, line int }

func parseTOML(text string) ([]*Node, *Error) {
	lines, tooNested := tomlKeyLines(text)
	if tooNested != nil {
		return nil, tooNested
	}
	var table map[string]any
	meta, err := toml.Decode(text, &table)
	if err != nil {
		return nil, explainTOML(err)
	}
	places := tomlPlaces{}
	for i, key := range meta.Keys() {
		place := tomlPlace{order: i}
		if i < len(lines) {
			place.line = lines[i]
		}
		places[key.String()] = append(places[key.String()], place)
	}
	root, _ := places.convert(table, nil, tomlPlace{line: 1})
	return []*Node{root}, nil
}

// take returns the next place of a path, or none for a table with no header.
func (p tomlPlaces) take(path toml.Key) tomlPlace {
	name := path.String()
	queue := p[name]
	if len(queue) == 0 {
		return tomlPlace{}
	}
	p[name] = queue[1:]
	return queue[0]
}

func (p tomlPlaces) convert(value any, path toml.Key, at tomlPlace) (*Node, tomlPlace) {
	node := &Node{Line: at.line}
	switch value := value.(type) {
	case map[string]any:
		return p.table(value, path, at)
	case []map[string]any:
		node.Kind = List
		for i, item := range value {
			header := at
			if i > 0 {
				header = p.take(path)
			}
			child, _ := p.table(item, path, header)
			node.Children = append(node.Children, child)
		}
	case []any:
		node.Kind = List
		for _, item := range value {
			child, _ := p.convert(item, path, at)
			node.Children = append(node.Children, child)
		}
	case bool:
		node.Kind, node.Text = Bool, fmt.Sprint(value)
	case int64, float64:
		node.Kind, node.Text = Number, fmt.Sprint(value)
	default:
		node.Kind, node.Text = String, fmt.Sprint(value)
	}
	return node, at
}

func (p tomlPlaces) table(table map[string]any, path toml.Key, at tomlPlace) (*Node, tomlPlace) {
	node := &Node{Kind: Object}
	placeOf := make(map[*Node]tomlPlace, len(table))
	for key, value := range table {
		childPath := append(slices.Clip(path), key)
		child, place := p.convert(value, childPath, p.take(childPath))
		child.Key, placeOf[child] = key, place
		node.Children = append(node.Children, child)
	}
	slices.SortFunc(node.Children, func(a, b *Node) int {
		return cmp.Or(cmp.Compare(placeOf[a].order, placeOf[b].order), cmp.Compare(a.Key, b.Key))
	})
	if at.line == 0 && len(node.Children) > 0 {
		at = placeOf[node.Children[0]]
	}
	node.Line = at.line
	return node, at
}

// tomlKeyLines returns the line of each table header and each "=", in order.
// It runs before the library does, which puts no bound on nesting.
func tomlKeyLines(text string) ([]int, *Error) {
	var lines []int
	line, brackets, dots, inValue := 1, 0, 0, false
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\n':
			line++
			dots, inValue = 0, inValue && brackets > 0
		case '#':
			comment, _, _ := strings.Cut(text[i:], "\n")
			i += len(comment) - 1
		case '"', '\'':
			length := tomlStringLength(text[i:])
			line += strings.Count(text[i:i+length], "\n")
			i += length - 1
		case '=':
			lines, inValue = append(lines, line), true
		case '[', '{':
			if !inValue && brackets == 0 {
				lines = append(lines, line)
			}
			brackets++
		case ']', '}':
			brackets = max(brackets-1, 0)
		case '.':
			dots++
		case ',':
			dots = 0
		}
		if brackets+dots > MaxDepth {
			return nil, tooDeep(line)
		}
	}
	return lines, nil
}

// tomlStringLength measures the string that text starts with, quotes included.
func tomlStringLength(text string) int {
	quote := text[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text, triple) {
		quote = triple
	}
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote[0] == '"':
			i++
		case text[i] == '\n' && len(quote) == 1:
			return i
		case strings.HasPrefix(text[i:], quote):
			end := i + len(quote)
			for len(quote) == 3 && end < len(text) && text[end] == quote[0] {
				end++
			}
			return end
		}
	}
	return len(text)
}

func explainTOML(err error) *Error {
	parseErr, _ := errors.AsType[toml.ParseError](err)
	line := parseErr.Position.Line
	switch message := parseErr.Message; {
	case strings.Contains(message, "already been defined"):
		return &Error{line, "invalid TOML: " + strings.TrimSuffix(message, ".") + "; keep one"}
	case strings.Contains(message, "out of range"):
		return &Error{line, "invalid TOML: a number is out of range; make it smaller, or quote it"}
	}
	return &Error{line, "invalid TOML: " + withoutQuotes(parseErr.Message) + "; write key = value, with text in quotes"}
}
