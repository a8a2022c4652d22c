package claude

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// envelope is the part of a stream's line that skim reads. That is all that is
// needed of the kinds that make up its bulk: responses, fragments and tool results.
type envelope struct {
	Type    string  `json:"type"`
	Parent  string  `json:"parent_tool_use_id"` // empty in the main loop
	Error   string  `json:"error"`
	Message message `json:"message"`
	Event   struct {
		Type    string       `json:"type"`
		Message message      `json:"message"`
		Usage   messageUsage `json:"usage"`
	} `json:"event"`
}

// skim reads what json.Unmarshal would, several times faster: it checks nothing
// and jumps over strings. A line that is cut short gives its start. Tool inputs
// point into text.
func (e *envelope) skim(text []byte) {
	*e = envelope{Message: message{Content: e.Message.Content[:0]}}
	s := &skimmer{rest: text}
	for name := range s.members {
		switch string(name) {
		case "type":
			e.Type = s.text()
		case "parent_tool_use_id":
			e.Parent = s.text()
		case "error":
			e.Error = s.text()
		case "message":
			s.message(&e.Message)
		case "event":
			s.event(e)
		}
	}
}

func (s *skimmer) event(e *envelope) {
	for name := range s.members {
		switch string(name) {
		case "type":
			e.Event.Type = s.text()
		case "message":
			s.message(&e.Event.Message)
		case "usage":
			s.usage(&e.Event.Usage)
		}
	}
}

func (s *skimmer) message(m *message) {
	for name := range s.members {
		switch string(name) {
		case "id":
			m.ID = s.text()
		case "model":
			m.Model = s.text()
		case "stop_reason":
			m.StopReason = s.text()
		case "usage":
			s.usage(&m.Usage)
		case "content":
			for range s.elements {
				if len(m.Content) < maxOpen {
					m.Content = append(m.Content, s.block())
				}
			}
		}
	}
}

func (s *skimmer) block() (b block) {
	for name := range s.members {
		switch string(name) {
		case "type":
			b.Type = s.text()
		case "text":
			b.Text = s.text()
		case "id":
			b.ID = s.text()
		case "tool_use_id":
			b.Answers = s.text()
		case "name":
			b.Name = s.text()
		case "input":
			b.Input = s.value()
		}
	}
	return b
}

func (s *skimmer) usage(u *messageUsage) {
	for name := range s.members {
		switch string(name) {
		case "input_tokens":
			u.Input = s.count()
		case "output_tokens":
			u.Output = s.count()
		case "cache_read_input_tokens":
			u.CacheRead = s.count()
		case "cache_creation_input_tokens":
			u.CacheWrite = s.count()
		case "speed":
			u.Speed = s.text()
		case "cache_creation":
			for lifetime := range s.members {
				if string(lifetime) == "ephemeral_1h_input_tokens" {
					u.Lifetimes.Hour = s.count()
				}
			}
		}
	}
}

// skimmer walks JSON. Each method takes one value, whatever its type.
type skimmer struct{ rest []byte }

// next returns the byte that comes after any space, or 0 at the end.
func (s *skimmer) next() byte {
	for ; len(s.rest) > 0; s.rest = s.rest[1:] {
		if c := s.rest[0]; c > ' ' {
			return c
		}
	}
	return 0
}

func (s *skimmer) take(c byte) bool {
	if s.next() != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// members yields an object's names. A value that the loop leaves is skipped.
func (s *skimmer) members(yield func(name []byte) bool) {
	if !s.take('{') {
		s.value()
		return
	}
	for more := true; more && s.next() == '"'; more = s.take(',') {
		name := s.value()
		if !s.take(':') || len(name) < len(`""`) {
			break
		}
		before := len(s.rest)
		if !yield(name[1 : len(name)-1]) {
			return
		}
		if len(s.rest) == before {
			s.value()
		}
	}
	s.take('}')
}

// elements is members for an array.
func (s *skimmer) elements(yield func() bool) {
	if !s.take('[') {
		s.value()
		return
	}
	for more := true; more && s.next() != ']'; more = s.take(',') {
		before := len(s.rest)
		if !yield() {
			return
		}
		if len(s.rest) == before {
			s.value()
		}
	}
	s.take(']')
}

func (s *skimmer) value() []byte {
	var size int
	if s.next() == '"' {
		size = stringSize(s.rest)
	} else {
		size = valueSize(s.rest)
	}
	value := s.rest[:size]
	s.rest = s.rest[size:]
	return value
}

func valueSize(data []byte) int {
	for at, depth := 0, 0; at < len(data); at++ {
		switch data[at] {
		case '"':
			at += stringSize(data[at:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth <= 0 {
				return at + 1 + depth // a scalar ends before its parent's bracket
			}
		case ',', ' ':
			if depth == 0 {
				return at
			}
		}
	}
	return len(data)
}

func stringSize(data []byte) int {
	for at := 1; ; at++ {
		quote := bytes.IndexByte(data[at:], '"')
		if quote < 0 {
			return len(data)
		}
		at += quote
		backslashes := 0
		for data[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}

// text is a string's content, and "" for any other value.
func (s *skimmer) text() string {
	quoted := s.value()
	if len(quoted) < len(`""`) || quoted[0] != '"' {
		return ""
	}
	if plain := quoted[1 : len(quoted)-1]; bytes.IndexByte(plain, '\\') < 0 && utf8.Valid(plain) {
		return string(plain)
	}
	unquoted, _ := jsontext.AppendUnquote(nil, quoted) // what is invalid becomes U+FFFD
	return string(unquoted)
}

// count is a whole number's value, and 0 for any other value.
func (s *skimmer) count() (n int64) {
	const maxDigits = 15
	digits := s.value()
	for _, digit := range digits {
		if digit < '0' || digit > '9' || len(digits) > maxDigits {
			return 0
		}
		n = n*10 + int64(digit-'0')
	}
	return n
}
