package standin

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
)

// exchange is a request that a protocol is about to answer.
type exchange struct {
	api     *API
	w       http.ResponseWriter
	gone    <-chan struct{} // closed when the client has left
	index   int
	request Request
	step    Step
	// tokens is what to report. A protocol drops the kinds that it cannot say.
	tokens pricing.Tokens
}

// stream is a response as server-sent events. Its middle comes before the
// content, or after it for a late step.
type stream struct {
	opening, content, closing []Object
	failure                   Object // what BreakOff ends it with
}

// finish applies to a response what a step says in the same way for every protocol.
func (e exchange) finish(response Object) Object {
	response["model"] = e.model()
	if e.step.ID != "" {
		response["id"] = e.step.ID
	}
	if e.step.NoID {
		delete(response, "id")
	}
	if e.step.NoUsage {
		delete(response, "usage")
	}
	if e.step.Edit != nil {
		e.step.Edit(response)
	}
	return response
}

func (e exchange) model() string { return cmp.Or(e.step.Model, e.request.Model) }

// write sends a response unstreamed.
func (e exchange) write(response Object) {
	body := encode(response)
	e.begin("application/json")
	_, _ = io.WriteString(e.w, body[:len(body)/2])
	e.pause()
	if e.step.breaks() {
		hangUp()
	}
	_, _ = io.WriteString(e.w, body[len(body)/2:])
}

func (e exchange) stream(s stream) {
	first, rest := s.opening, slices.Concat(s.content, s.closing)
	if e.step.Late {
		first, rest = slices.Concat(s.opening, s.content), s.closing
	}
	e.begin("text/event-stream")
	e.send(first...)
	e.pause()
	switch e.step.Fault {
	case Cut:
		hangUp()
	case BreakOff:
		e.send(s.failure)
	default:
		e.send(rest...)
	}
}

// begin enters the response in the tally ahead of its first byte, so that the
// tally is never behind the client.
func (e exchange) begin(contentType string) {
	e.update(func(request *Request) { request.Served, request.Answered = e.tokens, e.model() })
	header := e.w.Header()
	header.Set("Content-Type", contentType)
	for name, value := range e.step.Header {
		header.Set(name, value)
		if value == "" {
			header.Del(name)
		}
	}
}

func (e exchange) send(events ...Object) {
	for _, event := range events {
		if e.step.EditEvent != nil && event != nil {
			e.step.EditEvent(event)
		}
		writeEvent(e.w, event)
	}
}

func (e Error) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	if strings.HasPrefix(e.Body, "<") {
		w.Header().Set("Content-Type", "text/html")
	}
	w.WriteHeader(e.Status)
	_, _ = io.WriteString(w, e.Body)
}

// writeEvent also knows Chat Completions, whose events have no type and end with a nil one.
func writeEvent(w io.Writer, event Object) {
	switch {
	case event == nil:
		_, _ = io.WriteString(w, "data: [DONE]\n\n")
	case event["type"] == nil:
		_, _ = fmt.Fprintf(w, "data: %s\n\n", encode(event))
	default:
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], encode(event))
	}
}

// pause plays the middle of a response. One with nothing to play there goes out in one piece.
func (e exchange) pause() {
	if e.step.MidDelay > 0 || e.step.MidHold != nil || e.step.breaks() {
		_ = http.NewResponseController(e.w).Flush() // the wait sees that the client has left
	}
	e.update(func(request *Request) { request.Midway = true })
	e.wait(e.step.MidDelay, e.step.MidHold)
}

// wait lets a delay and a hold pass. It hangs up if the client leaves or the API closes.
func (e exchange) wait(delay time.Duration, hold <-chan struct{}) {
	if delay > 0 {
		select {
		case <-time.After(delay):
		case <-e.gone:
		case <-e.api.closing:
		}
	}
	if hold != nil {
		select {
		case <-hold:
		case <-e.gone:
		case <-e.api.closing:
		}
	}
	select {
	case <-e.gone:
		hangUp()
	case <-e.api.closing:
		hangUp()
	default:
	}
}

func (e exchange) update(change func(*Request)) {
	e.api.mu.Lock()
	defer e.api.mu.Unlock()
	change(&e.api.requests[e.index])
	e.api.announce()
}

// hangUp ends the handler and closes its connection, in net/http's way.
func hangUp() { panic(http.ErrAbortHandler) }
