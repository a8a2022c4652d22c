package modelapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/text/lines"
)

// maxStreamBytes is far more than an answer may hold, as each token comes in an envelope of its own.
const maxStreamBytes = 256 << 20

var (
	errLongAnswer = fmt.Errorf("more than %d MiB", maxReplyBytes>>20)
	errLongStream = fmt.Errorf("a stream of more than %d MiB", maxStreamBytes>>20)
	errUnfinished = errors.New("the stream ended before the answer did")
	errBadEvent   = errors.New("the stream has an event that cannot be read")
)

// assembly builds, from the events of a stream, the answer that the server
// would have sent in one piece. So one reader serves both.
type assembly struct {
	answer *draft
	// blocks are those of a Messages answer, by their index.
	blocks map[string]*draft

	began    bool // a model has started to answer
	finished bool // it has said why it stopped
	counted  bool // the usage covers all that it wrote
	closed   bool // nothing is to follow
	doubtful bool // a gateway may have made up its end
}

func newAssembly() *assembly { return &assembly{answer: newDraft(), blocks: map[string]*draft{}} }

// streamFormat is how one API's events make an answer.
type streamFormat struct {
	add func(s *assembly, kind string, event object)
	// tidy removes what only a stream has. No event may follow it.
	tidy func(*assembly)
}

// read takes in a stream, and calls heard after each event that is no keep-alive.
// Whatever the error, the assembly has all that came before it.
func (s *assembly) read(body io.Reader, format streamFormat, heard func()) error {
	defer format.tidy(s)
	foreign := false
	for event, err := range serverEvents(body) {
		news := false
		if err == nil {
			news, err = s.add(event, format)
		}
		switch {
		case err != nil && s.finished && !isTooLong(err):
			return nil // at most the counts are lost
		case err != nil, s.closed:
			return err
		case news:
			foreign = !s.began
			heard()
		}
	}
	if s.finished || foreign {
		return nil // another API's events are for the reader to refuse
	}
	return errUnfinished
}

func isTooLong(err error) bool { return errors.Is(err, errLongAnswer) || errors.Is(err, errLongStream) }

func (s *assembly) add(event serverEvent, format streamFormat) (news bool, err error) {
	var members object
	if jsontext.Value(event.data).Kind() == '{' && decode(event.data, &members) != nil {
		return false, errBadEvent
	}
	kind := plainText(members["type"])
	if kind == "" {
		kind = event.name
	}
	switch {
	case present(members["error"]) == nil && (kind == "error" || event.name == "error" || plainText(members["object"]) == "error"):
		record := jsontext.Value(event.data)
		if members == nil {
			record, _ = encode(object{"message": quoted(string(event.data))}) // any string encodes
		}
		s.answer.member("error").set(record)
	case bytes.HasPrefix(event.data, []byte("[DONE]")):
		s.closed = true
	case members == nil, kind == "ping":
		return false, nil
	default:
		s.answer.update(object{"error": members["error"]})
		format.add(s, kind, members)
	}
	if s.answer.get("error") != nil {
		s.closed, s.counted = true, s.counted && s.finished // the model may have gone on
	}
	if *s.answer.size > maxReplyBytes {
		return false, errLongAnswer
	}
	return true, nil
}

// addUsage takes counts that are totals so far, as they are on both APIs.
func (s *assembly) addUsage(usage jsontext.Value) {
	if counts := decodeOrZero[object](usage); len(counts) > 0 {
		s.answer.member("usage").update(counts)
	}
}

func (s *assembly) body() []byte {
	body, _ := encode(s.answer.value()) // an answer that is nested too deeply is none
	return body
}

type serverEvent struct {
	name string
	data []byte // valid until the next event
}

// serverEvents reads server-sent events. The last one needs no blank line after it.
func serverEvents(body io.Reader) iter.Seq2[serverEvent, error] {
	return func(yield func(serverEvent, error) bool) {
		var event serverEvent
		limited := &io.LimitedReader{R: body, N: maxStreamBytes}
		for input := lines.NewReader(limited, maxReplyBytes); ; {
			line, err := input.Next()
			if len(line.Text) == 0 {
				if len(event.data) > 0 && !yield(event, nil) {
					return
				}
				event = serverEvent{data: event.data[:0]}
			}
			event.addLine(line.Text)
			switch {
			case line.TooLong || len(event.data) > maxReplyBytes:
				err = errLongAnswer
			case limited.N == 0:
				err = errLongStream
			case errors.Is(err, io.EOF):
				return
			}
			if err != nil {
				yield(serverEvent{}, err)
				return
			}
		}
	}
}

func (e *serverEvent) addLine(line []byte) {
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "event":
		e.name = string(value)
	case "error": // llama.cpp's own field
		e.name, e.data = "error", append(e.data[:0], value...)
	case "data":
		if len(e.data) > 0 {
			e.data = append(e.data, '\n')
		}
		e.data = append(e.data, value...)
	}
}
