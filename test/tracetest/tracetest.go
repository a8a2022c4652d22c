// Package tracetest receives traces on loopback, and checks them against a run's event.
package tracetest

import (
	"encoding/hex"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"rig.internal/launcher/usage"
)

// Span is a span with its ids in hex.
type Span struct {
	TraceID, ID, Parent, State, Name string
	Start, End                       uint64
	Failed                           bool
	Attributes, Resource             map[string]any
}

// Receiver takes OTLP in protobuf at /v1/traces.
type Receiver struct {
	URL string

	t      *testing.T
	mu     sync.Mutex
	bodies []byte
}

// NewReceiver starts a Receiver, which ends with the test.
func NewReceiver(t *testing.T) *Receiver {
	r := &Receiver{t: t}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/traces", func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bodies = append(r.bodies, body...) // protobuf messages, end to end, are one message
	})
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// Bytes returns all that was received.
func (r *Receiver) Bytes() []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.bodies)
}

// Spans returns the spans that were received.
func (r *Receiver) Spans() []Span { return Decode(r.t, r.Bytes()) }

// Decode reads the spans of a request in protobuf.
func Decode(t *testing.T, body []byte) (spans []Span) {
	t.Helper()
	var data tracepb.TracesData
	if err := proto.Unmarshal(body, &data); err != nil {
		t.Fatal(err)
	}
	for _, resource := range data.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, s := range scope.Spans {
				spans = append(spans, Span{
					TraceID: hex.EncodeToString(s.TraceId), ID: hex.EncodeToString(s.SpanId), Parent: hex.EncodeToString(s.ParentSpanId),
					State: s.TraceState, Name: s.Name, Start: s.StartTimeUnixNano, End: s.EndTimeUnixNano,
					Failed:     s.Status.GetCode() == tracepb.Status_STATUS_CODE_ERROR,
					Attributes: asMap(s.Attributes), Resource: asMap(resource.Resource.GetAttributes()),
				})
			}
		}
	}
	return spans
}

func asMap(attributes []*commonpb.KeyValue) map[string]any {
	values := map[string]any{}
	for _, attribute := range attributes {
		switch value := attribute.Value.GetValue().(type) {
		case *commonpb.AnyValue_IntValue:
			values[attribute.Key] = value.IntValue
		case *commonpb.AnyValue_DoubleValue:
			values[attribute.Key] = value.DoubleValue
		case *commonpb.AnyValue_BoolValue:
			values[attribute.Key] = value.BoolValue
		default:
			values[attribute.Key] = attribute.Value.GetStringValue()
		}
	}
	return values
}

// Outline checks that the spans are one tree under parent, with each inside its
// own parent's time. It returns their names, indented, with a "!" on those that failed.
func Outline(t *testing.T, spans []Span, parent string) (lines []string) {
	t.Helper()
	seen := map[string]bool{}
	var visit func(above Span, depth int)
	visit = func(above Span, depth int) {
		for _, s := range spans {
			if s.Parent != above.ID {
				continue
			}
			if seen[s.ID] || len(s.ID) != 16 || len(s.TraceID) != 32 || s.TraceID != spans[0].TraceID {
				t.Fatalf("%q has the id %q, which is bad or taken, in the trace %q", s.Name, s.ID, s.TraceID)
			}
			if !slices.IsSorted([]uint64{above.Start, s.Start, s.End, above.End}) {
				t.Errorf("%q (%d to %d) is not inside %q (%d to %d)", s.Name, s.Start, s.End, above.Name, above.Start, above.End)
			}
			seen[s.ID] = true
			line := strings.Repeat("  ", depth) + s.Name
			if s.Failed {
				line += "!"
			}
			lines = append(lines, line)
			visit(s, depth+1)
		}
	}
	visit(Span{ID: parent, Start: 1, End: math.MaxInt64}, 0)
	if len(lines) == 0 || len(lines) != len(spans) {
		t.Fatalf("%d of %d spans are under %q: %q", len(lines), len(spans), parent, lines)
	}
	return lines
}

// AssertSums checks that the tokens under an attribute prefix, and the cost, add up to the events'.
func AssertSums(t *testing.T, spans []Span, prefix string, events ...usage.Event) {
	t.Helper()
	const cost = "launcher.cost_usd"
	want, got := map[string]int64{}, map[string]int64{}
	for _, event := range events {
		want[prefix+"input_tokens"] += event.InputTokens + event.CacheReadTokens + event.CacheCreationTokens
		want[prefix+"output_tokens"] += event.OutputTokens
		want[prefix+"cache_read.input_tokens"] += event.CacheReadTokens
		want[prefix+"cache_write.input_tokens"] += event.CacheCreationTokens
		want[cost] += int64(event.CostUSD)
	}
	for _, s := range spans {
		for key, value := range s.Attributes {
			if count, isCount := value.(int64); isCount && strings.HasPrefix(key, prefix) {
				got[key] += count
			}
		}
		dollars, _ := s.Attributes[cost].(float64)
		got[cost] += int64(math.Round(dollars * 1e9))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("tokens and nano-dollars (-event +trace):\n%s", diff)
	}
}
