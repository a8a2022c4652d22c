package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rig.internal/launcher/internal/config/document"
	"rig.internal/launcher/internal/replyschema"
	"rig.internal/launcher/internal/text/savedtext"
)

// ReadSchema returns the JSON Schema in a file, which is known to be valid.
func ReadSchema(path string) (json.RawMessage, error) {
	data, err := savedtext.ReadFile(path, 2*replyschema.MaxBytes) // it may be UTF-16
	if err != nil {
		return nil, fmt.Errorf("%w; check the path", err)
	}
	text, notUTF8 := savedtext.Decode(data)
	if notUTF8 != nil {
		return nil, fmt.Errorf("%s:%d: it has bytes that are not UTF-8; save it as UTF-8", path, notUTF8.Line)
	}
	if _, err := replyschema.Parse([]byte(text)); err != nil {
		return nil, errors.New(path + ": " + err.Error())
	}
	return json.RawMessage(text), nil
}

// schema reads a JSON Schema, or the path of one from the config's directory.
func (v value) schema() json.RawMessage {
	if v.Kind != document.String {
		return v.checkedSchema(v.json())
	}
	if strings.HasPrefix(v.trimmed(), "{") {
		return v.checkedSchema([]byte(v.trimmed()))
	}
	path := ExpandHome(v.trimmed(), os.Getenv("HOME"))
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(v.reader.file), path)
	}
	schema, err := ReadSchema(path)
	if err != nil {
		v.failf("%v", err)
	}
	return schema
}

func (v value) checkedSchema(schema []byte) json.RawMessage {
	if _, err := replyschema.Parse(schema); err != nil {
		v.failf("%v", err)
	}
	return schema
}

// json writes a value with its keys in the file's order.
func (v value) json() []byte {
	var parts [][]byte
	switch v.Kind {
	case document.Object:
		for _, member := range v.members(exact) {
			key, _ := json.Marshal(member.Key)
			parts = append(parts, slices.Concat(key, []byte(":"), member.json()))
		}
		return slices.Concat([]byte("{"), bytes.Join(parts, []byte(",")), []byte("}"))
	case document.List:
		for _, child := range v.Children { // items would leave out a null
			parts = append(parts, value{child, v.path, v.reader}.json())
		}
		return slices.Concat([]byte("["), bytes.Join(parts, []byte(",")), []byte("]"))
	default:
		text, _ := json.Marshal(v.plain()) // a scalar always can be
		return text
	}
}
