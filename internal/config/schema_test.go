package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config/document"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
)

const schemaPath = "../../schema/llm.schema.json"

type schemaObject struct {
	Properties map[string]schemaObject `json:"properties"`
	Defs       map[string]schemaObject `json:"$defs"`
	Items      *schemaObject           `json:"items"`
	Enum       []string                `json:"enum"`
}

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// keysAt returns the keys whose innermost level is the given one.
func keysAt(at level) (names []string) {
	for _, k := range keysOf(chain.Catalog{}) {
		if k.level == at {
			names = append(names, k.name)
		}
	}
	return names
}

var hopKeys, chainKeys, rootKeys = keysAt(inHop), keysAt(inProfile), keysAt(inLLM)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestSchemaHasTheLoadersKeysAndValues(t *testing.T) {
	t.Parallel()
	var schema schemaObject
	if err := json.Unmarshal([]byte(readText(t, schemaPath)), &schema); err != nil {
		t.Fatal(err)
	}
	hop, chain := schema.Defs["hopKeys"].Properties, schema.Defs["chainKeys"].Properties
	var settings []string
	for field := range reflect.TypeFor[provider.Settings]().Fields() {
		if key := field.Tag.Get("json"); key != "-" {
			settings = append(settings, key)
		}
	}
	sorted := func(keys []string) []string { return slices.Sorted(slices.Values(keys)) }
	keysOf := func(object map[string]schemaObject) []string { return slices.Sorted(maps.Keys(object)) }
	for what, pair := range map[string][2]any{
		"provider.Settings": {sorted(hopKeys), sorted(settings)},
		"hop keys":          {sorted(hopKeys), keysOf(hop)},
		"chain keys":        {sorted(chainKeys), keysOf(chain)},
		"root keys":         {sorted(rootKeys), keysOf(schema.Properties)},
		"escalation keys":   {sorted(escalationKeys), keysOf(schema.Properties["escalation"].Items.Properties)},
		"experiment keys":   {sorted(experimentKeys), keysOf(schema.Properties["experiment"].Properties)},
		"effort":            {pricing.Efforts(), hop["effort"].Enum},
		"authMode":          {authModes, hop["authMode"].Enum},
		"billing":           {billings, hop["billing"].Enum},
		"permissionMode":    {permissionModes, hop["permissionMode"].Enum},
		"systemPromptMode":  {systemPromptModes, hop["systemPromptMode"].Enum},
		"terminal":          {terminals, hop["terminal"].Enum},
		"onPartialWork":     {partialWorkRules, chain["onPartialWork"].Enum},
		"fallbackOn":        {fallbackReasons, chain["fallbackOn"].Items.Enum},
	} {
		if diff := cmp.Diff(fmt.Sprint(pair[0]), fmt.Sprint(pair[1])); diff != "" {
			t.Errorf("%s (-loader +other):\n%s", what, diff)
		}
	}
}

func TestSchemaAcceptsTheSamplesAndTheFleet(t *testing.T) {
	t.Parallel()
	schema := compileSchema(t)
	paths, _ := filepath.Glob("../../test/testdata/fleet/apps/*/*.yaml")
	if len(paths) != 11 {
		t.Fatalf("found %d fleet files", len(paths))
	}
	for _, name := range samples {
		paths = append(paths, filepath.Join("testdata", name))
	}
	for _, path := range paths {
		sites, err := Find(document.File{Path: path, Text: readText(t, path)})
		if err != nil {
			t.Fatal(err)
		}
		if err := schema.Validate(value{Node: sites[0].Character.Get("llm"), reader: &reader{}}.plain()); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func isIgnoredKey(w Warning) bool { return w.Code == codeUnknownKey || w.Code == codeMisplacedKey }

// The loader is the more lenient of the two, so only one direction holds.
func TestLoaderAcceptsWhateverTheSchemaDoes(t *testing.T) {
	t.Parallel()
	schema := compileSchema(t)
	values := []string{
		`-1`, `0`, `1.5`, `2`, `3`, `1000000`, `1000001`, `2147483648`, `1000000000001`, `true`, `"x"`, `"-x"`, `"a b"`, `"http://a"`,
		`"auto"`, `"stop"`, `[]`, `["quota"]`, `["x"]`, `[{}]`, `{}`, `{"a": "b"}`, `{"a=": "b"}`, `{"a": null}`, `{"a": {"x": 1}}`, `{"a": {"profiles": {}}}`,
	}
	for _, key := range slices.Concat(hopKeys, chainKeys, rootKeys, []string{"unknown"}) {
		values := values
		if key == "replySchema" { // whether a file is there, or an object is a sound schema, is beyond a schema to say
			values = []string{`1`, `true`, `[]`, `{}`, `{"type": "object"}`}
		}
		for _, text := range values {
			llm := fmt.Sprintf(`{%q: %s}`, key, text)
			instance, err := jsonschema.UnmarshalJSON(strings.NewReader(llm))
			if err != nil {
				t.Fatal(err)
			}
			character, err := parse("c.json", `{"llm": `+llm+`}`, catalog)
			if schema.Validate(instance) == nil && (err != nil || slices.ContainsFunc(character.Warnings, isIgnoredKey)) {
				t.Errorf("only the schema accepts %s: %v", llm, err)
			}
		}
	}
}

func TestManualHasEveryKeyAndLimit(t *testing.T) {
	t.Parallel()
	manual := readText(t, "../../docs/reference/config.md")
	wanted := []string{fmt.Sprintf("%d MiB", document.MaxBytes>>20), fmt.Sprintf("%d levels", document.MaxDepth)}
	for _, key := range slices.Concat(hopKeys, chainKeys, rootKeys, permissionModes) {
		wanted = append(wanted, "`"+key+"`")
	}
	for _, want := range wanted {
		if !strings.Contains(manual, want) {
			t.Errorf("docs/reference/config.md lacks %s", want)
		}
	}
}
