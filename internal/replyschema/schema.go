// Package replyschema holds a reply to a JSON Schema of any draft, and gives that
// schema to each vendor in a form that it accepts.
package replyschema

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dlclark/regexp2"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"rig.internal/launcher/internal/text/plaintext"
)

const (
	// MaxBytes bounds a schema, which must fit in one argument of a CLI.
	MaxBytes = 64 << 10
	// MaxSendBacks is how often a hop's model may try again after a miss.
	MaxSendBacks = 2

	maxProblemBytes = 2000
	// wrapperKey holds a value that is no plain object, as vendors take only those.
	wrapperKey = "reply"
)

// Schema is a valid schema.
type Schema struct {
	root, defs *object
	validator  *jsonschema.Resolved
	// patterns are those that the validator cannot read.
	patterns map[string]*regexp2.Regexp
}

// Parse reads a schema. Its error says what is wrong, and where.
func Parse(raw []byte) (*Schema, error) {
	if len(raw) > MaxBytes {
		return nil, fmt.Errorf("it is over the limit of %d KiB; shorten it", MaxBytes>>10)
	}
	value, err := decode(raw)
	if syntax, is := errors.AsType[*jsontext.SyntacticError](err); is {
		line := 1 + bytes.Count(raw[:min(int(syntax.ByteOffset), len(raw))], []byte("\n"))
		return nil, fmt.Errorf("line %d is not JSON: %w", line, syntax.Err)
	}
	root, isObject := value.(*object)
	if !isObject {
		return nil, errors.New(`it is no JSON Schema; write an object such as {"type": "object", "properties": {…}}`)
	}
	s, err := upgrade(root)
	if err != nil {
		return nil, err
	}
	constrains := func(keyword string) bool { return keyword != "title" && keyword != "description" }
	if !slices.ContainsFunc(s.root.keys, constrains) && len(root.keys) > 0 {
		return nil, errors.New(`it has no keyword that limits a reply; give the schema itself, with "type" and "properties", not an example or a wrapper`)
	}
	if s.loops(func(keyword string) bool { return slices.Contains(inPlace, keyword) }) {
		return nil, errors.New("a $ref leads back to itself with no property or item in between; remove it")
	}
	if len(s.root.keys) == 1 && s.root.has("$ref") {
		s.root = s.target(s.root)
	}
	standIns, _ := s.standIns(nil) // with no text, no match can fail
	if s.validator, err = s.compile(standIns); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Schema) compile(standIns map[string]string) (*jsonschema.Resolved, error) {
	whole := mapPatterns(withDefs(s.root, s.defs), func(pattern string) string { return cmp.Or(standIns[pattern], pattern) })
	var compiled jsonschema.Schema
	if err := json.Unmarshal(encode(whole), &compiled); err != nil {
		return nil, err
	}
	return compiled.Resolve(nil)
}

// target is what a schema's $ref points at.
func (s *Schema) target(schema *object) *object {
	return s.defs.child(strings.TrimPrefix(schema.text("$ref"), defsPrefix))
}

// loops says whether a schema leads back to itself through $refs and such keywords.
func (s *Schema) loops(through func(keyword string) bool) (found bool) {
	isOpen := map[*object]bool{}
	var visit func(*object)
	visit = func(schema *object) {
		if open, seen := isOpen[schema]; seen {
			found = found || open
			return
		}
		isOpen[schema] = true
		if schema.has("$ref") {
			visit(s.target(schema))
		}
		eachSubschema(schema, func(keyword string, subschema *object) {
			if through(keyword) {
				visit(subschema)
			}
		})
		isOpen[schema] = false
	}
	for _, name := range s.defs.keys {
		visit(s.defs.child(name))
	}
	return found
}

func withDefs(root, defs *object) *object {
	if len(defs.keys) > 0 {
		root = root.clone()
		root.set("$defs", defs)
	}
	return root
}

// Instructions asks for the reply in words, where a vendor has no other means.
func (s *Schema) Instructions() string {
	return instructionsLead + string(encode(withDefs(s.root, s.defs)))
}

const instructionsLead = "Your final reply must be one JSON value that matches this JSON Schema, with no other words and no code fence:\n\n"

