package traces

import (
	"bytes"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rig.internal/launcher/test/expect"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/test/tracetest"
	"rig.internal/launcher/usage"
)

const (
	opus        = "claude-opus-5-5"
	sol         = "gpt-6.1-sol"
	genAI       = "gen_ai.usage."
	callerTrace = "0123456789abcdef0123456789abcdef"
	callerSpan  = "00000000000000aa"
	caller      = "00-" + callerTrace + "-" + callerSpan + "-01"
)

func traced(t *testing.T, w *harness.World) *tracetest.Receiver {
	receiver := tracetest.NewReceiver(t)
	w.Env["LAUNCHER_TRACES"], w.Env["OTEL_EXPORTER_OTLP_ENDPOINT"] = "otlp", receiver.URL
	return receiver
}

// assertHas checks that each line of an outline is there, given by its start.
func assertHas(t *testing.T, outline []string, starts ...string) {
	t.Helper()
	for _, start := range starts {
		if !slices.ContainsFunc(outline, func(line string) bool { return strings.HasPrefix(line, start) }) {
			t.Errorf("no span %q in\n%s", start, strings.Join(outline, "\n"))
		}
	}
}

func TestAFallbackToTmuxIsOneTraceWithNoText(t *testing.T) {
	t.Parallel()
	const planted = "planted0text"
	w := harness.New(t)
	receiver := traced(t, w)
	w.Env["LAUNCHER_RECORD_DAYS"], w.Env["TRACEPARENT"] = "0", caller
	w.LLM(harness.Map{
		"provider": "codex-cli", "model": sol, "fallbackProviders": []string{"absent", "claude-tmux"},
		"providers": harness.Map{
			"absent":      harness.Map{"provider": "claude-cli", "model": opus, "command": w.Path("absent")},
			"claude-tmux": harness.Map{"model": opus},
		},
	})
	w.API.Script(standin.OpenAI, standin.Shell("echo "+planted), standin.Fail(standin.Quota))
	w.API.ScriptSubagents(standin.Anthropic, standin.Reply(planted))
	w.API.Script(standin.Anthropic,
		standin.Step{Text: planted, Subagent: &standin.Subagent{Prompt: planted}}, standin.Shell("echo "+planted+"; false"),
		standin.Step{Shell: "true", FillContext: true}, standin.Step{Text: planted, Forever: true})

	event := w.Run("Say " + planted).Exits(0).Result().Event

	spans := receiver.Spans()
	assertHas(t, tracetest.Outline(t, spans, callerSpan),
		"invoke_agent test-agent", "  attempt codex-cli!", "    chat "+sol, "  skip absent", "  attempt claude-tmux",
		"    invoke_agent", "      chat "+opus, "    execute_tool Bash!", "    compaction")
	tracetest.AssertSums(t, spans, genAI, event)
	expect.Equal(t, "the trace holds the text", bytes.Contains(receiver.Bytes(), []byte(planted)), false)
}

func TestANestedLauncherJoinsUnderTheAttempt(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	receiver := traced(t, w)
	w.Env["TRACEPARENT"], w.Env["TRACESTATE"] = caller, "ci=7"
	inner := w.Write("inner.json", `{"llm":{"provider":"codex-cli","model":"`+sol+`"}}`)
	w.LLM(harness.Map{"provider": "claude-cli", "model": opus})
	w.API.Script(standin.Anthropic, standin.Shell(harness.Launcher(t)+" run --config "+inner+" Review. </dev/null"), standin.Reply("Done."))
	w.API.Script(standin.OpenAI, standin.Reply("Approved."))

	w.Run("Work.").Exits(0)

	spans := receiver.Spans()
	assertHas(t, tracetest.Outline(t, spans, callerSpan), "  attempt claude-cli", "    invoke_agent test-agent", "      attempt codex-cli")
	tracetest.AssertSums(t, spans, genAI, w.Ledger()...)
	expect.Equal(t, "the inner run's state", spans[0].State, "ci=7")
}

