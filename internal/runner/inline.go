package runner

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.uber.org/zap/zapcore"
)

// inlined logs a value's JSON members as the line's own fields, so that a log
// line with an event can be read as that event.
type inlined struct{ value any }

func (i inlined) MarshalLogObject(fields zapcore.ObjectEncoder) error {
	text, err := json.Marshal(i.value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	if _, err := decoder.ReadToken(); err != nil {
		return err
	}
	for decoder.PeekKind() == '"' {
		token, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if err := fields.AddReflected(name, value); err != nil {
			return err
		}
	}
	return nil
}
