package replyschema

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	reference "github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"
)

const verdict = `{"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object", "required": ["why", "verdict"], "properties": {
	"why": {"type": "string", "minLength": 1},
	"verdict": {"enum": ["PASS", "FAIL"]},
	"notes": {"type": "array", "items": {"$ref": "#/$defs/note"}}},
	"$defs": {"note": {"type": "object", "properties": {"line": {"type": "integer"}, "fix": {"type": ["string", "null"]}}}}}`

func parse(t *testing.T, text string) *Schema {
	t.Helper()
	schema, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return schema
}

// compile reads a schema with another library, which knows every draft from 4 on.
func compile(t *testing.T, text string, draft *reference.Draft) *reference.Schema {
	t.Helper()
	document, err := reference.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	compiler := reference.NewCompiler()
	compiler.DefaultDraft(draft)
	if err := compiler.AddResource("schema.json", document); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("schema.json")
}

func accepts(schema *reference.Schema, text string) bool {
	value, err := reference.UnmarshalJSON(strings.NewReader(text))
	return err == nil && schema.Validate(value) == nil
}

func TestEveryDraftMeansWhatAnotherValidatorSays(t *testing.T) {
	const draft4, draft7 = `"$schema": "http://json-schema.org/draft-04/schema#", `, `"$schema": "http://json-schema.org/draft-07/schema#", `
	values := []string{`0`, `1`, `5`, `"a"`, `[]`, `[1]`, `[1,"a"]`, `[1,"a",2]`, `{}`, `{"a":1}`, `{"a":"x"}`, `{"a":1,"b":2}`, `{"a":{"a":{}}}`, `{"a":{"a":1}}`}
	for _, text := range []string{
		`{` + draft4 + `"type": "integer", "minimum": 0, "exclusiveMinimum": true, "maximum": 5, "exclusiveMaximum": false}`,
		`{` + draft4 + `"id": "http://example.com/s", "properties": {"a": {"$ref": "http://example.com/s#/definitions/n"}}, "definitions": {"n": {"type": "integer"}}}`,
		`{` + draft7 + `"type": "array", "items": [{"type": "integer"}, {"type": "string"}], "additionalItems": false}`,
		`{` + draft7 + `"type": "object", "dependencies": {"a": ["b"], "b": {"required": ["a"]}}}`,
		`{` + draft7 + `"$ref": "#/definitions/n", "type": "string", "definitions": {"n": {"type": "integer"}}}`,
		`{"$schema": "https://json-schema.org/draft/2019-09/schema", "$recursiveAnchor": true, "type": "object", "properties": {"a": {"$recursiveRef": "#"}}}`,
		`{"type": "object", "properties": {"a": {"$ref": "#n"}}, "$defs": {"x": {"$anchor": "n", "type": "string"}}}`,
		`{"allOf": [{"properties": {"a": true}}], "unevaluatedProperties": false, "type": "object"}`,
		`{"prefixItems": [{"const": 1}], "items": {"type": "string"}, "type": "array"}`,
		`{"properties": {"a": {"$ref": "#/components/n"}}, "components": {"n": {"oneOf": [{"type": "string"}, {"$ref": "#"}]}}, "type": "object"}`,
	} {
		schema, other := parse(t, text), compile(t, text, reference.Draft2020)
		inDraft7, _ := schema.ForClaudeCode()
		forClaude := compile(t, string(inDraft7), reference.Draft7)
		for _, value := range values {
			_, err := schema.Check(value)
			if want := accepts(other, value); (err == nil) != want {
				t.Errorf("%s on %s: got %v, want valid %t", text, value, err, want)
			}
			if schema.needsWrapper() {
				value = `{"reply":` + value + `}`
			}
			if err == nil && !accepts(forClaude, value) {
				t.Errorf("Claude Code's form of %s refuses %s", text, value)
			}
		}
	}
}

func TestDraft3(t *testing.T) {
	schema := parse(t, `{"$schema": "http://json-schema.org/draft-03/schema#", "type": "object", "properties": {"a": {"type": "any", "required": true, "divisibleBy": 2}}}`)
	for value, want := range map[string]bool{`{"a":2}`: true, `{"a":3}`: false, `{}`: false} {
		if _, err := schema.Check(value); (err == nil) != want {
			t.Errorf("%s: got %v, want valid %t", value, err, want)
		}
	}
}

