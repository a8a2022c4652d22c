//go:build system

package system

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/test/tracetest"
)

func TestTheCollectorsReceiverTakesTheTrace(t *testing.T) {
	for protocol, compression := range map[string]string{"http/protobuf": "gzip", "http/json": "none"} {
		t.Run(protocol, func(t *testing.T) {
			w, address := harness.New(t), harness.FreeAddress(t)
			w.Link("collector", cachedDownload(t, "collector/collector"))
			collector := w.StartCommand(w.Command("collector", address))
			collector.AwaitStderr("listening")
			w.Env["LAUNCHER_TRACES"], w.Env["OTEL_EXPORTER_OTLP_ENDPOINT"] = "otlp", "http://"+address
			w.Env["OTEL_EXPORTER_OTLP_PROTOCOL"], w.Env["OTEL_EXPORTER_OTLP_COMPRESSION"] = protocol, compression
			w.Env["TRACEPARENT"] = "00-0123456789abcdef0123456789abcdef-00000000000000aa-01"
			w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5"})
			w.API.Script(standin.Anthropic, standin.Shell("false"), standin.Reply("It fails."))

			result := w.Run("Try it.").Exits(0).Result()

			if len(result.Warnings) > 0 {
				t.Fatalf("warnings: %q", result.Warnings)
			}
			collector.Await("the trace", func() bool { return strings.HasSuffix(collector.Stdout(), "\n") })
			accepted, err := base64.StdEncoding.DecodeString(collector.Stdout())
			if err != nil {
				t.Fatal(err)
			}
			spans := tracetest.Decode(t, accepted)
			want := []string{
				"invoke_agent test-agent", "  attempt claude-cli", "    chat claude-opus-5-5", "    execute_tool Bash!", "    chat claude-opus-5-5",
			}
			if diff := cmp.Diff(want, tracetest.Outline(t, spans, "00000000000000aa")); diff != "" {
				t.Errorf("spans (-want +got):\n%s", diff)
			}
			w.AssertExact(result.Event, w.API.Requests())
			tracetest.AssertSums(t, spans, "gen_ai.usage.", result.Event)
		})
	}
}
