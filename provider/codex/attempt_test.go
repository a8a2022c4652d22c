package codex

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/usage"
)

const (
	testThread  = "01a2abc5-1796-77f2-9ff3-65cf482d6a0d"
	otherThread = "01a2abc5-1861-7a52-8170-8873ebac90df"

	streamStart = `{"type":"thread.started","thread_id":"` + testThread + `"}` + "\n" + `{"type":"turn.started"}` + "\n"
	streamEnd   = `{"type":"item.completed","item":{"id":"i","type":"agent_message","text":"Done."}}` + "\n" +
		`{"type":"turn.completed","usage":{"input_tokens":1000,"cached_input_tokens":600,"cache_write_input_tokens":300,"output_tokens":200,"reasoning_output_tokens":50}}` + "\n"
)

func rolloutOf(kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":"t","type":%q,"payload":%s}`+"\n", kind, payload)
}

func turnOf(id string) string {
	return rolloutOf("event_msg", `{"type":"task_started","turn_id":"`+id+`"}`) + rolloutOf("turn_context", `{"model":"gpt-6.1-sol","effort":"high"}`)
}

func recordOf(turn, response string) string {
	return rolloutOf("token_usage_record", `{"root_turn_id":"`+turn+`","response_id":"`+response+`","usage":`+
		`{"input_tokens":1000,"cached_input_tokens":600,"cache_write_input_tokens":300,"output_tokens":200,"reasoning_output_tokens":50}}`)
}

var (
	recordTokens = pricing.Tokens{Input: 100, CacheRead: 600, CacheWriteShort: 300, Output: 200}

	callLine   = rolloutOf("response_item", `{"type":"function_call","name":"exec_command","arguments":"{\"cmd\":\"make\"}","call_id":"c"}`)
	outputLine = rolloutOf("response_item", `{"type":"function_call_output","call_id":"c","output":"ok"}`)
	replyLine  = rolloutOf("response_item", `{"type":"message","role":"assistant"}`)
	doneLine   = rolloutOf("event_msg", `{"type":"task_complete"}`)
	toolTurn   = callLine + recordOf("run", "r") + outputLine
	compaction = recordOf("run", "compact") + rolloutOf("compacted", `{"compaction_response_id":"compact"}`)
)

// started is an attempt whose turn has begun.
func started(t testing.TB, request provider.Request) *replay {
	r := newReplay(t).begin(request)
	r.print(streamStart)
	r.append(turnOf("run"))
	return r
}

// append adds to the main rollout line by line, as Codex does.
func (r *replay) append(text string) {
	for line := range strings.Lines(text) {
		r.write(testThread, line)
		r.catchUp(true)
	}
}

func TestLimitsStopCodexAtTheCallThatReachesThem(t *testing.T) {
	t.Parallel()
	twoTurns := provider.Request{Settings: provider.Settings{MaxTurns: 2}}
	twoCalls := provider.Request{OverBudget: func(calls []usage.Call) bool {
		return providertest.ByModel(calls)["gpt-6.1-sol"].Output >= 2*recordTokens.Output
	}}
	for name, row := range map[string]struct {
		request provider.Request
		rollout string
		want    provider.Reason
	}{
		"a tool call at the last turn":    {twoTurns, toolTurn + callLine + recordOf("run", "r"), provider.MaxTurns},
		"a reply at the last turn":        {twoTurns, toolTurn + replyLine + recordOf("run", "r"), ""},
		"a compaction is no turn":         {twoTurns, toolTurn + compaction, ""},
		"a tool call beyond the budget":   {twoCalls, toolTurn + callLine + recordOf("run", "r"), provider.Budget},
		"a compaction beyond the budget":  {twoCalls, toolTurn + compaction, provider.Budget},
		"a reply beyond the budget":       {twoCalls, toolTurn + replyLine + recordOf("run", "r"), ""},
		"words and a tool call, no reply": {twoCalls, toolTurn + replyLine + callLine + recordOf("run", "r"), provider.Budget},
	} {
		r := started(t, row.request)
		r.append(row.rollout)
		if providertest.Reason(r.stopped) != row.want {
			t.Errorf("%s: stopped by %v, want %q", name, r.stopped, row.want)
		}
	}
}

