package modelapi

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/standin"
)

const replyOnBothAPIs = `{"content":[{"type":"text","text":"{}"}],"stop_reason":"end_turn","choices":[{"finish_reason":"stop","message":{"content":"{}"}}],
	"usage":{"input_tokens":1,"output_tokens":1,"prompt_tokens":1,"completion_tokens":1}}`

// rejectWith has a server answer with that status whenever complain finds words, and returns the requests so far.
func (f *fixture) rejectWith(status int, complain func(body string) string) (requests func() []string) {
	var mu sync.Mutex
	var got []string
	f.answerWith(func(w http.ResponseWriter, body string) {
		mu.Lock()
		defer mu.Unlock()
		got = append(got, body)
		if complaint := complain(body); complaint != "" {
			http.Error(w, fmt.Sprintf(`{"error":{"type":"invalid_request_error","message":%q}}`, complaint), status)
			return
		}
		fmt.Fprint(w, replyOnBothAPIs)
	})
	return func() []string {
		mu.Lock()
		defer mu.Unlock()
		return got
	}
}

func ifItHas(part, complaint string) func(string) string {
	return func(body string) string { return map[bool]string{true: complaint}[strings.Contains(body, part)] }
}

// offerTools gives the character an MCP server "s" with tools t000, t001, …, each of which answers with its arguments.
func (f *fixture) offerTools(schemas ...string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "s"}, nil)
	var listed []*mcp.Tool
	for i, schema := range schemas {
		name := fmt.Sprintf("t%03d", i)
		listed = append(listed, &mcp.Tool{Name: name, InputSchema: parsed(f.t, schema)})
		echo := func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(call.Params.Arguments)}}}, nil
		}
		server.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, echo)
	}
	// The SDK would not add a tool with an odd schema, so the list is replaced.
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				return &mcp.ListToolsResult{Tools: listed}, nil
			}
			return next(ctx, method, request)
		}
	})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	f.request.Agent.MCPServers = map[string]provider.MCPServer{"s": {URL: serve(f.t, handler.ServeHTTP)}}
}

func TestOldAndNewMCPServersConnect(t *testing.T) {
	t.Parallel()
	for _, age := range []string{"exits", "ignores", "new"} {
		f := newFixture(t, anthropicSide, use("mcp_t_echo", `{"text":"hi"}`))
		server := stdioServer(t)
		server.Env = map[string]string{"MCPSERVER_AGE": age}
		f.request.Agent.MCPServers = map[string]provider.MCPServer{"t": server}
		if diff := cmp.Diff([]string{`{"data":"echo: hi"}`}, append(f.run("").Warnings, f.toolResults()...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", age, diff)
		}
	}
}

func TestOddPropertyKeysAreRenamedThereAndBack(t *testing.T) {
	t.Parallel()
	f := newFixture(t, anthropicSide, use("mcp_s_t000", `{"_top":1,"_top_2":2,"ids__":3}`))
	f.offerTools(`{"properties":{"$top":{},"_top":{},"ids[]":{},"a.b":{}},"required":["$top"]}`)
	warnings := f.run("").Warnings
	got := []any{f.body(0)["tools"].([]any)[0].(map[string]any)["input_schema"], f.toolResults(), len(warnings)}
	schema := parsed(t, `{"type":"object","properties":{"_top_2":{},"_top":{},"ids__":{},"a.b":{}},"required":["_top_2"]}`)
	if diff := cmp.Diff([]any{schema, []string{`{"data":"{\"$top\":2,\"_top\":1,\"ids[]\":3}"}`}, 0}, got); diff != "" {
		t.Error(diff)
	}
}

func TestARejectedToolGivesWayAndIsNamed(t *testing.T) {
	t.Parallel()
	const odd, plain = `"format":"odd"`, `"format":"plain"`
	for _, test := range []struct{ part, complaint, warning, kept string }{
		{odd, "tools.1.custom.input_schema: JSON schema is invalid.", "schema of mcp_s_t001 is only described", plain},
		{odd, "Invalid schema for function 'mcp_s_t001': 'odd' is not a valid format at temperature.", "schema of mcp_s_t001 is only described", plain},
		{odd, "tools[0].function_declarations[1].parameters: unknown format", "schema of mcp_s_t001 is only described", plain},
		{odd, "JSON schema conversion failed", "schemas are only described", "mcp_s_t001"},
		{"mcp_s_t001", "Invalid 'tools[1].function.name'", "mcp_s_t001 is left out", plain},
	} {
		f := newFixture(t, openAISide)
		f.offerTools(`{"properties":{"a":{`+plain+`}}}`, `{"properties":{"a":{`+odd+`}}}`)
		requests := f.rejectWith(http.StatusBadRequest, ifItHas(test.part, test.complaint))
		mustContain(t, fmt.Sprint(f.run("").Warnings), test.warning)
		mustContain(t, requests()[len(requests())-1], test.kept)

		f.rejectWith(http.StatusBadRequest, ifItHas("", test.complaint))
		f.run(provider.Crashed)
	}
}

func TestAToolThatTheMCPLibraryDropsIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, openAISide)
	f.offerTools(`{"properties":{"a":{"type":"object","x-mcp-header":"no good"}}}`, `{}`)
	mustContain(t, fmt.Sprint(f.run("").Warnings), "left out", `"t000"`)
	if diff := cmp.Diff([]string{"mcp_s_t001"}, f.server.Requests()[0].Tools); diff != "" {
		t.Error(diff)
	}
}

