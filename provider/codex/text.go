package codex

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/provider/internal/intake"
)

// classifier reads what kind a JSON line is, and no further: most lines are
// bulky and of no interest. The zero value is ready to use.
type classifier struct {
	input   bytes.Buffer
	decoder jsontext.Decoder
	kind    []byte
	subkind []byte
}

// classify returns a line's "type", and the "type" of its member inner if
// descend wants that. Both are valid until the next call.
func (c *classifier) classify(line []byte, inner string, descend func(kind []byte) bool) (kind, subkind []byte) {
	c.input = *bytes.NewBuffer(line)
	c.decoder.Reset(&c.input, intake.Tolerant())
	c.kind, c.subkind = c.kind[:0], c.subkind[:0]
	c.members(func(name []byte) (more bool) {
		switch string(name) {
		case "type":
			c.kind = append(c.kind[:0], c.word()...)
			return len(c.subkind) == 0 && descend(c.kind)
		case inner:
			return c.readSubkind()
		}
		return c.decoder.SkipValue() == nil
	})
	return c.kind, c.subkind
}

// readSubkind reads on to the object's end only if the line's own type is yet to come.
func (c *classifier) readSubkind() (more bool) {
	return c.members(func(name []byte) bool {
		if string(name) != "type" {
			return c.decoder.SkipValue() == nil
		}
		c.subkind = append(c.subkind[:0], c.word()...)
		return len(c.kind) == 0
	})
}

// members calls each with every name of an object, to read its value. It says
// whether it came to the object's end.
func (c *classifier) members(each func(name []byte) (more bool)) bool {
	if token, err := c.decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return false
	}
	for c.decoder.PeekKind() == '"' {
		if !each(c.word()) {
			return false
		}
	}
	_, err := c.decoder.ReadToken()
	return err == nil
}

// word reads a string without its quotes. Names and types have no escapes to undo.
func (c *classifier) word() []byte {
	value, err := c.decoder.ReadValue()
	if err != nil || value.Kind() != '"' {
		return nil
	}
	return value[1 : len(value)-1]
}

// maxBrief bounds a tool's input, a warning or an error's message.
const maxBrief = 1000

// brief makes text fit on one line of bounded length.
func brief(text string) string {
	cut := len(text) > maxBrief
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text[:min(len(text), maxBrief)], "")), " ")
	if cut {
		text += "…"
	}
	return text
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// maxWarnings bounds the warnings of one attempt.
const maxWarnings = 20

type warnings []string

func (w *warnings) add(warning string) {
	if len(*w) < maxWarnings && !slices.Contains(*w, warning) {
		*w = append(*w, warning)
	}
}
