package modelapi

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

type causes = []usage.InexactCause

func tokensOf(calls []usage.Call) (sum pricing.Tokens) {
	for _, call := range calls {
		sum = sum.Add(call.Tokens)
	}
	return sum
}

// withoutCount removes counts from a response, under either API's names.
func withoutCount(names ...string) func(standin.Object) {
	return func(response standin.Object) {
		for _, name := range names {
			delete(response["usage"].(standin.Object), name)
		}
	}
}

// withMember sets a member of the model's message, on either API.
func withMember(name string, value any) func(standin.Object) {
	return func(message standin.Object) {
		if choices, ok := message["choices"].([]any); ok {
			message = choices[0].(standin.Object)["message"].(standin.Object)
		}
		message[name] = value
	}
}

func withoutStopReason(response standin.Object) {
	response["stop_reason"] = nil
	if choices, ok := response["choices"].([]any); ok {
		choices[0].(standin.Object)["finish_reason"] = nil
	}
}

func TestWhatAnAnswerProves(t *testing.T) {
	const words = "Before I decide"
	tool := &standin.ToolCall{Name: "get_a", Input: "{}"}
	small := &pricing.Tokens{Input: 100, Output: 10}
	after := func(kind string) standin.Step {
		parts := []any{standin.Object{"type": kind, "text": "Hm."}, standin.Object{"type": "text", "text": words}}
		return standin.Step{Text: words, Edit: withMember("content", parts)}
	}
	tests := map[string]struct {
		step          standin.Step
		reason        provider.Reason
		text, warning string
		causes        causes
	}{
		"empty":                  {step: standin.Step{Text: " "}, reason: provider.BadReply, text: " "},
		"cut off":                {step: standin.Step{Text: words, Truncated: true}, text: words, warning: "cut off"},
		"cut off empty":          {step: standin.Step{Text: " ", Thinking: "Hm.", Truncated: true}, reason: provider.BadReply, text: " "},
		"cut off in a tool call": {step: standin.Step{Text: words, Tool: tool, Truncated: true}, reason: provider.BadReply},
		"its tool call is lost":  {step: standin.Step{Text: words, StopReason: "tool_calls"}, reason: provider.BadReply},
		"to be discarded":        {step: standin.Step{Text: words, Tool: tool, StopReason: "schema_enforcement_failed"}, reason: provider.BadReply},
		"in parts":               {step: standin.Step{Text: "One ", Parts: []string{"two"}}, text: "One two"},
		"after reasoning":        {step: after("reasoning"), text: words},
		"after thinking":         {step: after("thinking"), text: words},
		"after a refusal":        {step: after("refusal"), reason: provider.Refusal},
		"after a new part":       {step: after("image"), text: words, warning: `"image"`},
		"no stop reason":         {step: standin.Step{Text: words, Edit: withoutStopReason}, text: words, warning: "may not be whole"},
		"a new stop reason":      {step: standin.Step{Text: words, StopReason: "tired"}, text: words, warning: `"tired"`},
		"an error, with counts":  {step: standin.Step{Text: words, StopReason: "error"}, reason: provider.Overloaded},
		"an error, with none": {
			step: standin.Step{Text: words, StopReason: "error", NoUsage: true, Tokens: small}, reason: provider.Overloaded,
			causes: causes{usage.BrokenResponse},
		},
		"broken off": {step: standin.Step{Text: words, Fault: standin.Cut}, reason: provider.Network, causes: causes{usage.BrokenResponse}},
		"unanswered": {step: standin.Step{Fault: standin.Drop}, reason: provider.Network, causes: causes{usage.BrokenResponse}},
		"no usage":   {step: standin.Step{Text: words, NoUsage: true}, text: words, warning: "token counts", causes: causes{usage.NoUsage}},
		"no output count": {
			step: standin.Step{Text: words, Edit: withoutCount("output_tokens", "completion_tokens", "total_tokens")},
			text: words, warning: "token counts", causes: causes{usage.NoUsage},
		},
		"no input count": {
			step: standin.Step{Text: words, Tokens: small, Edit: withoutCount("input_tokens", "prompt_tokens")},
			text: words, warning: "token counts", causes: causes{usage.NoUsage},
		},
	}
	onBothSides(t, func(t *testing.T, on side) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				f := newFixture(t, on, test.step)
				result := f.run(test.reason)
				if diff := cmp.Diff([]any{test.text, test.causes, 0}, []any{result.Text, result.InexactCauses, len(f.seen.tools)}); diff != "" {
					t.Errorf("text, causes, tools run (-want +got):\n%s", diff)
				}
				if warned := strings.Join(result.Warnings, "\n"); !strings.Contains(warned, test.warning) || test.warning == "" && warned != "" {
					t.Errorf("warned %q, want %q", warned, test.warning)
				}
				if result.Failure != nil && strings.Contains(result.Failure.Message, words) {
					t.Errorf("the error quotes the model: %v", result.Failure)
				}
				f.checkCounts(result)
			})
		}
	})
}