func TestTokensCountOnceWhenTheCLIExportsToo(t *testing.T) {
	t.Parallel()
	for _, cli := range []harness.CLI{harness.Claude, harness.ClaudeFleet, harness.Codex} {
		t.Run(cli.String(), func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			receiver := traced(t, w)
			vendor, cliSpan := standin.Anthropic, "claude_code.llm_request"
			if cli == harness.Codex {
				vendor, cliSpan = standin.OpenAI, "handle_responses"
				exporter := `otel.trace_exporter={otlp-http={endpoint="` + receiver.URL + `/v1/traces",protocol="binary"}}`
				w.LLM(harness.Map{"provider": "codex-cli", "model": sol, "extraArgs": []string{"-c", exporter}})
			} else {
				w.UseClaude(cli)
				w.Env["OTEL_TRACES_EXPORTER"], w.Env["OTEL_EXPORTER_OTLP_PROTOCOL"] = "otlp", "http/protobuf"
				w.Write("home/.claude/settings.json", `{"env":{"CLAUDE_CODE_ENABLE_TELEMETRY":"1","CLAUDE_CODE_ENHANCED_TELEMETRY_BETA":"1"}}`)
				w.LLM(harness.Map{"provider": "claude-cli", "model": opus})
			}
			w.API.Script(vendor, standin.Reply("Done."))

			event := w.Run("Work.").Exits(0).Result().Event

			spans := slices.DeleteFunc(receiver.Spans(), func(s tracetest.Span) bool { return s.TraceID != strings.ReplaceAll(event.EventID, "-", "") })
			expect.Equal(t, "the CLI's span is in the trace", slices.ContainsFunc(spans, func(s tracetest.Span) bool { return s.Name == cliSpan }), true)
			tracetest.AssertSums(t, spans, genAI, event)
		})
	}
}

func TestAKilledRunsTraceIsSentOnceByItsCloser(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	receiver := traced(t, w)
	w.Env["TRACEPARENT"] = caller
	w.LLM(harness.Map{"provider": "claude-cli", "model": opus})
	w.API.Script(standin.Anthropic, standin.Shell("true"), standin.Shell("echo $TRACEPARENT >told.tmp; mv told.tmp told; exec sleep 600"))
	run := w.StartRun("Work.")
	run.Await("the tool", func() bool { return w.Exists("work/told") })
	run.Signal(syscall.SIGKILL).Wait()
	delete(w.Env, "TRACEPARENT")

	w.Launcher("flush").Exits(0)
	w.Launcher("flush").Exits(0)

	spans := receiver.Spans()
	assertHas(t, tracetest.Outline(t, spans, callerSpan), "invoke_agent test-agent!", "  attempt claude-cli!", "    chat "+opus, "    execute_tool Bash")
	tracetest.AssertSums(t, spans, genAI, w.OnlyEvent(usage.Interrupted))
	expect.Equal(t, "the tool's parent", w.Read("work/told"), "00-"+callerTrace+"-"+spans[1].ID+"-01\n")
}

func TestARunAPIRequestNestsUnderItsHeaders(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	receiver := traced(t, w)
	server := w.Serve()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+"/v1/runs", strings.NewReader(`{"prompt":"Work."}`))
	if err != nil {
		t.Fatal(err)
	}
	request.Header = http.Header{
		"Authorization": {"Bearer " + server.Token}, "Content-Type": {"application/json"}, "Traceparent": {caller}, "Tracestate": {"a=1", "b=2"},
	}

	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()

	harness.Eventually(t, "the trace", func() bool { return len(receiver.Bytes()) > 0 })
	spans := receiver.Spans()
	assertHas(t, tracetest.Outline(t, spans, callerSpan), "  attempt claude-cli")
	expect.Equal(t, "trace and state", []string{spans[0].TraceID, spans[0].State}, []string{callerTrace, "a=1,b=2"})
}

func TestACollectorThatNeverAnswersIsGivenUpWithinASecond(t *testing.T) {
	t.Parallel()
	collector, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer collector.Close()
	w := harness.NewOnFake(t)
	w.Env["LAUNCHER_TRACES"], w.Env["OTEL_EXPORTER_OTLP_ENDPOINT"] = "otlp", "http://"+collector.Addr().String()
	w.Env["OTEL_EXPORTER_OTLP_TIMEOUT"] = "3600000"

	harness.AssertWarns(t, w.Run("Work.").Exits(0).Result(), "no answer within 900ms")
	w.OnlyEvent(usage.Completed)
}
