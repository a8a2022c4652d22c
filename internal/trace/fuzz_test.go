package trace

import (
	"bufio"
	"bytes"
	"fmt"
	"net/textproto"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

// FuzzVariables holds that accepted headers can be sent, and that a run's children stay in the caller's trace.
func FuzzVariables(f *testing.F) {
	f.Add("Authorization=Bearer%20token, x-tenant = a,", "https://collector.test:4318/base?a=b", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
	f.Add("a=b%0D%0Ac: d", "collector:4318", "01-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-00-more")
	f.Fuzz(func(t *testing.T, headers, endpoint, traceparent string) {
		if caller, _ := parseParent(traceparent); caller != nil {
			if child, isSampled := parseParent(caller.Under("e", 0)); !isSampled || !strings.HasPrefix(traceparent[3:], child.TraceID) {
				t.Errorf("a child is under %+v", child)
			}
		}
		config, err := configOf(map[string]string{otlp + "HEADERS": headers, otlp + "ENDPOINT": endpoint})
		if err != nil {
			if !strings.HasPrefix(err.Error(), otlp) {
				t.Errorf("the error names no variable: %v", err)
			}
			return
		}
		var sent bytes.Buffer
		_ = config.header.Write(&sent)
		sent.WriteString("\r\n")
		received, err := textproto.NewReader(bufio.NewReader(&sent)).ReadMIMEHeader()
		for name := range config.header {
			if err != nil || received.Get(name) != textproto.TrimString(config.header.Get(name)) {
				t.Errorf("the headers %q arrive as %q: %v", config.header, received, err)
			}
		}
	})
}

// FuzzCollectorAnswer holds that a count of rejected spans is found in either encoding, whatever follows it, and that none is made up.
func FuzzCollectorAnswer(f *testing.F) {
	f.Add(uint64(3), []byte("\x12\x08too many"))
	f.Add(uint64(1<<63), []byte(`{"partialSuccess":{"rejectedSpans":"2"}}`))
	f.Fuzz(func(t *testing.T, count uint64, other []byte) {
		binary, text := &Config{}, &Config{isJSON: true}
		partial := append(protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), count), other...)
		answer := append(protowire.AppendBytes(protowire.AppendTag(nil, 1, protowire.BytesType), partial), other...)
		if got := binary.rejectedSpans(answer); got != count {
			t.Errorf("%x rejects %d", answer, got)
		}
		if got := text.rejectedSpans(fmt.Appendf(nil, `{"partialSuccess":{"errorMessage":"%x","rejectedSpans":"%d"}}`, other, count)); got != count {
			t.Errorf("in JSON, %d became %d", count, got)
		}
		if got := text.rejectedSpans(other); got > 0 && !bytes.Contains(other, fmt.Append(nil, got)) {
			t.Errorf("%q rejects %d", other, got)
		}
		if got := binary.rejectedSpans(other); got > 0 && len(other) < len("\x0a\x02\x08\x01") {
			t.Errorf("%x rejects %d", other, got)
		}
	})
}
