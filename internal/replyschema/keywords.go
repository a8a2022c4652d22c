package replyschema

import (
	"slices"
	"strings"
)

// Keywords by what they hold, in every draft.
var (
	// holdSchemas have one subschema, or a list of them.
	holdSchemas = []string{
		"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties",
		"propertyNames", "allOf", "anyOf", "oneOf", "extends", "not", "if", "then", "else",
	}
	holdNamedSchemas = []string{"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
	// bounds narrow a value without changing its shape.
	bounds = []string{
		"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "pattern", "format",
		"minItems", "maxItems", "uniqueItems", "minContains", "maxContains", "minProperties", "maxProperties",
	}
	otherKeywords = []string{"$ref", "type", "enum", "const", "required", "dependentRequired", "title", "description"}
	// inPlace apply their subschemas to the value itself, not to a part of it.
	inPlace = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas"}

	typeNames = []string{"object", "array", "string", "number", "integer", "boolean", "null"}
)

func keywords() []string { return slices.Concat(holdSchemas, holdNamedSchemas, bounds, otherKeywords) }

const defsPrefix = "#/$defs/"

// mapSubschemas returns a copy of a schema with each direct subschema changed.
// change is told where the subschema is, as a JSON pointer from the schema.
func mapSubschemas(schema *object, change func(at string, subschema *object) any) *object {
	one := func(at string, value any) any {
		if subschema, is := value.(*object); is {
			return change(at, subschema)
		}
		return value
	}
	return schema.mapped(func(keyword string, value any) any {
		named, isObject := value.(*object)
		list, isList := value.([]any)
		switch {
		case isObject && slices.Contains(holdNamedSchemas, keyword):
			return named.mapped(func(name string, value any) any { return one("/"+keyword+"/"+name, value) })
		case !slices.Contains(holdSchemas, keyword):
			return value
		case isList:
			list = slices.Clone(list)
			for i := range list {
				list[i] = one("/"+keyword+"/"+string(encode(i)), list[i])
			}
			return list
		}
		return one("/"+keyword, value)
	})
}

// eachSubschema visits a schema's direct subschemas.
func eachSubschema(schema *object, visit func(keyword string, subschema *object)) {
	mapSubschemas(schema, func(at string, subschema *object) any {
		keyword, _, _ := strings.Cut(at[1:], "/")
		visit(keyword, subschema)
		return nil
	})
}

// typesOf lists the types that a schema states.
func typesOf(schema *object) []any {
	if name, isOne := schema.values["type"].(string); isOne {
		return []any{name}
	}
	return schema.list("type")
}