// checkCounts compares the result of one request with what was served, and with what is recovered.
func (f *fixture) checkCounts(result provider.Result) {
	f.t.Helper()
	counted, served := tokensOf(result.Calls), f.server.Requests()[0].Served
	if counted.Total() > served.Total() || !result.Inexact && counted != served {
		f.t.Errorf("counted %+v of %+v", counted, served)
	}
	recovered := f.api.Recover(f.seen.checkpoints[len(f.seen.checkpoints)-1])
	if diff := cmp.Diff([]any{counted, result.InexactCauses}, []any{tokensOf(recovered.Calls), recovered.InexactCauses}); diff != "" {
		f.t.Errorf("-live +recovered:\n%s", diff)
	}
}

func TestAnErrorIsExactOnlyIfTheRequestWasTurnedAway(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		broken := causes{usage.BrokenResponse}
		for _, test := range []struct {
			status int
			body   string
			reason provider.Reason
			want   causes
		}{
			{503, `busy`, provider.Overloaded, nil},
			{500, `{"error":{"message":"Internal server error"}}`, provider.Overloaded, nil},
			{408, `{"error":{"message":"litellm.Timeout"}}`, provider.Network, broken},
			{502, `upstream prematurely closed`, provider.Overloaded, broken},
			{500, `{"error":{"message":"litellm.APIConnectionError: Server disconnected"}}`, provider.Overloaded, broken},
			{200, `{"error":{"code":408,"message":"late"}}`, provider.Network, broken},
			{500, `{"choices":[{"message":{"content":"the model's words`, provider.Overloaded, broken},
			{201, `the model's words`, provider.Crashed, broken},
			{504, `the upstream timed out`, provider.Overloaded, broken},
			{200, `{"error":{"code":429,"message":"busy"}}`, provider.RateLimit, nil},
			{200, `{"error":{"code":502,"message":"reset"}}`, provider.Overloaded, broken},
			{200, `data: {"text":"the model's words"}`, provider.Crashed, broken},
		} {
			f := newFixture(t, on)
			f.answerWith(func(w http.ResponseWriter, _ string) {
				w.WriteHeader(test.status)
				fmt.Fprint(w, test.body)
			})
			result := f.run(test.reason)
			if diff := cmp.Diff([]any{test.want, false}, []any{result.InexactCauses, strings.Contains(result.Failure.Message, "model's words")}); diff != "" {
				t.Errorf("%d %s: causes, and whether it is quoted (-want +got):\n%s", test.status, test.body, diff)
			}
		}
	})
}

func TestAnAnswerThatEndedInAnErrorIsPaidForButNotSentBack(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		f := newFixture(t, on, standin.Step{Text: "Half a thought", StopReason: "error"}, standin.Reply("Whole."))
		f.request.Settings.MaxRetries = 1
		result, requests := f.run(""), f.server.Requests()
		want := []any{"Whole.", 1, requests[0].Served.Add(requests[1].Served), string(requests[0].Body)}
		if diff := cmp.Diff(want, []any{result.Text, result.Turns, tokensOf(result.Calls), string(requests[1].Body)}); diff != "" {
			t.Error(diff)
		}
	})
}

func TestAReplyUnderAnotherStatusIsCountedButNotQuoted(t *testing.T) {
	const inBothAPIs = `{"choices":[{"finish_reason":"stop","message":{"content":"Words"}}],"stop_reason":"end_turn",
		"content":[{"type":"text","text":"Words"}],"usage":{"prompt_tokens":9,"completion_tokens":2,"input_tokens":9,"output_tokens":2}}`
	onBothSides(t, func(t *testing.T, on side) {
		for status, reason := range map[int]provider.Reason{201: provider.Crashed, 500: provider.Overloaded} {
			f := newFixture(t, on)
			f.answerWith(func(w http.ResponseWriter, _ string) {
				w.WriteHeader(status)
				fmt.Fprint(w, inBothAPIs)
			})
			result := f.run(reason)
			got := []any{tokensOf(result.Calls), result.Inexact, strings.Contains(result.Failure.Message+result.Text, "Words")}
			if diff := cmp.Diff([]any{pricing.Tokens{Input: 9, Output: 2}, false, false}, got); diff != "" {
				t.Errorf("%d: tokens, inexact, quoted (-want +got):\n%s", status, diff)
			}
		}
	})
}

