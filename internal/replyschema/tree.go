package replyschema

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// object is a JSON object that keeps its members' order: a model writes
// properties in the schema's order, so reasons can come before a verdict.
// A value is an *object, a []any, a string, a bool, a json.Number or nil.
type object struct {
	keys   []string
	values map[string]any
}

// objectOf takes keys and values in turn.
func objectOf(pairs ...any) *object {
	o := &object{values: map[string]any{}}
	for pair := range slices.Chunk(pairs, 2) {
		key, _ := pair[0].(string)
		o.set(key, pair[1])
	}
	return o
}

func (o *object) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		_, has := o.values[key]
		return has
	})
}

func (o *object) set(key string, value any) {
	if !o.has(key) {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
}

// take removes a member and returns its value.
func (o *object) take(key string) any {
	value := o.values[key]
	o.keys = slices.DeleteFunc(slices.Clone(o.keys), func(other string) bool { return other == key })
	delete(o.values, key)
	return value
}

func (o *object) rename(from, to string) {
	if o.has(from) {
		o.set(to, o.take(from))
	}
}

// mapped returns a copy with each value changed.
func (o *object) mapped(change func(key string, value any) any) *object {
	copied := objectOf()
	for _, key := range o.keys {
		copied.set(key, change(key, o.values[key]))
	}
	return copied
}

func (o *object) clone() *object { return o.mapped(func(_ string, value any) any { return value }) }

// child is a member that is an object, or else an empty one.
func (o *object) child(key string) *object {
	if child, is := o.values[key].(*object); is {
		return child
	}
	return objectOf()
}

func (o *object) list(key string) []any {
	list, _ := o.values[key].([]any)
	return list
}

func (o *object) text(key string) string {
	text, _ := o.values[key].(string)
	return text
}

func (o *object) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(o.keys))
	for i, key := range o.keys {
		members[i] = slices.Concat(encode(key), []byte(":"), encode(o.values[key]))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

func encode(value any) json.RawMessage {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a tree holds only JSON values
	return bytes.TrimSpace(text.Bytes())
}

// decode reads one JSON value, and refuses a repeated key.
func decode(data []byte) (any, error) {
	compact := jsontext.Value(slices.Clone(data))
	if err := compact.Format(); err != nil {
		return nil, err
	}
	return decodeNext(jsontext.NewDecoder(bytes.NewReader(compact))), nil
}

// decodeNext reads from JSON that is known to be valid.
func decodeNext(decoder *jsontext.Decoder) any {
	token, _ := decoder.ReadToken()
	switch token.Kind() {
	case '{':
		o := objectOf()
		for decoder.PeekKind() != '}' {
			key, _ := decodeNext(decoder).(string)
			o.set(key, decodeNext(decoder))
		}
		_, _ = decoder.ReadToken()
		return o
	case '[':
		list := []any{}
		for decoder.PeekKind() != ']' {
			list = append(list, decodeNext(decoder))
		}
		_, _ = decoder.ReadToken()
		return list
	case '"':
		return token.String()
	case '0':
		return json.Number(token.String())
	case 'n':
		return nil
	default:
		return token.Bool()
	}
}

// distinct returns a list without its repeated values.
func distinct(list []any) []any {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(list), func(value any) bool {
		text := string(encode(value))
		isRepeated := seen[text]
		seen[text] = true
		return isRepeated
	})
}
