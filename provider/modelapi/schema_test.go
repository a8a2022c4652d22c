package modelapi

import "testing"

func TestSchemasThatAnAPIWouldRejectAreLoosened(t *testing.T) {
	t.Parallel()
	const plain = `{"properties":{"a":{"anyOf":[{"type":"string"},{"type":"null"}]}},"required":["a"],"type":"object"}`
	for listed, want := range map[string]string{
		`null`: `{"properties":{},"type":"object"}`,
		plain:  plain,
		`{"properties":{"tags":{"type":"array"}}}`: `{"properties":{"tags":{"items":{},"type":"array"}},"type":"object"}`,
		`{"description":"Either.","oneOf":[{"properties":{"a":{"const":1}}},{"properties":{"a":{"const":2},"b":true}},7]}`: `{` +
			`"description":"The arguments must also match {\"oneOf\":[{\"properties\":{\"a\":{\"const\":1}}},{\"properties\":{\"a\":{\"const\":2},\"b\":true}},7]}. Either.",` +
			`"properties":{"a":{"anyOf":[{"const":1},{"const":2}]},"b":true},"type":"object"}`,
	} {
		var schema any
		if err := decode([]byte(listed), &schema); err != nil {
			t.Fatal(err)
		}
		if got, _ := encode(objectSchema(schema)); string(got) != want {
			t.Errorf("%s became\n%s, want\n%s", listed, got, want)
		}
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"anyOf":[{"allOf":[{"properties":{"a":{"type":"array"}}}]},null],"not":{},"properties":1}`)
	f.Fuzz(func(t *testing.T, listed string) {
		var schema any
		_ = decode([]byte(listed), &schema)
		got := objectSchema(schema)
		if _, ok := got["properties"].(map[string]any); !ok || got["type"] != "object" || got["anyOf"] != nil || got["oneOf"] != nil {
			t.Errorf("got %v", got)
		}
	})
}
