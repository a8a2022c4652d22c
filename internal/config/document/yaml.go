package document

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// aliasedNodeBytes is what a value counts towards MaxBytes, besides its text,
// each time that an alias repeats it.
const aliasedNodeBytes = 40

type yamlConverter struct {
	aliasLine  int // of the outermost alias being expanded, or 0
	aliasBytes int
}

func parseYAML(text string) ([]*Node, *Error) {
	var (
		documents []*Node
		converter yamlConverter
	)
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var source yaml.Node
		if err := decoder.Decode(&source); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, explainYAML(err, text)
		}
		for _, content := range source.Content {
			root, err := converter.convert(content, 0)
			if err != nil {
				return nil, err
			}
			if root.Kind != Null {
				documents = append(documents, root)
			}
		}
	}
}

func (c *yamlConverter) convert(source *yaml.Node, depth int) (*Node, *Error) {
	if c.aliasLine > 0 {
		if c.aliasBytes += aliasedNodeBytes + len(source.Value); c.aliasBytes > MaxBytes {
			return nil, &Error{c.aliasLine, fmt.Sprintf("YAML aliases expand to more than %d MiB; use fewer", MaxBytes>>20)}
		}
	}
	switch {
	case source.Kind == yaml.ScalarNode:
		return yamlScalar(source), nil
	case source.Kind == yaml.AliasNode:
		return c.alias(source, depth)
	case depth >= MaxDepth:
		return nil, tooDeep(source.Line)
	case source.Kind == yaml.MappingNode:
		return c.mapping(source, depth+1)
	}
	list := &Node{Kind: List, Line: source.Line}
	for _, item := range source.Content {
		child, err := c.convert(item, depth+1)
		if err != nil {
			return nil, err
		}
		list.Children = append(list.Children, child)
	}
	return list, nil
}

func (c *yamlConverter) alias(source *yaml.Node, depth int) (*Node, *Error) {
	if c.aliasLine == 0 {
		c.aliasLine = source.Line
		defer func() { c.aliasLine = 0 }()
	}
	return c.convert(source.Alias, depth)
}

func (c *yamlConverter) mapping(source *yaml.Node, depth int) (*Node, *Error) {
	object := &Node{Kind: Object, Line: source.Line}
	var bases []*Node
	for i := 0; i+1 < len(source.Content); i += 2 {
		key, err := c.convert(source.Content[i], depth)
		if err != nil {
			return nil, err
		}
		child, err := c.convert(source.Content[i+1], depth)
		if err != nil {
			return nil, err
		}
		child.Key, child.Line = key.Text, source.Content[i].Line
		if child.Kind == Null && key.CutAtHash {
			child.CutAtHash = true // a comment in the value's place is given to the key
		}
		switch {
		case key.Kind == List || key.Kind == Object:
			return nil, &Error{key.Line, "invalid YAML: a key is a list or an object; quote the value, or render the template first"}
		case strings.HasPrefix(key.Text, noBreakSpace):
			// YAML would take it for a key of the outer object, where nothing reads it.
			return nil, &Error{key.Line, "invalid YAML: the indentation is not all spaces; indent this line again"}
		case source.Content[i].ShortTag() != "!!merge":
			object.Children = append(object.Children, child)
		case child.Kind == List:
			bases = append(bases, child.Children...)
		default:
			bases = append(bases, child)
		}
	}
	return object, merge(object, bases)
}

// merge applies "<<": the object's own keys win, then those of earlier bases.
func merge(object *Node, bases []*Node) *Error {
	if len(bases) == 0 {
		return nil
	}
	present := map[string]bool{}
	for _, child := range object.Children {
		present[child.Key] = true
	}
	var inherited []*Node
	for _, base := range bases {
		if base.Kind != Object {
			return &Error{base.Line, "invalid YAML: only an object can be merged with <<; point the alias at one"}
		}
		for _, child := range base.Children {
			if !present[child.Key] {
				present[child.Key] = true
				inherited = append(inherited, child)
			}
		}
	}
	object.Children = append(inherited, object.Children...)
	return nil
}

func yamlScalar(source *yaml.Node) *Node {
	node := &Node{Kind: String, Line: source.Line, Text: source.Value}
	node.CutAtHash = source.Style == 0 && continuesASentence(source.LineComment)
	switch source.ShortTag() {
	case "!!null":
		node.Kind, node.Text = Null, ""
		node.BareTilde = source.Value == "~"
	case "!!int", "!!float":
		node.Kind = Number
	case "!!bool":
		node.Kind, node.Text = Bool, strings.ToLower(source.Value)
	}
	if source.Style&yaml.LiteralStyle != 0 {
		node.blockLine = source.Line + 1
	}
	return node
}

// continuesASentence tells "#12", "# 12" and "#general" from "# a remark".
func continuesASentence(comment string) bool {
	words := strings.TrimLeft(comment, "#")
	first, _ := utf8.DecodeRuneInString(strings.TrimSpace(words))
	return unicode.IsDigit(first) || words != "" && words[0] != ' ' && words[0] != '\t'
}

func explainYAML(err error, text string) *Error {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return &Error{0, "invalid YAML: " + withoutQuotes(err.Error())}
	}
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	line := min(max(failingLine(failure, text), 1), len(lines))
	chars := []rune(lines[line-1])
	column := min(max(failure.Mark.Column-1, 0), len(chars))
	before, rest := string(chars[:column]), string(chars[column:])

	problem, fix := failure.Message, "check the indentation (spaces, no tabs), quotes and brackets here and just above"
	inBrackets := strings.HasPrefix(failure.ContextMsg, "while parsing a flow")
	switch {
	case strings.HasPrefix(problem, "unknown anchor"):
		problem, fix = "an alias has no anchor", "quote a value that starts with *"
	case failure.Stage == yaml.ReaderStage:
		fix = "remove the character, which an editor may not show"
	case inBrackets && strings.IndexAny(rest, "[{") == 0:
		problem, fix = "a value inside { } or [ ] has a bracket of its own", `quote it, as in "claude-opus-5-5[1m]"`
	case strings.HasPrefix(problem, "mapping values") && strings.Contains(before, ": "):
		problem, fix = "a value has a colon of its own", "quote the whole value"
	}
	return &Error{line, "invalid YAML: " + problem + "; " + fix}
}

// failingLine is where the mistake is. The scanner notices an open quote or a
// missing colon only on a later line, and the reader counts no lines.
func failingLine(failure *yaml.LoadError, text string) int {
	switch {
	case failure.Stage == yaml.ReaderStage:
		return 1 + strings.Count(text[:min(failure.Mark.Index, len(text))], "\n")
	case failure.ContextMsg == "while scanning a simple key", strings.HasPrefix(failure.Message, "found unexpected"):
		return failure.ContextMark.Line
	}
	return failure.Mark.Line
}