func TestToolsPastTheLimitAreLeftOutByName(t *testing.T) {
	t.Parallel()
	for model, tries := range map[string]int{"gpt-5.4": 1, "a-gateways-alias": 2} {
		f := newFixture(t, openAISide)
		f.request.Settings.Model = model
		f.offerTools(strings.Fields(strings.Repeat("{} ", 130))...)
		requests := f.rejectWith(http.StatusBadRequest, ifItHas("mcp_s_t128", "Invalid 'tools': array too long. Expected an array with maximum length 128."))
		want := []any{[]string{"the API takes 128 tools, so the last 2 are left out: mcp_s_t128, mcp_s_t129"}, tries}
		if diff := cmp.Diff(want, []any{f.run("").Warnings, len(requests())}); diff != "" {
			t.Errorf("%s (-want +got):\n%s", model, diff)
		}
	}
}

func TestAModelThatTakesToolsAtNoEffortIsUnavailable(t *testing.T) {
	t.Parallel()
	f := newFixture(t, openAISide)
	f.rejectWith(http.StatusBadRequest, func(body string) string {
		if strings.Contains(body, `"reasoning_effort":"none"`) {
			return "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
		}
		return "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions."
	})
	mustContain(t, f.run(provider.ModelUnavailable).Failure.Message, "codex-cli")
}

func TestAServerThatRefusesItsOwnReasoningGetsNone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, openAISide)
	f.answerWith(func(w http.ResponseWriter, body string) {
		switch {
		case strings.Contains(body, "reasoning_content"):
			http.Error(w, `{"message":"messages.1.assistant.reasoning_content: property is unsupported"}`, http.StatusBadRequest)
		case strings.Contains(body, "tool_call_id"):
			fmt.Fprint(w, replyOnBothAPIs)
		default:
			fmt.Fprint(w, chunks(`{"reasoning_content":"Hm."}`, callsA))
		}
	})
	mustContain(t, fmt.Sprint(f.run("").Warnings), "reasoning is not sent back")
}

