package replyschema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/google/jsonschema-go/jsonschema"
)

// checkShape finds the usual slips, to say where they are.
func (u *upgrader) checkShape(schema *object, at string) {
	for _, name := range typesOf(schema) {
		if text, _ := name.(string); !slices.Contains(typeNames, text) {
			u.failf(at, "%.40s is no type; use one of %s", encode(name), strings.Join(typeNames, ", "))
		}
	}
	for _, keyword := range []string{"required", "enum", "allOf", "anyOf", "oneOf"} {
		if list := schema.list(keyword); schema.has(keyword) && (list == nil || len(list) == 0 && keyword != "required") {
			u.failf(at, "%s must be a list that is not empty", keyword)
		}
	}
	properties := schema.child("properties")
	for _, name := range properties.keys {
		switch properties.values[name].(type) {
		case *object, bool:
		default:
			u.failf(at+"/properties/"+name, `is no schema; write one such as {"type": "string"}`)
		}
	}
	shallow := mapSubschemas(schema, func(string, *object) any { return true })
	for _, keyword := range shallow.keys {
		value := shallow.values[keyword]
		if value == nil && keyword != "const" || json.Unmarshal(encode(objectOf(keyword, value)), new(jsonschema.Schema)) != nil {
			u.failf(at, "%s has the wrong kind of value, %.40s; correct it, or remove it", keyword, encode(schema.values[keyword]))
		}
	}
	if schema.has("pattern") {
		u.addPattern(schema.text("pattern"), at)
	}
	for _, pattern := range schema.child("patternProperties").keys {
		u.addPattern(pattern, at)
	}
}

// checkSpelling refuses an unknown keyword that is plainly a known one misspelt,
// as the reply would pass without it.
func (u *upgrader) checkSpelling(unknown, at string) {
	const maxSlips, minLength = 2, 7 // a shorter keyword is that near to other words
	if strings.HasPrefix(unknown, "x-") {
		return
	}
	for _, keyword := range keywords() {
		if len(keyword) >= minLength && keyword != "description" && levenshtein.ComputeDistance(strings.ToLower(unknown), strings.ToLower(keyword)) <= maxSlips {
			u.failf(at, "%q is no keyword; write %q, or start a key of your own with x-", unknown, keyword)
		}
	}
}
