package trace

import (
	"bytes"
	"testing"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/expect"
	"rig.internal/launcher/test/tracetest"
	"rig.internal/launcher/usage"
)

const (
	eventID = "01a2c17d-8f13-729e-8c80-77a8c5d61b9e"
	traceID = "01a2c17d8f13729e8c8077a8c5d61b9e"
	planted = "planted text"
)

func at(second int64) time.Time { return time.Unix(1_800_000_000+second, 0) }

func configOf(variables map[string]string) (*Config, error) {
	return ConfigFrom(func(name string) string {
		if value, isSet := variables[name]; isSet || name != switchVariable {
			return value
		}
		return "otlp"
	})
}

func exporterOf(t *testing.T, variables map[string]string) *Exporter {
	t.Helper()
	config, err := configOf(variables)
	if err != nil {
		t.Fatal(err)
	}
	return NewExporter(config, func(string) string { return "vendor" }, zap.NewNop())
}

// runOf is a run of one attempt, from second 0 to second 10, whose event is the sum of its steps.
func runOf(outcome usage.Outcome, steps ...record.Step) Run {
	var total record.Spend
	for _, step := range steps {
		total = total.Plus(step.Spent())
	}
	event := &usage.Event{
		EventID: eventID, AgentID: "dev", Timestamp: at(10), Outcome: outcome, Hops: []usage.Attempt{{Name: "hop", Model: "big", Outcome: outcome}},
		InputTokens: total.InputTokens, OutputTokens: total.OutputTokens, CostUSD: total.CostUSD,
		CacheReadTokens: total.CacheReadTokens, CacheCreationTokens: total.CacheCreationTokens,
	}
	attempt := record.Attempt{Start: at(0), End: at(10), Steps: steps, Error: planted, Transcript: planted}
	return Run{Context: Context{TraceID: traceID}, Record: &record.Run{
		Event: event, Start: at(0), Attempts: []record.Attempt{attempt}, Text: planted, Error: planted, Warnings: []string{planted}, Workdir: planted,
	}}
}

func call(id, parent string, start, end time.Time) record.Step {
	spend := &record.Spend{InputTokens: 1, OutputTokens: 20, CacheReadTokens: 300, CacheCreationTokens: 4000, CostUSD: 123_456_789}
	return record.Step{ID: id, Parent: parent, Kind: provider.CallStep, Start: start, End: end, OK: new(true), Model: "big", Spend: spend, Words: planted}
}

func exported(t *testing.T, run Run) []tracetest.Span {
	t.Helper()
	receiver := tracetest.NewReceiver(t)
	if err := exporterOf(t, map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.URL}).Send(t.Context(), run); err != nil {
		t.Fatal(err)
	}
	expect.Equal(t, "the trace holds a text", bytes.Contains(receiver.Bytes(), []byte(planted)), false)
	return receiver.Spans()
}

func TestSpansNestAndSumWhateverTheStepsSay(t *testing.T) {
	badModel := call("7", "", at(11), at(99))
	badModel.Model = "b\xffg"
	run := runOf(usage.Completed,
		call("1", "", at(-5), at(1)),
		record.Step{ID: "2", Kind: provider.ToolStep, Start: at(2), End: at(1), OK: new(false), Tool: "Bash", Input: planted, Output: planted},
		record.Step{ID: "3", Kind: provider.ToolStep, Start: at(2), Tool: planted},
		record.Step{ID: "4", Kind: provider.AgentStep, Start: at(3), End: at(4), Tool: "Explore", Input: planted, Words: planted},
		call("5", "4", at(2), at(8)),
		record.Step{ID: "6", Kind: provider.CompactionStep, Start: at(8), End: at(9), Spend: &record.Spend{OutputTokens: 5}, Words: planted},
		badModel,
		record.Step{ID: "8", Parent: "9", Kind: provider.AgentStep, Start: at(9), End: at(9)},
		record.Step{ID: "9", Parent: "8", Kind: provider.AgentStep, Start: at(9), End: at(9)},
	)

	spans := exported(t, run)

	expect.Equal(t, "spans", tracetest.Outline(t, spans, ""), []string{
		"invoke_agent dev", "  attempt hop", "    chat big", "    execute_tool Bash!", "    execute_tool",
		"    invoke_agent Explore", "      chat big", "    compaction", "    chat b?g", "    invoke_agent", "      invoke_agent",
	})
	tracetest.AssertSums(t, spans, "gen_ai.usage.", *run.Record.Event)
	expect.Equal(t, "the ends of the run, the open tool and the sub-agent",
		[]uint64{spans[0].End, spans[4].End, spans[5].End}, []uint64{uint64(at(10).UnixNano()), uint64(at(10).UnixNano()), uint64(at(8).UnixNano())})
	expect.Equal(t, "the open tool is unfinished", spans[4].Attributes["launcher.step.unfinished"], true)
	expect.Equal(t, "a call", spans[2].Attributes, map[string]any{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "vendor", "gen_ai.request.model": "big", "gen_ai.response.model": "big",
		"gen_ai.usage.input_tokens": int64(4301), "gen_ai.usage.output_tokens": int64(20),
		"gen_ai.usage.cache_read.input_tokens": int64(300), "gen_ai.usage.cache_write.input_tokens": int64(4000),
		"launcher.cost_usd": 0.123456789, "launcher.step.id": "1", "launcher.step.kind": "call",
	})
}

func TestAKilledRunLastsUntilItsLastStep(t *testing.T) {
	spans := exported(t, runOf(usage.Interrupted, call("1", "", at(12), at(15))))

	expect.Equal(t, "spans", tracetest.Outline(t, spans, ""), []string{"invoke_agent dev!", "  attempt hop!", "    chat big"})
	expect.Equal(t, "the call's length", time.Duration(spans[2].End-spans[2].Start), 3*time.Second)
	expect.Equal(t, "error.type", spans[0].Attributes["error.type"], "interrupted")
}

func TestTokensThatTheCLIExportsGoUnderAnotherName(t *testing.T) {
	run := runOf(usage.Completed, call("1", "", at(1), at(2)))
	run.ExportedByCLI = []int{0}

	spans := exported(t, run)

	tracetest.AssertSums(t, spans, "launcher.usage.", *run.Record.Event)
	expect.Equal(t, "the standard name", spans[2].Attributes["gen_ai.usage.input_tokens"], nil)
}
