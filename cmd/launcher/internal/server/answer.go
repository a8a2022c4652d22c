package server

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// retryAfter is the wait, in seconds, that a busy or draining server suggests.
const retryAfter = "5"

// statusError is an error with its HTTP status. Any other error is a bad request.
type statusError struct {
	status  int
	message string
}

func (r *statusError) Error() string { return r.message }

func refuse(status int, format string, args ...any) error {
	return &statusError{status: status, message: fmt.Sprintf(format, args...)}
}

func writeError(w http.ResponseWriter, err error) {
	status := http.StatusBadRequest
	if refused, ok := errors.AsType[*statusError](err); ok {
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
