package document

import (
	"errors"
	"fmt"
	"io"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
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
	switch source.ShortTag() {
	case "!!null":
		node.Kind, node.Text = Null, ""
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

func explainYAML(err error, text string) *Error {
	problem, line := strings.TrimPrefix(err.Error(), "yaml: "), failingLine(err, text)
	if strings.HasPrefix(problem, "line ") {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	if strings.HasPrefix(problem, "unknown anchor") {
		return &Error{line, "invalid YAML: an alias has no anchor; quote a value that starts with *"}
	}
	return &Error{line, "invalid YAML: " + problem + "; check the indentation (spaces, no tabs), quotes and brackets here and just above"}
}

// failingLine finds the fewest lines that fail as the whole text does. The
// library's own line is that of the enclosing block, which may be far above.
func failingLine(failure error, text string) int {
	var ends []int
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	return 1 + sort.Search(len(ends)-1, func(i int) bool {
		decoder := yaml.NewDecoder(strings.NewReader(text[:ends[i]]))
		for {
			if err := decoder.Decode(new(yaml.Node)); err != nil {
				return err.Error() == failure.Error()
			}
		}
	})
}