func TestBusyOnlyWhileSomethingRuns(t *testing.T) {
	t.Parallel()
	r := started(t, provider.Request{})
	nearlyFull := rolloutOf("event_msg", `{"type":"token_count","info":{"last_token_usage":{"total_tokens":95},"model_context_window":100}}`)
	for _, step := range []struct {
		what, lines string
		busy        bool
	}{
		{"a tool", callLine + recordOf("run", "r"), true},
		{"waiting for the model", outputLine, false},
		{"a compaction", nearlyFull, true},
		{"waiting after it", compaction, false},
	} {
		if r.append(step.lines); r.heard.Busy != step.busy {
			t.Errorf("%s: busy is %t", step.what, r.heard.Busy)
		}
	}

	r.write(otherThread, rolloutOf("session_meta", `{"session_id":"`+testThread+`"}`)+rolloutOf("event_msg", `{"type":"task_started","root_turn_id":"run"}`))
	if r.catchUp(true); !r.heard.Busy {
		t.Error("not busy while a sub-agent runs")
	}
	r.write(otherThread, doneLine)
	if r.catchUp(true); r.heard.Busy {
		t.Error("busy after the sub-agent ended")
	}
}

func TestExactOnlyWhenNoResponseCanBeMissing(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		rollout string
		inexact bool
	}{
		"in a tool":        {callLine + recordOf("run", "r"), false},
		"in a request":     {toolTurn, true},
		"in a response":    {callLine + recordOf("run", "r") + outputLine + callLine, true},
		"a torn record":    {callLine + recordOf("run", "r") + `{"type":"token_usage_rec`, true},
		"a negative count": {callLine + recordOf("run", "r") + rolloutOf("token_usage_record", `{"usage":{"input_tokens":-1}}`), true},
	} {
		r := started(t, provider.Request{})
		r.append(row.rollout)
		result := r.finish(proc.Exit{Code: 1}, provider.Failf(provider.Timeout, "late"))
		if result.Inexact != row.inexact || len(result.Calls) != 1 || result.Calls[0].Tokens != recordTokens {
			t.Errorf("stopped %s: inexact %t, calls %+v", name, result.Inexact, result.Calls)
		}
	}
}

func TestAToolIsReportedOnceWhicheverAccountHasItFirst(t *testing.T) {
	t.Parallel()
	const item = `{"type":"item.started","item":{"type":"command_execution","command":"make"}}`
	for _, streamFirst := range []bool{true, false} {
		r := started(t, provider.Request{})
		steps := []func(){func() { r.append(toolTurn) }, func() { r.print(item) }}
		if streamFirst {
			slices.Reverse(steps)
		}
		for _, step := range slices.Concat(steps, steps) {
			step()
		}
		call := provider.ToolCall{Name: "exec_command", Input: "make"}
		if diff := cmp.Diff([]provider.ToolCall{call, call}, r.heard.Tools); diff != "" {
			t.Errorf("stream first %t (-want +got):\n%s", streamFirst, diff)
		}
	}
}

func TestDenialsAreWarnings(t *testing.T) {
	t.Parallel()
	recorded := rolloutOf("event_msg", `{"type":"item_completed","item":{"type":"CommandExecution"}}`)
	for _, row := range []struct {
		record, output string
		warnings       int
	}{
		{"", "exited with code 1: Permission denied", 1},
		{recorded, "exited with code 128: .git/index.lock: Read-only file system", 1},
		{recorded, "exited with code 0: grep found Read-only file system", 0},
		{recorded, "exited with code 1: ssh: Permission denied", 0},
	} {
		r := started(t, provider.Request{})
		r.append(callLine + row.record + strings.Replace(outputLine, "ok", row.output, 1))
		if len(r.rollouts.warnings.Lines) != row.warnings {
			t.Errorf("%q gives %q", row.output, r.rollouts.warnings.Lines)
		}
	}
}