// WithoutInstructions is a prompt less the Instructions that were put at its end.
func WithoutInstructions(prompt string) string {
	const lead = "\n\n" + instructionsLead
	if at := strings.LastIndex(prompt, lead); at >= 0 && jsontext.Value(prompt[at+len(lead):]).IsValid() {
		return prompt[:at]
	}
	return prompt
}

// SendBack is what the model is told of a reply that Check refused.
func SendBack(problem error) string {
	return "Your reply does not match the required JSON Schema: " + plaintext.ShortLine(problem.Error(), maxProblemBytes) +
		"\n\nGive the final reply again, as one JSON value that matches it. Do not repeat the work."
}

// Check returns the value of a reply that matches, with whatever a vendor's form
// of the schema added taken off again. Its error may quote the reply.
func (s *Schema) Check(reply string) (json.RawMessage, error) {
	value, err := decode([]byte(withoutFence(reply)))
	if err != nil {
		return nil, fmt.Errorf("it is not one JSON value: %w", err)
	}
	if wrapper, is := value.(*object); is && s.needsWrapper() && slices.Equal(wrapper.keys, []string{wrapperKey}) {
		if inner, err := s.validate(wrapper.values[wrapperKey]); err == nil || s.matches(value) != nil {
			return inner, err
		}
	}
	return s.validate(value)
}

func (s *Schema) validate(value any) (json.RawMessage, error) {
	if s.matches(value) != nil {
		value = s.withoutFillers(value, []*object{s.root})
		if err := s.matches(value); err != nil {
			return nil, err
		}
	}
	return encode(value), nil
}

func (s *Schema) matches(value any) error {
	var plain any
	if err := json.Unmarshal(encode(value), &plain); err != nil {
		return err
	}
	if len(s.patterns) > 0 {
		return s.matchesWithStandIns(value, plain)
	}
	return s.validator.Validate(plain)
}

// withoutFence takes off a Markdown fence that is around the whole reply.
func withoutFence(reply string) string {
	reply = strings.TrimSpace(reply)
	if !strings.HasPrefix(reply, "```") || !strings.HasSuffix(reply, "```") {
		return reply
	}
	_, body, _ := strings.Cut(reply, "\n")
	return strings.TrimSuffix(body, "```")
}

// withoutFillers drops the nulls that OpenAI's strict mode makes a model write
// for the optional properties that it leaves out.
func (s *Schema) withoutFillers(value any, schemas []*object) any {
	schemas = s.alternatives(schemas)
	below := func(pick func(*object) *object) (subschemas []*object) {
		for _, schema := range schemas {
			subschemas = append(subschemas, pick(schema))
		}
		return subschemas
	}
	switch value := value.(type) {
	case []any:
		items, kept := below(func(schema *object) *object { return schema.child("items") }), make([]any, len(value))
		for i, item := range value {
			kept[i] = s.withoutFillers(item, items)
		}
		return kept
	case *object:
		kept := objectOf()
		for _, name := range value.keys {
			property := below(func(schema *object) *object { return schema.child("properties").child(name) })
			isDeclared := slices.ContainsFunc(property, func(schema *object) bool { return len(schema.keys) > 0 })
			if value.values[name] != nil || !isDeclared || s.namesNull(property) {
				kept.set(name, s.withoutFillers(value.values[name], property))
			}
		}
		return kept
	}
	return value
}

// alternatives returns the schemas, and all those that they refer to or choose among.
func (s *Schema) alternatives(schemas []*object) []*object {
	all := slices.DeleteFunc(slices.Clone(schemas), func(schema *object) bool { return len(schema.keys) == 0 })
	add := func(schema *object) {
		if len(schema.keys) > 0 && !slices.Contains(all, schema) {
			all = append(all, schema)
		}
	}
	for i := 0; i < len(all); i++ { //nolint:intrange // the list grows as it is walked
		add(s.target(all[i]))
		eachSubschema(all[i], func(keyword string, subschema *object) {
			if strings.HasSuffix(keyword, "Of") {
				add(subschema)
			}
		})
	}
	return all
}

func (s *Schema) namesNull(schemas []*object) bool {
	return slices.ContainsFunc(s.alternatives(schemas), func(schema *object) bool {
		if schema.has("enum") {
			return slices.Contains(schema.list("enum"), nil)
		}
		return slices.Contains(typesOf(schema), "null")
	})
}
