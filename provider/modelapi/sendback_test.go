package modelapi

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
)

const (
	callA   = `{"id":"a","type":"function","function":{"name":"get_a","arguments":"{}"}}`
	callB   = `{"id":"b","type":"function","function":{"name":"get_b","arguments":"{}"}}`
	callsA  = `{"tool_calls":[` + callA + `]}`
	andCall = `"tool_calls":[` + callA + `]`
)

// streamedMessages has the deltas of real servers, and the members of the message that they make.
var streamedMessages = map[string]struct {
	deltas []string
	want   string
}{
	"calls side by side": {[]string{
		`{"role":"assistant","content":null,"refusal":null,"annotations":[]}`,
		`{"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"get_a","arguments":"{"}}]}`,
		`{"tool_calls":[{"index":1,"id":"b","type":"function","function":{"name":"get_b","arguments":""}}]}`,
		`{"tool_calls":[{"index":0,"id":"","function":{"name":"get_a","arguments":"}"}},{"index":1,"function":{"arguments":"{}"}}]}`,
	}, `"content":null,"tool_calls":[` + callA + `,` + callB + `]`},
	"calls under one index": {
		[]string{`{"tool_calls":[{"index":0,` + callA[1:] + `]}`, `{"tool_calls":[{"index":0,` + callB[1:] + `]}`},
		`"content":null,"tool_calls":[` + callA + `,` + callB + `]`,
	},
	"calls with no index, and a late signature": {
		[]string{callsA, `{"tool_calls":[{"extra_content":{"google":{"thought_signature":"s"}}}]}`, `{"tool_calls":[` + callB + `]}`},
		`"content":null,"tool_calls":[{"extra_content":{"google":{"thought_signature":"s"}},` + callA[1:] + `,` + callB + `]`,
	},
	"reasoning that repeats itself, and a split character": {
		[]string{`{"role":"assistant","reasoning_content":"ha","content":"\ud83d"}`,
			`{"role":"assistant","reasoning_content":"ha","content":"\ude00"}`, callsA},
		`"content":"😀","reasoning_content":"haha",` + andCall,
	},
	"reasoning details": {[]string{
		`{"reasoning":"a","reasoning_details":[{"type":"reasoning.text","text":"a","format":"f","index":0}]}`,
		`{"reasoning":"b","reasoning_details":[{"type":"reasoning.text","text":"b","format":"f","index":0}]}`,
		`{"reasoning":null,"reasoning_details":[{"type":"reasoning.text","signature":"s","index":0}]}`,
		`{"reasoning_details":[{"type":"reasoning.encrypted","data":"x","index":0},{"type":"reasoning.encrypted","data":"y","index":0}]}`, callsA,
	}, `"content":null,"reasoning":"ab","reasoning_details":[{"type":"reasoning.text","text":"ab","format":"f","signature":"s","index":0},
		{"type":"reasoning.encrypted","data":"x","index":0},{"type":"reasoning.encrypted","data":"y","index":0}],` + andCall},
	"parts, then words": {
		[]string{`{"content":""}`, `{"content":[{"type":"thinking","thinking":[{"type":"text","text":"a"}]}]}`,
			`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"b"}]}]}`, `{"content":"c"}`, `{"content":"d"}`, callsA},
		`"content":[{"type":"thinking","thinking":[{"type":"text","text":"ab"}]},{"type":"text","text":"cd"}],` + andCall,
	},
	"fields that nobody knows": {
		[]string{`{"mood":"calm","notes":[{"n":1}],"state":{"memo":"a"}}`, `{"mood":"calm","notes":[{"n":2}],"state":{"memo":"b"}}`, callsA},
		`"content":null,"mood":"calm","notes":[{"n":1},{"n":2}],"state":{"memo":"ab"},` + andCall,
	},
}

func TestTheModelsMessageGoesBackWhole(t *testing.T) {
	t.Parallel()
	for name, test := range streamedMessages {
		message := `{"role":"assistant",` + test.want + `}`
		for _, first := range []string{chunks(test.deltas...), `{"choices":[{"finish_reason":"tool_calls","message":` + message + `}]}`} {
			f := newFixture(t, openAISide)
			requests := f.answerInTurn(first, chunks(`{"content":"Done."}`))
			f.run("")
			if diff := cmp.Diff(parsed(t, message), sentBack(t, requests()[1])); diff != "" {
				t.Errorf("%s, from %.20q (-want +got):\n%s", name, first, diff)
			}
		}
	}
}

func TestStreamedBlocksGoBackWhole(t *testing.T) {
	t.Parallel()
	data := []string{messageStart}
	for index, block := range [][]string{
		{`{"type":"fallback","to":{"model":"claude-sonnet-5"}}`},
		{`{"type":"thinking","thinking":"","signature":""}`, `"thinking":"ha"`, `"thinking":"ha"`, `"signature":"s"`},
		{`{"type":"redacted_thinking","data":"x"}`},
		{`{"type":"text","text":"","citations":null}`, `"text":"See."`, `"citation":{"n":1}`, `"citation":{"n":2}`},
		{`{"type":"hologram","frames":[1]}`, `"caption":"a"`, `"caption":"b"`},
		{`{"type":"tool_use","id":"a","name":"get_a","input":{},"caller":{"type":"direct"}}`, `"partial_json":"{\"query\":"`, `"partial_json":"\"q\"}"`},
		{`{"type":"tool_use","id":"b","name":"get_a","input":{}}`, `"partial_json":"{\"que"`},
	} {
		data = append(data, fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, block[0]))
		for _, delta := range block[1:] {
			data = append(data, fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{"type":"some_delta",%s}}`, index, delta))
		}
	}
	f := newFixture(t, anthropicSide)
	f.request.Agent.Tools = []provider.HTTPTool{{URL: serve(t, func(http.ResponseWriter, *http.Request) {}), Endpoints: []provider.Endpoint{{Path: "/a"}}}}
	requests := f.answerInTurn(events(append(data, messageDelta)...), events(messageStart, textStart, textDelta, messageDelta))
	result := f.run("")

	want := `{"role":"assistant","content":[{"type":"fallback","to":{"model":"claude-sonnet-5"}},{"type":"thinking","thinking":"haha","signature":"s"},
		{"type":"redacted_thinking","data":"x"},{"type":"text","text":"See.","citations":[{"n":1},{"n":2}]},{"type":"hologram","frames":[1],"caption":"ab"},
		{"type":"tool_use","id":"a","name":"get_a","input":{"query":"q"},"caller":{"type":"direct"}},{"type":"tool_use","id":"b","name":"get_a","input":{}}]}`
	got := []any{sentBack(t, requests()[1]), result.Calls[0].Model, f.seen.tools}
	if diff := cmp.Diff([]any{parsed(t, want), "claude-sonnet-5", []string{"get_a", "get_a failed"}}, got); diff != "" {
		t.Errorf("message, model, tools (-want +got):\n%s", diff)
	}
}
