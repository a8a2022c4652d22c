package replyschema

import (
	"strings"
	"testing"
)

func TestPatternsOfJavaScriptAreHeld(t *testing.T) {
	schema := parse(t, `{"type": "object", "additionalProperties": false,
		"properties": {"host": {"pattern": "^(?!\\.)[a-z.]+$"}, "names": {"items": {"$ref": "#/$defs/latin"}}},
		"patternProperties": {"^(?=n)n\\d$": {"type": "integer"}, "^(?=s)s\\d$": {"type": "string"}},
		"$defs": {"latin": {"pattern": "^[\\u0041-\\u00ff]+$"}}}`)
	for reply, want := range map[string]string{
		`{"host": "a.b", "names": ["Bjørn"], "n1": 1, "s1": "."}`: "",
		`{"host": ".a"}`:        `^(?!\\.)[a-z.]+$`,
		`{"host": ""}`:          "does not match",
		`{"host": "a\n"}`:       "does not match",
		`{"names": ["a", "日"]}`: `\\u0041`,
		`{"n1": "one"}`:         "integer",
		`{"x1": 1}`:             "x1",
	} {
		_, err := schema.Check(reply)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", reply, err, want)
		}
	}
}

func TestAPatternThatBacktracksIsCutOff(t *testing.T) {
	_, err := parse(t, `{"pattern": "^(?=a)(a+)+$"}`).Check(`"` + strings.Repeat("a", 80) + `!"`)
	if err == nil || !strings.Contains(err.Error(), "takes too long") {
		t.Errorf("got %v", err)
	}
}

func TestClaudeCodeGetsOnlyPatternsThatItReads(t *testing.T) {
	for pattern, want := range map[string]bool{
		`^(?!\.)[A-Za-z0-9_'+\-.]+@(?:[a-z-]+\.)+\w{2,}$`: true, `^a\/b[^\s]*\b`: true,
		`^\d{3}\-\d$`: false, `[\w-.]`: false, `(?i)a`: false, `(?P<n>a)`: false, `[[:alpha:]]`: false, `a{`: false, `\Aa\z`: false,
	} {
		for _, schema := range []*object{objectOf("items", objectOf("pattern", pattern)), objectOf("patternProperties", objectOf(pattern, true))} {
			if _, ok := parse(t, string(encode(schema))).ForClaudeCode(); ok != want {
				t.Errorf("%s: got %t", encode(schema), ok)
			}
		}
	}
}

func TestWhatPeopleAddToASchemaIsUnderstood(t *testing.T) {
	schema := parse(t, `{"type": "object", "required": ["a", "a"], "x-required": 1, "examples": [], "propertyOrder": [],
		"properties": {"a": {"type": "string", "nullable": true, "enum": ["b", "b", null]}}}`)
	const want = `{"type":"object","required":["a"],"properties":{"a":{"type":["string","null"],"enum":["b",null]}}}`
	if got, _ := schema.ForClaudeCode(); string(got) != want {
		t.Errorf("got %s", got)
	}
}
