package trace

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// The variables that carry a W3C trace context from one process to the next.
const (
	ParentVariable = "TRACEPARENT"
	StateVariable  = "TRACESTATE"
)

// maxStateBytes is what W3C Trace Context asks everyone to pass on.
const maxStateBytes = 512

// Context is a run's place in a trace. Its journal keeps it, for a launcher that closes the run.
type Context struct {
	TraceID string `json:"traceId"`
	Parent  string `json:"parent,omitzero"` // the caller's span
	State   string `json:"state,omitzero"`
}

// Join places a run under its caller's span, or else in a trace whose id is its
// event's. It returns nil if the run is not to be traced. A warning says what it left out.
func (e *Exporter) Join(eventID, traceparent, tracestate string) (_ *Context, warning string) {
	own := &Context{TraceID: strings.ReplaceAll(eventID, "-", "")}
	if traceparent == "" {
		return own, ""
	}
	caller, isSampled := parseParent(traceparent)
	switch {
	case caller == nil:
		return own, ParentVariable + " is not of the form 00-TRACEID-SPANID-FLAGS, so the run starts a trace of its own"
	case !isSampled && !e.config.alwaysOn:
		e.log.Info("the run is not traced, as its " + ParentVariable + " is not sampled; OTEL_TRACES_SAMPLER=always_on overrides that")
		return nil, ""
	case len(tracestate) > maxStateBytes || strings.ContainsFunc(tracestate, func(r rune) bool { return r > '~' || unicode.IsControl(r) }):
		return caller, fmt.Sprintf("%s is left out, as it is not one line of at most %d ASCII characters", StateVariable, maxStateBytes)
	}
	caller.State = tracestate
	return caller, ""
}

// parseParent returns nil for a text that is no traceparent.
func parseParent(text string) (_ *Context, isSampled bool) {
	fields := strings.Split(text, "-")
	// A later version may have more fields.
	if len(fields) < 4 || fields[0] == "ff" || fields[0] == "00" && len(fields) > 4 {
		return nil, false
	}
	for i, length := range []int{2, 32, 16, 2} {
		isZeroID := length > 2 && strings.Trim(fields[i], "0") == ""
		if len(fields[i]) != length || strings.Trim(fields[i], "0123456789abcdef") != "" || isZeroID {
			return nil, false
		}
	}
	flags, _ := strconv.ParseUint(fields[3], 16, 8)
	return &Context{TraceID: fields[1], Parent: fields[2]}, flags&1 == 1
}

// Under returns the traceparent for the children of a run's attempt, given its index among the event's hops.
func (c *Context) Under(eventID string, attempt int) string {
	return "00-" + c.TraceID + "-" + hex.EncodeToString(spanID(eventID, attemptKey(attempt))) + "-01"
}

// spanID is derived and not drawn, so that the launcher that closes a killed run
// gives its spans the ids that its children were told.
func spanID(eventID, key string) []byte {
	sum := sha256.Sum256([]byte(eventID + " " + key))
	return sum[:8]
}

func attemptKey(index int) string { return "attempt " + strconv.Itoa(index) }
