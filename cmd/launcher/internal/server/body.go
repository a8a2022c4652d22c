package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/text/savedtext"
)

// maxBodyBytes has room for a request's prompts and history at their own limits.
const maxBodyBytes = 32 << 20

// retryAfter is the wait, in seconds, that a busy or draining server suggests.
const retryAfter = "5"

// refusal is an error with its HTTP status. Any other error is a bad request.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, message: fmt.Sprintf(format, args...)}
}

func writeRefusal(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	if refused, ok := errors.AsType[*refusal](err); ok {
		status = refused.status
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", retryAfter)
	}
	writeJSON(w, status, map[string]string{"error": err.Error()})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = send(w, encodeLine(value)) // the client has gone
}

func encodeLine(value any) []byte {
	line, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return encodeLine(map[string]string{"error": "cannot encode the answer: " + err.Error()})
	}
	return append(line, '\n')
}

// send writes at once, and gives up on a client that does not read.
func send(w http.ResponseWriter, data []byte) error {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout))
	if _, err := w.Write(data); err != nil {
		return err
	}
	return control.Flush()
}

// readBody decodes a request's JSON object. An empty body is an empty object.
func readBody(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refuse(http.StatusRequestEntityTooLarge, "the body is over the limit of %d MiB; put the bulk in a file for the agent to read", maxBodyBytes>>20)
	}
	if err != nil {
		return fmt.Errorf("cannot read the body: %w", err)
	}
	return decodeBody(body, into)
}

func decodeBody(body []byte, into any) error {
	if body = savedtext.StripBOM(body); len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	// JavaScript that cuts a string in mid-character sends half a surrogate pair.
	err := json.Unmarshal(body, into, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("the body is not valid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	field := strings.ReplaceAll(strings.TrimPrefix(string(semantic.JSONPointer), "/"), "/", ".")
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Errorf("%.100q is no field of this request; remove it, or check its spelling", field)
	case field == "":
		return errors.New("the body must be a JSON object")
	}
	return fmt.Errorf("%.100s must be %s", field, jsonKind(semantic.GoType))
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Int:
		return "a whole number"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	default:
		return "an object"
	}
}
