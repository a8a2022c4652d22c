package report

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/usage"
)

const (
	// maxQuotings bounds strings within strings.
	maxQuotings = 8
	// A search may read its record maxPasses times, and spareBytes more. Each object around an event takes one pass.
	maxPasses  = 16
	spareBytes = 256 << 10
	// failureBytes is what a failed parse costs beyond the bytes that it read.
	failureBytes = 128
)

// Text that was not read is an event's if it has typeField, and only names one if it has typeValue.
// The latter leaves out prose, as in "cannot post TOKEN_USAGE".
var (
	typeField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"type\\*"\s*:\s*\\*"` + usage.EventType) })
	typeValue = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^ \w] *|type +)` + usage.EventType + `\b`) })
)

func namesEvent(text []byte) bool { return bytes.Contains(text, []byte(usage.EventType)) }

// search finds the events in a record of any log store, by one rule: an event is
// a JSON object of that type, anywhere in a text or in a JSON string of that text.
type search struct {
	found   []decoded
	budget  int  // bytes that it may still read
	named   bool // something named an event, if only a label
	decoder *jsontext.Decoder
}

// findEmbedded returns what a record holds, with a verdict on each event that it could not read.
func findEmbedded(text []byte) []decoded {
	s := &search{budget: maxPasses*len(text) + spareBytes, decoder: new(jsontext.Decoder)}
	s.judgeRest(s.scan(text, 0))
	if s.budget < 0 || s.named && len(s.found) == 0 {
		s.found = append(s.found, decoded{verdict: unread})
	}
	// A store may keep its own mangled copy of an event's fields beside the line.
	read := map[string]bool{}
	for _, found := range s.found {
		if found.verdict == sound {
			read[found.event.EventID] = true
		}
	}
	return slices.DeleteFunc(s.found, func(found decoded) bool { return found.verdict == damaged && read[found.id] })
}

// scan tries each place where an object or a string may start, and returns the text that none accounts for.
func (s *search) scan(text []byte, quotings int) (rest []byte) {
	accounted := 0
	for at := 0; at < len(text) && s.budget >= 0; at++ {
		isString := text[at] == '"' && (at == 0 || text[at-1] != '\\')
		if !isString && text[at] != '{' {
			continue
		}
		value := s.valueAt(text[at:])
		switch {
		case value == nil:
		case !isString && !namesEvent(value):
			at += len(value) - 1
		case isString && s.takeString(value, quotings), !isString && s.takeObject(value, quotings):
			rest = append(rest, text[accounted:at]...)
			accounted = at + len(value)
			at = accounted - 1
		}
	}
	return append(rest, text[accounted:]...)
}

// valueAt returns the JSON value that a text starts with, or nil.
func (s *search) valueAt(text []byte) []byte {
	s.decoder.Reset(bytes.NewBuffer(text), tolerant())
	value, err := s.decoder.ReadValue()
	if err == nil {
		s.budget -= len(value)
		return text[:len(value)]
	}
	tried := len(text)
	if syntax, located := errors.AsType[*jsontext.SyntacticError](err); located {
		tried = int(syntax.ByteOffset)
	}
	s.budget -= tried + failureBytes
	return nil
}

// takeString says whether a string held an event, sound or not.
func (s *search) takeString(value []byte, quotings int) bool {
	if !namesEvent(value) || quotings == maxQuotings {
		return false
	}
	before := len(s.found)
	text, _ := jsontext.AppendUnquote(nil, value) // it mends the only fault left, which is invalid UTF-8
	s.judgeRest(s.scan(text, quotings+1))
	return len(s.found) > before
}

// takeObject says whether an object is a launcher's, and not something around one.
func (s *search) takeObject(value []byte, quotings int) bool {
	var head struct {
		Type    any            `json:"type"`
		EventID any            `json:"eventId"`
		RunID   any            `json:"runId"`
		Cost    any            `json:"costUsd"`
		Tokens  any            `json:"inputTokens"`
		Event   jsontext.Value `json:"event"`
	}
	if json.Unmarshal(value, &head, tolerant()) != nil {
		return false
	}
	kind, _ := head.Type.(string)
	switch isLabel := head.EventID == nil && head.Cost == nil && head.Tokens == nil; {
	case kind == "RESULT" && head.Event != nil:
		// Its reply may quote an event, which is no run. So may a live event's tool call.
		s.judgeRest(s.scan(head.Event, quotings))
		return true
	case kind != usage.EventType:
		return kind != "" && kind == strings.ToUpper(kind) && head.RunID != nil
	case isLabel:
		s.named = true
	default:
		event, err := decodeEvent(value, tolerant())
		id, _ := head.EventID.(string)
		found := decoded{verdict: judge(event, err), event: event, id: id}
		s.found = append(s.found, found)
		if found.verdict != damaged {
			return true
		}
	}
	s.scan(value[1:], quotings) // for the line itself, if these are a store's fields
	return true
}

func (s *search) judgeRest(rest []byte) {
	switch {
	case !namesEvent(rest), s.budget < 0:
	case typeField().Match(rest):
		s.found = append(s.found, decoded{verdict: damaged})
	case !typeValue().Match(rest):
	case bytes.Contains(rest, []byte("eventId")):
		s.found = append(s.found, decoded{verdict: unread})
	default:
		s.named = true
	}
}