func TestAToolCallInAnotherFormIsMade(t *testing.T) {
	t.Parallel()
	for member, value := range map[string]any{
		"function_call": standin.Object{"name": "get_a", "arguments": "{}"},
		"content":       []any{standin.Object{"type": "tool_use", "name": "get_a", "input": standin.Object{}}},
	} {
		f := newFixture(t, openAISide, standin.Step{Text: "Let me look.", Edit: withMember(member, value)}, standin.Reply("Done."))
		if diff := cmp.Diff([]any{"Done.", 1}, []any{f.run("").Text, len(f.toolResults())}); diff != "" {
			t.Errorf("%s: text, tool results (-want +got):\n%s", member, diff)
		}
	}
}

func TestAStopInAToolIsExact(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		f := newFixture(t, on, standin.Step{Text: "Let me look.", Tool: &standin.ToolCall{Name: "get_a", Input: "{}"}})
		ctx, cancel := context.WithCancelCause(t.Context())
		f.seen.onTool = func() { cancel(provider.Failf(provider.Timeout, "late")) }
		result := f.runIn(ctx, provider.Timeout)
		if diff := cmp.Diff([]any{"", false, 1}, []any{result.Text, result.Inexact, len(result.Calls)}); diff != "" {
			t.Error(diff)
		}
	})
}

func TestTheBudgetBindsAnswersWithNoCounts(t *testing.T) {
	onBothSides(t, func(t *testing.T, on side) {
		f := newFixture(t, on, standin.Step{Tool: &standin.ToolCall{Name: "get_a", Input: "{}"}, NoUsage: true, Forever: true})
		f.request.OverBudget = func(calls []usage.Call) bool { return len(calls) > 0 }
		if turns := f.run(provider.Budget).Turns; turns != 1 {
			t.Errorf("it took %d turns", turns)
		}
	})
}

func TestAPausedTurnGoesOn(t *testing.T) {
	t.Parallel()
	paused := standin.Step{Text: "I found ", StopReason: "pause_turn", Edit: func(response standin.Object) {
		response["content"] = []any{
			standin.Object{"type": "text", "text": "I will search."},
			standin.Object{"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": standin.Object{}},
			standin.Object{"type": "text", "text": "I found "},
		}
	}}
	f := newFixture(t, anthropicSide, paused, standin.Reply("two cats."), paused)
	result, sent := f.run(""), f.body(1)["messages"].([]any)
	if diff := cmp.Diff([]any{"I found two cats.", 2, "assistant"}, []any{result.Text, result.Turns, sent[len(sent)-1].(map[string]any)["role"]}); diff != "" {
		t.Error(diff)
	}
	f.request.Settings.MaxTurns = 1
	if text := f.run(provider.MaxTurns).Text; text != "" {
		t.Errorf("a paused turn replied %q", text)
	}
}

func TestEveryCallOfTheServerIsCounted(t *testing.T) {
	t.Parallel()
	const opus, fable, terms = "claude-opus-5-5", "claude-fable-5-1", "service_tier=standard,inference_geo=us"
	f := newFixture(t, anthropicSide)
	f.request.Settings.Model = "house-model"
	f.answerWith(func(w http.ResponseWriter, _ string) {
		fmt.Fprint(w, `{"model":"claude-opus-5-5","stop_reason":"end_turn","content":[{"type":"text","text":"Hi."}],"usage":{
			"input_tokens":30,"output_tokens":3,"service_tier":"standard","inference_geo":"us","server_tool_use":{"web_search_requests":4},"iterations":[
			{"type":"compaction","input_tokens":500,"output_tokens":50},
			{"type":"message","model":null,"input_tokens":10,"output_tokens":1},
			{"type":"advisor_message","model":"claude-fable-5-1","input_tokens":700,"output_tokens":70},
			{"type":"message","input_tokens":20,"output_tokens":2}]}}`)
	})
	want := provider.Result{Text: "Hi.", Model: opus, Billing: usage.Metered, Turns: 1, Calls: []usage.Call{
		{Model: opus, Terms: terms, Tokens: pricing.Tokens{Input: 500, Output: 50}},
		{Model: fable, Terms: terms, Tokens: pricing.Tokens{Input: 700, Output: 70}},
		{Model: opus, Terms: terms, Tokens: pricing.Tokens{Input: 10, Output: 1}},
		{Model: opus, Terms: terms, Tokens: pricing.Tokens{Input: 20, Output: 2}, WebSearches: 4},
	}}
	if diff := cmp.Diff(want, f.run("")); diff != "" {
		t.Error(diff)
	}
}
