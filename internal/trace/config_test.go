package trace

import (
	"os"
	"strings"
	"testing"

	"rig.internal/launcher/internal/redact"
	"rig.internal/launcher/test/expect"
)

const otlp = "OTEL_EXPORTER_OTLP_"

func TestABadVariableIsNamedAndNoSecretIsQuoted(t *testing.T) {
	for _, test := range [][3]string{
		{switchVariable, "jaeger", "use otlp"},
		{otlp + "PROTOCOL", "grpc", "http/protobuf or http/json"},
		{otlp + "TRACES_COMPRESSION", "zstd", "gzip or none"},
		{otlp + "ENDPOINT", "me:swordfish@collector:4318", "like http://"},
		{otlp + "HEADERS", "a=b,Authorization: swordfish", "entry 2"},
		{otlp + "HEADERS", "a=swordfish%", "entry 1"},
		{otlp + "HEADERS", "a=swordfish%0D%0Ab: c", "no HTTP header"},
		{otlp + "HEADERS", "Authorization: Basic swordfish==", "no HTTP header"},
		{otlp + "TIMEOUT", "5s", "milliseconds"},
		{otlp + "CERTIFICATE", "config.go", "no certificate"},
		{otlp + "CERTIFICATE", os.DevNull, "no readable file"},
		{otlp + "CLIENT_KEY", "-----BEGIN swordfish", "no readable file"},
		{otlp + "CLIENT_CERTIFICATE", "config.go", "and its key"},
		{"OTEL_RESOURCE_ATTRIBUTES", "team", "KEY=VALUE"},
	} {
		_, err := configOf(map[string]string{test[0]: test[1]})
		if err == nil || !strings.HasPrefix(err.Error(), test[0]) || !strings.Contains(err.Error(), test[2]) || strings.Contains(err.Error(), "swordfish") {
			t.Errorf("%s=%s: got %v, want its name and %q", test[0], test[1], err, test[2])
		}
	}
}

func TestWithTracingOffNoOtherVariableMatters(t *testing.T) {
	for _, off := range [][2]string{{switchVariable, ""}, {switchVariable, "none"}, {"OTEL_SDK_DISABLED", "TRUE"}} {
		if config, err := configOf(map[string]string{off[0]: off[1], otlp + "PROTOCOL": "grpc"}); config != nil || err != nil {
			t.Errorf("%s=%s: got %v, %v", off[0], off[1], config, err)
		}
	}
}

func TestOnlyTheEndpointForEverySignalGetsAPath(t *testing.T) {
	for want, variables := range map[string]map[string]string{
		"http://localhost:4318/v1/traces": {},
		"https://a/otlp/v1/traces?k=v":    {otlp + "ENDPOINT": "https://a/otlp/?k=v"},
		"http://b/spans":                  {otlp + "ENDPOINT": "http://a", otlp + "TRACES_ENDPOINT": "http://b/spans"},
	} {
		expect.Equal(t, "endpoint", exporterOf(t, variables).config.endpoint.String(), want)
	}
}

func TestHeadersSecretsAreLearnedOneByOne(t *testing.T) {
	var secrets redact.Redactor
	LearnSecrets(&secrets, otlp+"TRACES_HEADERS", "api-key=short%2Bone, x-team=0123456789abcdef,x-tenant=production")

	masked := secrets.Known("short+one short%2Bone 0123456789abcdef production")

	if strings.Contains(masked, "short") || strings.Contains(masked, "0123") || !strings.Contains(masked, "production") {
		t.Errorf("got %q, want all but the tenant masked", masked)
	}
}

func TestJoin(t *testing.T) {
	const ids = "-22222222222222222222222222222222-00000000000000bb-"
	own, joined := &Context{TraceID: traceID}, &Context{TraceID: ids[1:33], Parent: ids[34:50]}
	for _, test := range []struct {
		parent, state, sampler string
		want                   *Context
		warns                  bool
	}{
		{state: "a=1", want: own},
		{parent: "00" + ids + "01", state: "a=1", want: &Context{joined.TraceID, joined.Parent, "a=1"}},
		{parent: "01" + ids + "03-more", want: joined},
		{parent: "00" + ids + "02"},
		{parent: "00" + ids + "00", sampler: "always_on", want: joined},
		{parent: "00" + ids + "01", state: "a=\n", want: joined, warns: true},
		{parent: "00" + ids + "01", state: strings.Repeat("a", maxStateBytes+1), want: joined, warns: true},
		{parent: "00" + ids + "01-more", want: own, warns: true},
		{parent: "ff" + ids + "01", want: own, warns: true},
		{parent: "00" + strings.ToUpper(ids) + "01", want: own, warns: true},
		{parent: "00" + strings.ReplaceAll(ids, "b", "0") + "01", state: "a=1", want: own, warns: true},
		{parent: "nonsense", want: own, warns: true},
	} {
		got, warning := exporterOf(t, map[string]string{"OTEL_TRACES_SAMPLER": test.sampler}).Join(eventID, test.parent, test.state)
		expect.Equal(t, test.parent, []any{got, warning != ""}, []any{test.want, test.warns})
	}
}
