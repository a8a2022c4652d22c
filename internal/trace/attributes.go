package trace

import (
	"maps"
	"slices"
	"strings"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
)

// attributes is a span's or a resource's.
type attributes []*commonpb.KeyValue

// text leaves out an empty value.
func (a *attributes) text(key, value string) {
	if value != "" {
		a.add(key, &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: validText(value)}})
	}
}

func (a *attributes) texts(prefix string, values map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		a.text(prefix+key, values[key])
	}
}

func (a *attributes) integer(key string, value int64) {
	a.add(key, &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: value}})
}

// positive leaves out a number that is not set.
func (a *attributes) positive(key string, value int) {
	if value > 0 {
		a.integer(key, int64(value))
	}
}

func (a *attributes) number(key string, value float64) {
	a.add(key, &commonpb.AnyValue{Value: &commonpb.AnyValue_DoubleValue{DoubleValue: value}})
}

func (a *attributes) boolean(key string, value bool) {
	a.add(key, &commonpb.AnyValue{Value: &commonpb.AnyValue_BoolValue{BoolValue: value}})
}

func (a *attributes) add(key string, value *commonpb.AnyValue) {
	*a = append(*a, &commonpb.KeyValue{Key: validText(key), Value: value})
}

// validText keeps one bad byte from costing the whole trace, as protobuf takes only UTF-8.
func validText(text string) string { return strings.ToValidUTF8(text, "?") }
