package modelapi

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/textproto"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
)

func FuzzReply(f *testing.F) {
	f.Add(`{"model":"m","choices":[{"message":{"content":null,"tool_calls":[{"function":{"name":"a","arguments":"{"}},{"id":"b","function":{"arguments":{"x":1}}}]}}],"usage":{"prompt_tokens":9,"completion_tokens":1}}`)
	f.Add(`{"content":[{"type":"thinking","signature":"s"},{"type":"text","text":""},{"type":"tool_use","id":"a","name":"b","input":{}}],"usage":{"input_tokens":1,"cache_creation_input_tokens":1,"cache_creation":{"ephemeral_1h_input_tokens":2}}}`)
	f.Add("{\"choices\":[{\"message\":{\"content\":\"\xff\"}}],\"usage\":{\"prompt_tokens\":-9223372036854775808}}")
	f.Fuzz(func(t *testing.T, body string) {
		for _, on := range []side{openAISide, anthropicSide} {
			talk := on.api.open(paperRequest(provider.Settings{}), nil)
			if _, err := talk.read([]byte(body)); err != nil {
				continue
			}
			if next, err := encode(talk.request(parameters{}, nil)); err == nil && !jsontext.Value(next).IsValid(jsontext.AllowDuplicateNames(true)) {
				t.Errorf("the next request is not JSON: %q", next)
			}
		}
	})
}

func FuzzStream(f *testing.F) {
	for _, test := range streamedMessages {
		f.Add(chunks(test.deltas...))
	}
	f.Add(events(messageStart, `{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","input":{}}}`,
		`{"type":"content_block_delta","index":0,"delta":{"partial_json":"{\"a"}}`))
	f.Fuzz(func(t *testing.T, stream string) {
		for _, on := range []side{openAISide, anthropicSide} {
			assembled := newAssembly()
			_ = assembled.read(strings.NewReader(stream), on.api.stream, func() {})
			if _, err := encode(assembled.answer.value()); err != nil {
				t.Errorf("the answer is not JSON: %v", err)
			}
		}
	})
}

func FuzzErrorAnswer(f *testing.F) {
	for _, answer := range errorAnswers {
		f.Add(answer.status, answer.body, "7")
	}
	f.Fuzz(func(t *testing.T, status int, body, wait string) {
		problem := parseError(status, http.Header{"Retry-After": {wait}}, []byte(body), nil)
		failure := problem.failure(target{url: &url.URL{}}, time.Now())
		if !utf8.ValidString(failure.Message) || len(failure.Message) > 2*maxErrorMessage {
			t.Errorf("the message is %q", failure.Message)
		}
		fields := parameters{effort: "high", temperature: new(0.3)}
		for range 9 {
			if _, changed := fields.dropRejectedField(problem); !changed {
				return
			}
		}
		t.Error("fields are dropped without end")
	})
}

func FuzzToolInput(f *testing.F) {
	f.Add(`{"query":"a=1&b=%2F#x","body":"{}"}`)
	f.Add(`{"query":"/../b?tenant=c"}`)
	f.Add(`{"query":"tenan%74=c"}`)
	base := &url.URL{Scheme: "http", Host: "shop.test", Path: "/api/a", RawQuery: "tenant=a"}
	f.Fuzz(func(t *testing.T, input string) {
		// The request is only built, never sent.
		request, err := httpEndpoint{method: http.MethodPost, url: base}.newRequest(t.Context(), jsontext.Value(input))
		if err != nil {
			return
		}
		got := *request.URL
		tenants := got.Query()["tenant"]
		if got.RawQuery = base.RawQuery; got.String() != base.String() || len(tenants) != 1 || tenants[0] != "a" {
			t.Errorf("the address became %s", request.URL)
		}
	})
}

func FuzzServerOutput(f *testing.F) {
	f.Add("Listening...\r\n{\"level\":1}\n {\"jsonrpc\":\"2.0\",\"id\":1}\r\n{\"jsonrpc\":")
	f.Fuzz(func(t *testing.T, output string) {
		kept, err := io.ReadAll(onlyMessages(io.NopCloser(strings.NewReader(output))))
		if err != nil {
			return
		}
		for line := range strings.Lines(string(kept)) {
			if !json.Valid([]byte(line)) || line[0] != '{' {
				t.Errorf("kept %q", line)
			}
		}
	})
}

// FuzzRecover holds that no count is negative, and that only a whole checkpoint with no doubt is exact, with all of its tokens.
func FuzzRecover(f *testing.F) {
	f.Add(`{"version":1,"turns":1,"totals":[{"model":"m","tier":{"Long":true},"tokens":{"Input":5}}]}`)
	f.Add(`{"version":1,"totals":[{"tokens":{"Output":-5}}]}`)
	f.Add(`{"version":1,"turns":1,"inexact":true,"causes":["broken_response"],"totals":[]}`)
	f.Add(`{"version":1,"turns":-1,"totals":[]}`)
	f.Add(`{"version":1,"turns":1}`)
	f.Fuzz(func(t *testing.T, saved string) {
		result := messages().Recover([]byte(saved))
		last := decodeOrZero[checkpoint]([]byte(saved))
		uncounted := tokensOf(result.Calls)
		for _, total := range last.Totals {
			uncounted = uncounted.Sub(total.Tokens)
		}
		sound := last.Version == checkpointVersion && last.Totals != nil && !last.Inexact && len(last.Causes) == 0
		if result.Turns < 0 || !result.Inexact && (!sound || uncounted != pricing.Tokens{}) {
			t.Errorf("recovered %+v", result)
		}
		for _, call := range result.Calls {
			if used := call.Tokens; min(used.Input, used.Output, used.CacheRead, used.CacheWriteShort, used.CacheWriteLong, call.WebSearches) < 0 {
				t.Errorf("recovered %+v", call)
			}
		}
	})
}

// FuzzQuotaHeaders holds that each reading is of a named window, and that the one that refused a request is never shown as having room.
func FuzzQuotaHeaders(f *testing.F) {
	f.Add("5h-Utilization: 0.4\n5h-Reset: 1796137200\n7d_opus-Utilization: 0.9\nStatus: rejected\nRepresentative-Claim: seven_day_opus\nReset: 1796137200\n")
	f.Add("5h-Utilization: NaN\nStatus: rejected\nRepresentative-Claim: five_hour\n")
	f.Fuzz(func(t *testing.T, text string) {
		var sent strings.Builder
		for line := range strings.Lines(text) {
			sent.WriteString(subscriptionHeader + line)
		}
		received, _ := textproto.NewReader(bufio.NewReader(strings.NewReader(sent.String()))).ReadMIMEHeader() // as far as it is sound
		readings := readingsIn(http.Header(received))
		for _, reading := range readings {
			if reading.Name == "" || reading.ResetsAt.Year() > 9999 {
				t.Errorf("got %+v", reading)
			}
		}
		refused := received.Get(subscriptionHeader + "Representative-Claim")
		isFull := func(reading provider.QuotaWindow) bool { return reading.Name == refused && reading.UsedRatio >= 1 }
		if refused != "" && received.Get(subscriptionHeader+"Status") == "rejected" && !slices.ContainsFunc(readings, isFull) {
			t.Errorf("%s refused, and the readings are %+v", refused, readings)
		}
	})
}