func TestThinkingAndRoomForIt(t *testing.T) {
	t.Parallel()
	adaptive := map[string]any{"type": "adaptive"}
	for _, test := range []struct {
		model, effort string
		maxTokens     int
		want          []any // thinking, max_tokens, warnings
	}{
		{"claude-opus-4-8", "xhigh", 0, []any{adaptive, 64_000.0, 0}},
		{"us.anthropic.claude-sonnet-4-6", "low", 0, []any{adaptive, 64_000.0, 0}},
		{"claude-opus-4-8", "", 0, []any{nil, 64_000.0, 0}},
		{"claude-opus-4-5", "high", 0, []any{nil, 64_000.0, 0}},
		{"claude-opus-5-5", "max", 0, []any{nil, 64_000.0, 0}},
		{"claude-opus-5-5", "max", 128_000, []any{nil, 128_000.0, 0}},
		{"claude-opus-4-1-20250805", "", 0, []any{nil, 32_000.0, 0}},
		{"claude-opus-4-1", "", 40_000, []any{nil, 32_000.0, 1}},
	} {
		f := newFixture(t, anthropicSide)
		f.request.Settings.Model, f.request.Settings.Effort, f.request.Settings.MaxTokens = test.model, test.effort, test.maxTokens
		warnings := f.run("").Warnings
		if diff := cmp.Diff(test.want, []any{f.body(0)["thinking"], f.body(0)["max_tokens"], len(warnings)}); diff != "" {
			t.Errorf("%s at %q (-want +got):\n%s", test.model, test.effort, diff)
		}
	}

	f := newFixture(t, anthropicSide)
	f.request.Settings.Model, f.request.Settings.Effort = "claude-opus-4-8", "high"
	f.rejectWith(http.StatusBadRequest, ifItHas("adaptive", "thinking.type: Input should be 'enabled' or 'disabled'"))
	mustContain(t, fmt.Sprint(f.run("").Warnings), "thinking is not asked for")
}

func TestARefusedTokenLimitIsLowered(t *testing.T) {
	t.Parallel()
	for _, complaint := range []string{
		"max_tokens: %v > 20000, which is the maximum allowed number of output tokens",
		"This model's maximum context length is 20100 tokens. However, you requested %v output tokens.",
	} {
		f, limit := newFixture(t, anthropicSide), 20_000.0
		complain := func(body string) string {
			asked := parsed(t, body).(map[string]any)["max_tokens"].(float64)
			return map[bool]string{true: fmt.Sprintf(complaint, asked)}[asked > limit]
		}
		f.rejectWith(http.StatusBadRequest, complain)
		result := f.run("")
		warning := "maxTokens was lowered to 16000, as the server refused 64000"
		if diff := cmp.Diff([]any{[]string{warning}, false}, []any{result.Warnings, result.Inexact}); diff != "" {
			t.Error(diff)
		}
	}
	f := newFixture(t, anthropicSide)
	requests := f.rejectWith(http.StatusBadRequest, ifItHas("", "input length and `max_tokens` exceed context limit"))
	if f.run(provider.ContextOverflow); len(requests()) != 5 {
		t.Errorf("it gave up after %d requests", len(requests()))
	}
}

func TestAReplyThatIsAllThinkingFails(t *testing.T) {
	t.Parallel()
	f := newFixture(t, anthropicSide, standin.Step{Thinking: "Hm.", Truncated: true})
	result := f.run(provider.BadReply)
	mustContain(t, result.Failure.Message, "token limit")
	f.checkCounts(result)
}

func TestASubscriptionTokenIsExplained(t *testing.T) {
	t.Parallel()
	const token = "ANTHROPIC_API_KEY=sk-ant-oat01-dummy"
	for status, complaint := range map[int]string{400: "Error", 429: "Error", 401: "OAuth authentication is currently not supported."} {
		f := newFixture(t, anthropicSide)
		f.request.Environ, f.request.Settings.MaxRetries = []string{token}, 2
		requests := f.rejectWith(status, ifItHas("", complaint))
		mustContain(t, f.run(provider.Auth).Failure.Message, "ANTHROPIC_API_KEY", "claude-cli")
		if len(requests()) != 1 || strings.Contains(requests()[0], "Claude Code") {
			t.Errorf("%d: sent %q", status, requests())
		}
	}
	mustContain(t, fmt.Sprint(messages().Screen(paperRequest(provider.Settings{}, token)).Cautions), "claude-cli")
}

func TestAnErrorThatSaysNotToRetryIsNotRetried(t *testing.T) {
	t.Parallel()
	f := newFixture(t, anthropicSide, standin.Step{Fault: standin.ServerError, Header: map[string]string{"x-should-retry": "false"}})
	f.request.Settings.MaxRetries = 1
	f.run(provider.Overloaded)
}

func TestARefusalNamesItsCategory(t *testing.T) {
	t.Parallel()
	f := newFixture(t, anthropicSide, standin.Step{Fault: standin.Refusal, Edit: standin.Set("stop_details.category", "cyber")})
	mustContain(t, f.run(provider.Refusal).Failure.Message, "(cyber)")
}
