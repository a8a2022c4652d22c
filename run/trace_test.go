package run_test

import (
	"context"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/run"
	"rig.internal/launcher/test/tracetest"
	"rig.internal/launcher/usage"
)

const (
	machineParent = "00-11111111111111111111111111111111-00000000000000aa-01"
	requestParent = "00-22222222222222222222222222222222-00000000000000bb-01"
)

func (b *bench) traceTo(endpoint string, more ...string) {
	b.environ = slices.Concat(b.environ, []string{"LAUNCHER_TRACES=otlp", "OTEL_EXPORTER_OTLP_ENDPOINT=" + endpoint}, more)
}

func traceVariables(request provider.Request) []string {
	return slices.DeleteFunc(slices.Clone(request.Environ), func(entry string) bool { return !strings.HasPrefix(entry, "TRACE") })
}

func TestEachAttemptIsToldItsOwnSpanUnderTheRequestsParent(t *testing.T) {
	b, receiver := newBench(t), tracetest.NewReceiver(t)
	b.traceTo(receiver.URL, "TRACEPARENT="+machineParent, "TRACESTATE=other=1")
	var told []string
	hop := func(failure *provider.Failure) func(context.Context, provider.Request) provider.Result {
		return func(_ context.Context, request provider.Request) provider.Result {
			told = append(told, traceVariables(request)...)
			return spending(failure)
		}
	}
	b.first, b.second = hop(provider.Failf(provider.Crashed, "It said too much.")), hop(nil)

	result := b.run(run.Request{Env: map[string]string{"TRACEPARENT": requestParent}})

	spans := receiver.Spans()
	outline := []string{"invoke_agent", "  attempt first!", "    unattributed", "  attempt second", "    unattributed"}
	if diff := cmp.Diff(outline, tracetest.Outline(t, spans, "00000000000000bb")); diff != "" {
		t.Fatalf("spans (-want +got):\n%s", diff)
	}
	under := func(s tracetest.Span) string {
		return "TRACEPARENT=00-22222222222222222222222222222222-" + s.ID + "-01"
	}
	if diff := cmp.Diff([]string{under(spans[1]), under(spans[3])}, told); diff != "" {
		t.Errorf("the hops' variables (-want +got):\n%s", diff)
	}
	tracetest.AssertSums(t, spans, "gen_ai.usage.", result.Event)
}

func TestAnUntracedRunSendsNothingAndPassesItsParentOn(t *testing.T) {
	for name, settings := range map[string][]string{
		"off":         {"TRACEPARENT=" + machineParent, "LAUNCHER_TRACES="},
		"disabled":    {"TRACEPARENT=" + machineParent, "OTEL_SDK_DISABLED=true"},
		"not sampled": {"TRACEPARENT=" + strings.TrimSuffix(machineParent, "1") + "0"},
	} {
		t.Run(name, func(t *testing.T) {
			b, receiver := newBench(t), tracetest.NewReceiver(t)
			b.traceTo(receiver.URL, settings...)
			var told []string
			b.first = func(_ context.Context, request provider.Request) provider.Result {
				told = traceVariables(request)
				return spending(nil)
			}

			b.run(run.Request{})

			if diff := cmp.Diff(settings[:1], told); diff != "" {
				t.Errorf("the hop's variables (-want +got):\n%s", diff)
			}
			if spans := receiver.Spans(); len(spans) > 0 {
				t.Errorf("sent %v", spans)
			}
		})
	}
}

func TestACollectorThatHangsIsAWarningWithNoSecret(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	b := newBench(t)
	b.traceTo("http://"+silent.Addr().String(), "OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_EXPORTER_OTLP_HEADERS=a=b,Authorization=Bearer%20swordfish-42")
	b.first = func(context.Context, provider.Request) provider.Result {
		result := spending(nil)
		result.Warnings = []string{"it printed swordfish-42"}
		return result
	}

	result := b.run(run.Request{})

	warnings := strings.Join(result.Warnings, "\n")
	if !strings.Contains(warnings, "no answer within 900ms") || !strings.Contains(warnings, "it printed") || strings.Contains(warnings, "swordfish") {
		t.Errorf("want both warnings, and the token masked; got %q", warnings)
	}
	if result.Event.Outcome != usage.Completed {
		t.Errorf("the run is %s", result.Event.Outcome)
	}
}