func TestANewThreadInPlaceOfAResumeIsALostSession(t *testing.T) {
	t.Parallel()
	r := newReplay(t)
	r.write(otherThread, turnOf("earlier"))
	r.begin(provider.Request{Resume: otherThread})
	r.write(testThread, turnOf("run")+replyLine+recordOf("run", "r")+doneLine)
	r.print(streamStart + streamEnd)

	result := r.finish(proc.Exit{}, nil)

	if providertest.Reason(r.stopped) != provider.SessionLost || providertest.Reason(result.Failure) != provider.SessionLost || result.Session != "" || len(result.Calls) != 1 {
		t.Errorf("stopped by %v, with result %+v", r.stopped, result)
	}
}

func TestWithNoRolloutOnlyAFreshRunTakesTheStreamsTotal(t *testing.T) {
	t.Parallel()
	for resume, want := range map[string][]usage.Call{"": {{Model: "m", Tokens: recordTokens, Summed: true}}, testThread: nil} {
		r := newReplay(t).begin(provider.Request{Resume: resume, Settings: provider.Settings{Model: "m"}})
		r.print(streamStart + streamEnd)
		result := r.finish(proc.Exit{}, nil)
		if diff := cmp.Diff(want, result.Calls); diff != "" || !result.Inexact || len(result.Warnings) != 1 || result.Failure != nil {
			t.Errorf("resume %q gives %+v:\n%s", resume, result, diff)
		}
	}
}

func TestRecoverLeavesOutALaterRun(t *testing.T) {
	t.Parallel()
	r := started(t, provider.Request{})
	r.write(testThread, callLine+recordOf("run", "r")+turnOf("later")+recordOf("later", "r"))

	result := cli{}.Recover(r.heard.Saved)

	if len(result.Calls) != 1 || result.Turns != 1 || result.Session != testThread || result.Model != "gpt-6.1-sol" || result.Effort != "high" {
		t.Errorf("recovered %+v", result)
	}
	if newer := (cli{}).Recover([]byte(`{"version":2}`)); !newer.Inexact || len(newer.Warnings) != 1 {
		t.Errorf("a checkpoint of a newer format gives %+v", newer)
	}
}

func TestAnOverlongReplyIsNotReplacedByAnEarlierOne(t *testing.T) {
	t.Parallel()
	r := started(t, provider.Request{})
	r.print(streamEnd)
	r.readLine(lines.Line{Text: []byte(`{"type":"item.completed","item":{"type":"agent_message","text":"Lo`), TooLong: true})

	if result := r.finish(proc.Exit{}, nil); result.Text != "" || !strings.Contains(strings.Join(result.Warnings, "\n"), "16 MiB") {
		t.Errorf("text is %q, warnings %q", result.Text, result.Warnings)
	}
}

func TestMembersMayComeInAnyOrder(t *testing.T) {
	t.Parallel()
	var s stream
	s.read(lines.Line{Text: []byte(` { "item": {"text": "Hi", "extra": {"type": "x"}, "type": "agent_message", "z": 1}, "type": "item.completed" }`)})
	if s.words() != "Hi" {
		t.Errorf("reply is %q", s.words())
	}
}

func BenchmarkStream(b *testing.B) {
	for _, item := range []string{`"command_execution","command":"make","aggregated_output"`, `"agent_message","text"`} {
		b.Run(strings.Split(item, `"`)[1], func(b *testing.B) {
			r := started(b, provider.Request{})
			line := lines.Line{Text: []byte(`{"type":"item.completed","item":{"id":"item_1","type":` + item + `:"` + strings.Repeat("x", 900) + `"}}`)}
			b.SetBytes(int64(len(line.Text)))
			b.ReportAllocs()
			for b.Loop() {
				r.readLine(line)
			}
		})
	}
}
