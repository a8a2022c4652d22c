package replyschema

import (
	"encoding/json"
	"slices"
	"strings"
)

// The limits of the vendors' strict modes.
const (
	openAIMaxDepth       = 10
	openAIMaxEnumValues  = 1000
	anthropicMaxOptional = 24
	anthropicMaxUnions   = 16
	maxToolKeyBytes      = 64
)

// needsWrapper says that some vendor would refuse the schema as a root.
func (s *Schema) needsWrapper() bool {
	isOdd := func(name string) bool {
		return name == "" || len(name) > maxToolKeyBytes || strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789_.-") != ""
	}
	return s.root.text("type") != "object" || s.root.has("$ref", "allOf", "anyOf", "oneOf", "enum", "not") ||
		slices.ContainsFunc(s.root.child("properties").keys, isOdd)
}

func (s *Schema) vendorRoot() *object {
	if !s.needsWrapper() {
		return s.root
	}
	return objectOf("type", "object", "properties", objectOf(wrapperKey, s.root), "required", []any{wrapperKey}, "additionalProperties", false)
}

// ForClaudeCode returns the schema in draft 7, the newest that Claude Code takes, if it can read the patterns.
func (s *Schema) ForClaudeCode() (schema json.RawMessage, ok bool) {
	return encode(toDraft7(withDefs(s.vendorRoot(), s.defs))), s.hasOnlyPlainPatterns()
}

// toDraft7 leaves out what draft 7 cannot say. Check still holds the reply to it.
func toDraft7(schema *object) *object {
	schema = mapSubschemas(schema, func(_ string, subschema *object) any { return toDraft7(subschema) })
	if schema.has("prefixItems") {
		schema.rename("items", "additionalItems")
		schema.rename("prefixItems", "items")
	}
	schema.rename("dependentRequired", "dependencies")
	for _, keyword := range []string{"dependentSchemas", "unevaluatedItems", "unevaluatedProperties", "minContains", "maxContains"} {
		schema.take(keyword)
	}
	return schema
}

// ForOpenAI returns the schema for OpenAI's strict mode, if that can express it.
func (s *Schema) ForOpenAI() (schema json.RawMessage, ok bool) {
	form := strictForm{Schema: s, requiresAll: true}
	schema = form.build()
	return schema, !form.failed && form.depth <= openAIMaxDepth && form.enumValues <= openAIMaxEnumValues
}

// ForAnthropic returns the schema for Anthropic's structured outputs, if they can express it.
func (s *Schema) ForAnthropic() (schema json.RawMessage, ok bool) {
	form := strictForm{Schema: s}
	schema = form.build()
	isRecursive := s.loops(func(string) bool { return true })
	return schema, !form.failed && !isRecursive && form.optional <= anthropicMaxOptional && form.unions <= anthropicMaxUnions
}

// strictForm rewrites a schema in the few keywords that a strict mode takes:
// closed objects, arrays, enums and anyOf. Bounds move into the descriptions.
type strictForm struct {
	*Schema
	// requiresAll makes an optional property a required one that may be null.
	requiresAll bool

	// failed says that the form would rule out replies that the schema asks for.
	failed                              bool
	depth, enumValues, optional, unions int
}

func (f *strictForm) build() json.RawMessage {
	defs := f.defs.mapped(func(name string, _ any) any { return f.rewrite(f.defs.child(name), 1) })
	return encode(withDefs(f.rewrite(f.vendorRoot(), 1), defs))
}

func (f *strictForm) rewrite(value any, depth int) *object {
	original, isObject := value.(*object)
	if !isObject {
		f.failed = true
		return objectOf()
	}
	schema := original.clone()
	schema.take("title")
	description, _ := schema.take("description").(string)
	for _, keyword := range bounds {
		if schema.has(keyword) {
			description = strings.TrimSpace(description + " (" + keyword + ": " + string(encode(schema.take(keyword))) + ")")
		}
	}
	strict := f.rewriteShape(schema, depth)
	f.failed = f.failed || len(schema.keys) > 0
	if description != "" && !strict.has("$ref") { // OpenAI refuses anything beside a $ref
		strict.set("description", description)
	}
	return strict
}

// rewriteShape takes from the schema each keyword that it has dealt with.
func (f *strictForm) rewriteShape(schema *object, depth int) *object {
	if !schema.has("anyOf") {
		schema.rename("oneOf", "anyOf")
	}
	switch parts := schema.list("allOf"); {
	case schema.has("$ref"):
		return objectOf("$ref", schema.take("$ref"))
	case len(parts) == 1:
		schema.take("allOf")
		return f.rewrite(parts[0], depth)
	case schema.has("anyOf"):
		f.unions++
		var choices []any
		for _, choice := range schema.list("anyOf") {
			choices = append(choices, f.rewrite(choice, depth))
		}
		schema.take("anyOf")
		return objectOf("anyOf", choices)
	}

	if schema.has("const") {
		schema.set("enum", []any{schema.take("const")})
	}
	if !schema.has("type") {
		f.inferType(schema)
	}
	types := typesOf(schema)
	strict := objectOf("type", schema.take("type"))
	if len(types) > 1 {
		f.unions++
	}
	if schema.has("enum") {
		f.enumValues += len(schema.list("enum"))
		strict.set("enum", schema.take("enum"))
	}
	if slices.Contains(types, "array") {
		strict.set("items", f.rewrite(schema.take("items"), depth+1))
	}
	if slices.Contains(types, "object") {
		f.closeObject(schema, strict, depth)
	}
	return strict
}

func (f *strictForm) inferType(schema *object) {
	isNoString := func(value any) bool {
		_, is := value.(string)
		return !is
	}
	switch {
	case schema.has("properties"):
		schema.set("type", "object")
	case schema.has("enum") && !slices.ContainsFunc(schema.list("enum"), isNoString):
		schema.set("type", "string")
	default:
		f.failed = true
	}
}

func (f *strictForm) closeObject(schema, strict *object, depth int) {
	f.depth = max(f.depth, depth)
	properties, required := schema.child("properties"), schema.list("required")
	more := schema.take("additionalProperties")
	isMap := more != false && (more != nil || len(properties.keys) == 0)
	lacksOne := slices.ContainsFunc(required, func(name any) bool {
		text, _ := name.(string)
		return !properties.has(text)
	})
	f.failed = f.failed || isMap || lacksOne
	schema.take("properties")
	schema.take("required")

	names := []any{}
	strict.set("properties", properties.mapped(func(name string, value any) any {
		property, isRequired := f.rewrite(value, depth+1), slices.Contains(required, any(name))
		if isRequired || f.requiresAll {
			names = append(names, name)
		} else {
			f.optional++
		}
		if !isRequired && f.requiresAll && !f.namesNull([]*object{properties.child(name)}) {
			return objectOf("anyOf", []any{property, objectOf("type", "null")})
		}
		return property
	}))
	strict.set("required", names)
	strict.set("additionalProperties", false)
}