func TestABadSchemaIsExplained(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"type\": \"object\",\n}":                    "is not JSON",
		"{\n\"type\": \"object\",\n\"type\": \"array\"}": "line 3 is not JSON",
		``:                    "is not JSON",
		`["PASS"]`:            "no JSON Schema",
		`{"verdict": "PASS"}`: "not an example",
		`{"properties": {"a": {"type": "strng"}}}`:           `at #/properties/a: "strng" is no type`,
		`{"properties": {"a": "string"}}`:                    "at #/properties/a: is no schema",
		`{"properties": {"a": {"required": true}}}`:          "required must be a list",
		`{"$ref": "https://example.com/other.json"}`:         "nothing is fetched",
		`{"anyOf": [{"$ref": "#"}]}`:                         "leads back to itself",
		`{"minLength": "one"}`:                               "wrong kind of value",
		`{"items": {"pattern": "(a"}}`:                       "at #/items: the pattern cannot be read",
		`{"items": "string"}`:                                `at #: items has the wrong kind of value, "string"`,
		`{"items": {"minimum": null}}`:                       "at #/items: minimum has the wrong kind of value, null",
		`{"type": "object", "requried": ["a"]}`:              `write "required"`,
		`{"type": "array", "min_items": 1}`:                  `write "minItems"`,
		`{"description": "A tool", "input_schema": {}}`:      "not an example or a wrapper",
		`{"title": "` + strings.Repeat("x", MaxBytes) + `"}`: "limit of 64 KiB",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func TestCheckUndoesWhatTheVendorsFormsAdd(t *testing.T) {
	const list = `{"type": "array", "items": {"type": "number"}}`
	for _, c := range []struct{ schema, reply, want string }{
		{verdict, `{"why": "<a>", "verdict": "PASS", "notes": null}`, `{"why":"<a>","verdict":"PASS"}`},
		{verdict, `{"why": "a", "verdict": "FAIL", "notes": [{"line": null, "fix": null}]}`, `{"why":"a","verdict":"FAIL","notes":[{"fix":null}]}`},
		{verdict, "```json\n{\"why\": \"a\", \"verdict\": \"PASS\"}\n```\n", `{"why":"a","verdict":"PASS"}`},
		{verdict, `{"why": "a", "verdict": null}`, ""},
		{verdict, `{"why": "", "verdict": "PASS"}`, ""},
		{verdict, `{"why": "a", "verdict": "FAIL", "verdict": "PASS"}`, ""},
		{verdict, `It passes: {"why": "a", "verdict": "PASS"}`, ""},
		{list, `{"reply": [12345678901234567890]}`, `[12345678901234567890]`},
		{list, `[1]`, `[1]`},
		{list, `{"reply": ["1"]}`, ""},
	} {
		got, err := parse(t, c.schema).Check(c.reply)
		if string(got) != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%s: got %s, %v; want %s", c.reply, got, err, c.want)
		}
	}
}

func TestStrictForms(t *testing.T) {
	schema := parse(t, verdict)
	got, ok := schema.ForOpenAI()
	want := `{"type":"object","properties":{"why":{"type":"string","description":"(minLength: 1)"},"verdict":{"type":"string","enum":["PASS","FAIL"]},` +
		`"notes":{"anyOf":[{"type":"array","items":{"$ref":"#/$defs/d1"}},{"type":"null"}]}},"required":["why","verdict","notes"],"additionalProperties":false,` +
		`"$defs":{"d1":{"type":"object","properties":{"line":{"anyOf":[{"type":"integer"},{"type":"null"}]},"fix":{"type":["string","null"]}},` +
		`"required":["line","fix"],"additionalProperties":false}}}`
	if diff := cmp.Diff(want, string(got)); diff != "" || !ok {
		t.Errorf("ok %t: %s", ok, diff)
	}
	if got, ok := schema.ForAnthropic(); !ok || !strings.Contains(string(got), `"required":["why","verdict"]`) {
		t.Errorf("ok %t: %s", ok, got)
	}

	for text, want := range map[string][2]bool{
		`{"oneOf": [{"const": "PASS"}, {"const": "FAIL"}]}`:              {true, true},
		`{"type": "object", "properties": {"next": {"$ref": "#"}}}`:      {true, false},
		`{"type": "object", "additionalProperties": {"type": "string"}}`: {false, false},
		`{"type": "object"}`:                                                      {false, false},
		`{"type": "array"}`:                                                       {false, false},
		`{"type": "object", "properties": {"a": {}}}`:                             {false, false},
		`{"properties": {"a": {"type": "string"}}, "required": ["b"]}`:            {false, false},
		`{"allOf": [{"required": ["a"]}, {"properties": {"a": {"const": "x"}}}]}`: {false, false},
	} {
		_, openAI := parse(t, text).ForOpenAI()
		_, anthropic := parse(t, text).ForAnthropic()
		if got := [2]bool{openAI, anthropic}; got != want {
			t.Errorf("%s: strict on OpenAI and Anthropic: got %v, want %v", text, got, want)
		}
	}
}

func TestNoSchemaPanics(t *testing.T) {
	keywords := append([]string{"$ref", "$id", "type", "enum", "const", "required", "a", "properties", "$defs", "dependencies", "exclusiveMinimum"}, holdSchemas...)
	var draw func(*rapid.T, int) any
	draw = func(t *rapid.T, depth int) any {
		switch kind := rapid.IntRange(0, 5).Draw(t, "kind"); {
		case depth > 0 && kind > 2:
			o := objectOf()
			for _, key := range rapid.SliceOfN(rapid.SampledFrom(keywords), 0, 3).Draw(t, "keys") {
				o.set(key, draw(t, depth-1))
			}
			return o
		case depth > 0 && kind == 2:
			return []any{draw(t, depth-1)}
		}
		return rapid.SampledFrom([]any{"#", "#/$defs/a", "#/anyOf/0", "object", "array", "a", true, nil}).Draw(t, "scalar")
	}
	rapid.Check(t, func(t *rapid.T) {
		schema, err := Parse(encode(objectOf("type", "object", "properties", objectOf("a", draw(t, 4)))))
		if err != nil {
			return
		}
		forOpenAI, _ := schema.ForOpenAI()
		forAnthropic, _ := schema.ForAnthropic()
		forClaudeCode, _ := schema.ForClaudeCode()
		for _, form := range [][]byte{forOpenAI, forAnthropic, forClaudeCode} {
			if _, err := decode(form); err != nil {
				t.Fatalf("%s: %v", form, err)
			}
		}
		_, _ = schema.Check(string(encode(objectOf("a", draw(t, 3)))))
	})
}
