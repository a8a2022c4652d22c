package document

import (
	"path/filepath"
	"strings"

	"rig.internal/launcher/internal/text/savedtext"
)

// Parse returns the documents of a file: one, or for YAML any number. The
// name's extension gives the format; without a known one, the text does.
func Parse(name, text string) ([]*Node, *Error) {
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	if before, _, found := strings.Cut(text, "\x00"); found {
		return nil, &Error{1 + strings.Count(before, "\n"), "holds a NUL byte; save the file as UTF-8 text"}
	}
	parse := parserByName(name)
	if parse == nil {
		parse = parserByText(text)
	}
	documents, err := parse(text)
	if err != nil {
		err.Problem += pasteHint(text, err.Line)
	}
	return documents, err
}

const noBreakSpace = "\u00a0"

// pasteHint names what text from a web page or a chat brings along, and an
// editor hardly shows, on a line or the one before.
func pasteHint(text string, line int) string {
	lines := strings.Split(text, "\n")
	end := min(max(line, 0), len(lines))
	near := strings.Join(lines[max(end-2, 0):end], "\n")
	switch {
	case strings.HasPrefix(near, "```"):
		return " (remove the Markdown fence)"
	case strings.Contains(near, noBreakSpace):
		return " (there is a no-break space; type an ordinary one)"
	case strings.ContainsAny(near, "“”"):
		return " (there are curly quotes; type straight ones)"
	}
	return ""
}

// HasKnownExtension says whether a name is that of a JSON, TOML or YAML file.
func HasKnownExtension(name string) bool { return parserByName(name) != nil }

// ParseEmbedded parses a member whose key is a file's name and whose text is
// its content, as in a ConfigMap. Lines are those of the outer file.
func (n *Node) ParseEmbedded() ([]*Node, *Error) {
	outerLine := func(line int) int {
		if n.blockLine == 0 || line == 0 {
			return n.Line
		}
		return n.blockLine + line - 1
	}
	documents, err := Parse(n.Key, string(savedtext.StripBOM([]byte(n.Text))))
	if err != nil {
		return nil, &Error{outerLine(err.Line), err.Problem}
	}
	var move func([]*Node)
	move = func(nodes []*Node) {
		for _, node := range nodes {
			node.Line, node.blockLine = outerLine(node.Line), 0
			move(node.Children)
		}
	}
	move(documents)
	return documents, nil
}

type parser func(text string) ([]*Node, *Error)

func parserByName(name string) parser {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".json":
		return parseJSON
	case ".toml":
		return parseTOML
	case ".yaml", ".yml":
		return parseYAML
	}
	return nil
}

// parserByText goes by the first line that is no comment.
func parserByText(text string) parser {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		separator := strings.IndexAny(line, ":=")
		switch {
		case line[0] == '{':
			return parseJSON
		case line[0] == '[', separator > 0 && line[separator] == '=':
			return parseTOML
		}
		break
	}
	return parseYAML
}

// withoutQuotes drops what a library's message quotes from the file, unless it
// is a single character.
func withoutQuotes(message string) string {
	var kept strings.Builder
	for {
		start := strings.IndexAny(message, "\"'`")
		if start < 0 {
			return kept.String() + message
		}
		quoted := message[start : start+tomlStringLength(message[start:])]
		kept.WriteString(message[:start])
		if len(quoted) <= len(`'\n'`) {
			kept.WriteString(quoted)
		} else {
			kept.WriteString("…")
		}
		message = message[start+len(quoted):]
	}
}
