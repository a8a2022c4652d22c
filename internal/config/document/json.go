package document

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

type jsonParser struct {
	decoder *jsontext.Decoder
	text    string
	// line is that of offset. Both only move forward, so lines are counted once.
	offset, line int
}

func parseJSON(text string) ([]*Node, *Error) {
	p := jsonParser{text: text, line: 1, decoder: jsontext.NewDecoder(bytes.NewBufferString(text),
		jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))}
	root, err := p.value(0)
	if err != nil {
		return nil, err
	}
	if rest := strings.TrimLeft(text[p.offset:], " \t\n"); rest != "" {
		return nil, &Error{p.lineAt(len(text) - len(rest)), "invalid JSON: text follows the end of the value; remove it, or the bracket that closes too early"}
	}
	return []*Node{root}, nil
}

func (p *jsonParser) value(depth int) (*Node, *Error) {
	token, err := p.next()
	if err != nil {
		return nil, err
	}
	node := &Node{Line: p.line}
	switch token.Kind() {
	case '"':
		node.Kind, node.Text = String, token.String()
	case '0':
		node.Kind, node.Text = Number, token.String()
	case 't', 'f':
		node.Kind, node.Text = Bool, token.String()
	case '[':
		node.Kind = List
		return node, p.children(node, ']', depth+1)
	case '{':
		node.Kind = Object
		return node, p.children(node, '}', depth+1)
	}
	return node, nil
}

func (p *jsonParser) children(parent *Node, end jsontext.Kind, depth int) *Error {
	if depth > MaxDepth {
		return tooDeep(p.line)
	}
	for p.decoder.PeekKind() != end {
		key, keyLine := "", 0
		if parent.Kind == Object {
			token, err := p.next()
			if err != nil {
				return err
			}
			key, keyLine = token.String(), p.line
		}
		child, err := p.value(depth)
		if err != nil {
			return err
		}
		if keyLine > 0 {
			child.Key, child.Line = key, keyLine
		}
		parent.Children = append(parent.Children, child)
	}
	_, err := p.next()
	return err
}

func (p *jsonParser) next() (jsontext.Token, *Error) {
	token, err := p.decoder.ReadToken()
	if err != nil {
		return token, p.explain(err)
	}
	p.lineAt(int(p.decoder.InputOffset()))
	return token, nil
}

func (p *jsonParser) lineAt(offset int) int {
	offset = min(max(offset, p.offset), len(p.text))
	p.line += strings.Count(p.text[p.offset:offset], "\n")
	p.offset = offset
	return p.line
}

func (p *jsonParser) explain(err error) *Error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	if !ok || errors.Is(err, io.ErrUnexpectedEOF) {
		return &Error{p.lineAt(len(strings.TrimRight(p.text, " \t\n"))), "invalid JSON: the file ends too early; close each quote and bracket"}
	}
	line := p.lineAt(int(syntax.ByteOffset))
	fix := "check the quotes, commas and brackets here and on the line before"
	switch rest := p.text[p.offset:]; {
	case strings.HasPrefix(rest, ","):
		fix = "remove the comma"
	case strings.HasPrefix(rest, "/"), strings.HasPrefix(rest, "#"):
		fix = "JSON has no comments: remove it, or use YAML or TOML"
	}
	return &Error{line, "invalid JSON: " + withoutQuotes(syntax.Err.Error()) + "; " + fix}
}
