package report

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/text/lines"
)

const (
	maxLineBytes = 16 << 20
	// maxOpenStreams bounds the split log lines that wait for their ends.
	maxOpenStreams = 64
)

// rawRecord is text that may hold an event. text is nil for one that was too long.
type rawRecord struct {
	text []byte
	line int // in a JSON document, the record's number
}

// scanLines finds the records of a ledger or a pod's log.
func scanLines(input io.Reader, emit func(rawRecord)) error {
	reader := lines.NewReader(input, maxLineBytes)
	split := splitLines{}
	for number := 1; ; number++ {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			for _, unended := range split {
				emitIfEvent(unended, number-1, emit)
			}
			return nil
		}
		if err != nil {
			return err
		}
		if text, whole := split.join(line.Text); line.TooLong || len(text) > maxLineBytes {
			emit(rawRecord{line: number})
		} else if whole {
			emitIfEvent(text, number, emit)
		}
	}
}

func emitIfEvent(text []byte, line int, emit func(rawRecord)) {
	if namesEvent(text) {
		emit(rawRecord{text: text, line: line})
	}
}

// splitLines holds, by stream, the start of a line that the container runtime
// cut into pieces of 16 KiB.
type splitLines map[string][]byte

func (s splitLines) join(line []byte) (text []byte, whole bool) {
	stream, text, partial := unwrapRuntimeLine(line)
	if start, open := s[stream]; open {
		text = append(start, text...)
		delete(s, stream)
	} else if partial {
		text = bytes.Clone(text)
	}
	if partial && len(text) <= maxLineBytes && len(s) < maxOpenStreams {
		s[stream] = text
		return nil, false
	}
	return text, true
}

// unwrapRuntimeLine reads the two formats of a node's log files: CRI's
// "TIME stderr F text" and Docker's {"log":"text\n"}. Other lines have no stream.
func unwrapRuntimeLine(line []byte) (stream string, text []byte, partial bool) {
	if bytes.HasPrefix(line, []byte(`{"log":`)) {
		var docker struct {
			Log    string `json:"log"`
			Stream string `json:"stream"`
		}
		if json.Unmarshal(line, &docker, tolerant()) == nil && docker.Stream != "" {
			text = []byte(docker.Log)
			// A collector may write the same keys, and strip the newline from a whole line.
			isWhole := bytes.HasSuffix(text, []byte("\n")) || bytes.HasPrefix(text, []byte("{")) && jsontext.Value(text).IsValid(tolerant())
			return docker.Stream, text, !isWhole
		}
	}
	if len(line) == 0 || line[0] < '0' || line[0] > '9' {
		return "", line, false
	}
	fields := bytes.SplitN(line, []byte(" "), 4)
	if len(fields) < 4 || !bytes.HasPrefix(fields[1], []byte("std")) || (string(fields[2]) != "F" && string(fields[2]) != "P") {
		return "", line, false
	}
	return string(fields[1]), fields[3], string(fields[2]) == "P"
}

// isDocument tells an array or indented JSON, as jq writes them, from lines.
func isDocument(input *bufio.Reader) bool {
	head, _ := input.Peek(input.Size())
	head = bytes.TrimSpace(head)
	if rest, isArray := bytes.CutPrefix(head, []byte("[")); isArray {
		return bytes.HasPrefix(bytes.TrimLeft(rest, "[ \t\r\n"), []byte("{"))
	}
	first, _, _ := bytes.Cut(head, []byte("\n"))
	return string(bytes.TrimSpace(first)) == "{"
}

// scanDocument emits each value of a JSON stream, and each item of its arrays.
func scanDocument(input io.Reader, emit func(rawRecord)) error {
	limited := &io.LimitedReader{R: input}
	decoder := jsontext.NewDecoder(limited, tolerant())
	for number := 1; ; {
		limited.N = maxLineBytes
		if kind := decoder.PeekKind(); kind == '[' || kind == ']' {
			if _, err := decoder.ReadToken(); err != nil {
				return fmt.Errorf("record %d is not valid JSON: %w", number, err)
			}
			continue
		}
		value, err := decoder.ReadValue()
		switch {
		case err != nil && limited.N == 0:
			return fmt.Errorf("record %d is over the limit of 16 MiB", number)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			emitIfEvent(decoder.UnreadBuffer(), number, emit) // in a cut archive, it may hold whole events
			return fmt.Errorf("record %d is not valid JSON: %w", number, err)
		}
		emitIfEvent(value, number, emit)
		number++
	}
}

func tolerant() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}
