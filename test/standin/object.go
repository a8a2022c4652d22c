package standin

import (
	"encoding/json"
	"strconv"
	"strings"
)

// Object is a JSON object. In a response, a list is a []any.
type Object = map[string]any

// Set returns an edit that sets the field at a path such as
// "choices.0.finish_reason", making the objects on the way. Nil removes it.
func Set(path string, value any) func(Object) {
	names := strings.Split(path, ".")
	return func(object Object) {
		var parent any = object
		for _, name := range names[:len(names)-1] {
			parent = child(parent, name)
		}
		holder, name := parent.(Object), names[len(names)-1]
		holder[name] = value
		if value == nil {
			delete(holder, name)
		}
	}
}

func child(parent any, name string) any {
	if index, err := strconv.Atoi(name); err == nil {
		return parent.([]any)[index]
	}
	object := parent.(Object)
	if object[name] == nil {
		object[name] = Object{}
	}
	return object[name]
}

// objects reads a list of objects, as the API or an edit made it.
func objects(list any) []Object {
	found, _ := list.([]Object)
	items, _ := list.([]any)
	for _, item := range items {
		found = append(found, item.(Object))
	}
	return found
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // only a test's own edit can hold such a value
	}
	return string(text)
}
