package replyschema

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dlclark/regexp2"
)

// upgrader rewrites a schema of any draft as one of draft 2020-12 in which every
// $ref names an entry of the root's $defs. All else works on that one form.
type upgrader struct {
	// legacy says that the draft is 7 or older, where a $ref hides its siblings.
	legacy, draft3 bool
	named          map[string]*object  // by $id, or by "#" and an anchor
	resource       map[*object]*object // what "#" means in each subschema
	names          map[*object]string  // in defs
	defs           *object
	patterns       map[string]*regexp2.Regexp
	err            error
}

func upgrade(root *object) (*Schema, error) {
	draft := root.text("$schema")
	u := &upgrader{
		legacy: strings.Contains(draft, "/draft-0"), draft3: strings.Contains(draft, "/draft-03"),
		named: map[string]*object{}, resource: map[*object]*object{}, names: map[*object]string{}, defs: objectOf(),
		patterns: map[string]*regexp2.Regexp{},
	}
	u.index(root, root)
	upgraded := u.upgrade(root, "#")
	return &Schema{root: upgraded, defs: u.defs, patterns: u.patterns}, u.err
}

func (u *upgrader) failf(at, format string, args ...any) {
	u.err = cmp.Or(u.err, fmt.Errorf("at %s: %s", at, fmt.Sprintf(format, args...)))
}

func (u *upgrader) index(schema, resource *object) {
	if id := strings.TrimSuffix(cmp.Or(schema.text("$id"), schema.text("id")), "#"); id != "" {
		u.named[id] = schema
		if id[0] != '#' {
			resource = schema
		}
	}
	if anchor := cmp.Or(schema.text("$anchor"), schema.text("$dynamicAnchor")); anchor != "" {
		u.named["#"+anchor] = schema
	}
	u.resource[schema] = resource
	eachSubschema(schema, func(_ string, subschema *object) { u.index(subschema, resource) })
}

func (u *upgrader) upgrade(original *object, at string) *object {
	schema := original.clone()
	schema.rename("$recursiveRef", "$ref")
	schema.rename("$dynamicRef", "$ref")
	if u.legacy && schema.has("$ref") {
		schema = objectOf("$ref", schema.values["$ref"])
	}
	if u.draft3 {
		upgradeDraft3(schema)
	}
	upgradeKeywords(schema)
	for _, keyword := range schema.keys {
		known := slices.Contains(keywords(), keyword)
		if !known {
			u.checkSpelling(keyword, at)
		}
		if !known || keyword == "$defs" || keyword == "definitions" {
			schema.take(keyword) // it constrains nothing, and a vendor may refuse it
		}
	}
	if ref := schema.text("$ref"); ref != "" {
		schema.set("$ref", defsPrefix+u.define(ref, original, at))
	}
	u.checkShape(schema, at)
	return mapSubschemas(schema, func(below string, subschema *object) any { return u.upgrade(subschema, at+below) })
}

// define puts what a $ref points at into defs, and returns its name there.
func (u *upgrader) define(ref string, from *object, at string) string {
	target := u.find(ref, from)
	if target == nil {
		u.failf(at, "$ref %.100q points at no schema in this one; nothing is fetched, so copy it under $defs", ref)
		return ""
	}
	name, known := u.names[target]
	if !known {
		name = "d" + strconv.Itoa(len(u.names)+1)
		u.names[target] = name
		u.defs.set(name, u.upgrade(target, ref))
	}
	return name
}

func (u *upgrader) find(ref string, from *object) *object {
	id, fragment, _ := strings.Cut(ref, "#")
	pointer, _ := url.PathUnescape(fragment)
	if pointer != "" && pointer[0] != '/' {
		return u.named["#"+pointer]
	}
	resource := u.resource[from]
	if id != "" {
		resource = u.named[id]
	}
	if resource == nil {
		return nil
	}
	var found any = resource
	for _, token := range strings.Split(pointer, "/")[1:] {
		parent := found
		found = nil
		switch parent := parent.(type) {
		case *object:
			found = parent.values[strings.NewReplacer("~1", "/", "~0", "~").Replace(token)]
		case []any:
			if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(parent) {
				found = parent[i]
			}
		}
	}
	target, _ := found.(*object)
	if target != nil && u.resource[target] == nil { // under a key of its author's, such as OpenAPI's "components"
		u.index(target, resource)
	}
	return target
}

// upgradeKeywords replaces the forms that later drafts have dropped.
func upgradeKeywords(schema *object) {
	if schema.take("nullable") == true && schema.has("type") { // OpenAPI 3.0
		schema.set("type", slices.Concat(typesOf(schema), []any{"null"}))
	}
	for _, keyword := range []string{"type", "enum", "required"} { // Claude Code refuses a repeated entry
		if list := schema.list(keyword); list != nil {
			schema.set(keyword, distinct(list))
		}
	}
	for _, pair := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		if exclusive, isFlag := schema.values[pair[0]].(bool); isFlag {
			schema.take(pair[0])
			if exclusive {
				schema.rename(pair[1], pair[0])
			}
		}
	}
	if schema.list("items") != nil {
		schema.rename("items", "prefixItems")
		schema.rename("additionalItems", "items")
	}
	schema.take("additionalItems")
	dependencies := schema.child("dependencies")
	schema.take("dependencies")
	for _, name := range dependencies.keys {
		keyword := "dependentSchemas"
		if dependencies.list(name) != nil {
			keyword = "dependentRequired"
		}
		group := schema.child(keyword).clone()
		group.set(name, dependencies.values[name])
		schema.set(keyword, group)
	}
}

func upgradeDraft3(schema *object) {
	schema.rename("divisibleBy", "multipleOf")
	if base, isOne := schema.values["extends"].(*object); isOne {
		schema.set("extends", []any{base})
	}
	schema.rename("extends", "allOf")
	if schema.text("type") == "any" {
		schema.take("type")
	}
	if schema.has("disallow") {
		schema.set("not", objectOf("type", schema.take("disallow")))
	}
	schema.take("required")
	properties := schema.child("properties")
	for _, name := range properties.keys {
		if properties.child(name).values["required"] == true {
			schema.set("required", append(schema.list("required"), name))
		}
	}
}
