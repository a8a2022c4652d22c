package trace

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// encode makes a request's body. TracesData has the same fields as the
// protocol's request, whose own package would link gRPC into the launcher.
func (c *Config) encode(spans []*tracepb.Span) (body []byte, err error) {
	var resource attributes
	resource.texts("", c.resource)
	data := &tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{
		Resource:   &resourcepb.Resource{Attributes: resource},
		ScopeSpans: []*tracepb.ScopeSpans{{Scope: &commonpb.InstrumentationScope{Name: "launcher"}, Spans: spans}},
	}}}
	if c.isJSON {
		body, err = json.Marshal(jsonObject(data.ProtoReflect()))
	} else {
		body, err = proto.Marshal(data)
	}
	if err != nil || !c.gzip {
		return body, err
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(body)
	err = errors.Join(err, packer.Close())
	return packed.Bytes(), err
}

// jsonObject follows OTLP's JSON, which protojson cannot write: its ids are in hex, and not in base64.
func jsonObject(message protoreflect.Message) map[string]any {
	object := map[string]any{}
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		object[field.JSONName()] = jsonValue(value)
		return true
	})
	return object
}

func jsonValue(value protoreflect.Value) any {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		return jsonObject(v)
	case protoreflect.List:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = jsonValue(v.Get(i))
		}
		return list
	case []byte:
		return hex.EncodeToString(v)
	case int64, uint64:
		return value.String()
	default:
		return v
	}
}

// rejectedSpans reads partial_success.rejected_spans from a collector's answer.
func (c *Config) rejectedSpans(answer []byte) uint64 {
	if !c.isJSON {
		partial, _ := protowire.ConsumeBytes(firstField(answer))
		count, _ := protowire.ConsumeVarint(firstField(partial))
		return count
	}
	var response struct {
		PartialSuccess struct {
			RejectedSpans jsontext.Value `json:"rejectedSpans"` // a string or a number
		} `json:"partialSuccess"`
	}
	_ = json.Unmarshal(answer, &response) // an empty answer rejects nothing
	count, _ := strconv.ParseUint(strings.Trim(string(response.PartialSuccess.RejectedSpans), `"`), 10, 64)
	return count
}

// firstField returns the encoded value of a protobuf message's field 1, or nil.
func firstField(message []byte) []byte {
	for len(message) > 0 {
		number, _, length := protowire.ConsumeField(message)
		if length < 0 {
			return nil
		}
		if number == 1 {
			return message[protowire.SizeTag(1):length]
		}
		message = message[length:]
	}
	return nil
}
