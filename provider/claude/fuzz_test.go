package claude

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/defaults"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/skim"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/usage"
)

// recordings returns the lines of each file in a directory of testdata.
func recordings(f *testing.F, dir string) [][]string {
	paths, err := filepath.Glob(filepath.Join("testdata", dir, "*.jsonl"))
	must(f, err)
	var all [][]string
	for _, path := range paths {
		all = append(all, recording(f, filepath.Join(dir, filepath.Base(path))))
	}
	return all
}

func assertNoneNegative(t *testing.T, calls []usage.Call) {
	for _, call := range calls {
		// Counts near 2^63 may overflow; no API serves those.
		if totalOf(call).isNegative() && call.Tokens.Total() > -1<<50 && call.Tokens.Total() < 1<<50 {
			t.Errorf("a negative count in %+v", call)
		}
	}
}

func FuzzSkim(f *testing.F) {
	for _, output := range recordings(f, "print") {
		for _, line := range output {
			f.Add([]byte(line))
		}
	}
	f.Add([]byte(` { "x" : [ "]\\" , { } ] , "message" : { "content" : [ { "text" : "\"\u00e9\\" , "input" : 1 } , null ] , "usage" : { "input_tokens" : 7 } } , "type" : "a" } `))
	f.Add([]byte(`{"event":{"type":"message_delta","usage":{"output_tokens":20}},"message":{"content":[{"text":"cut`))
	f.Fuzz(func(t *testing.T, text []byte) {
		var got, want envelope
		got.skim(text, new(skim.Names))
		// No CLI escapes a name's letters, or sends a negative or sixteen-digit count.
		if jsonv2.Unmarshal(text, &want) != nil || !isPlain(text) || want.isFragment() && got.isFragment() {
			return
		}
		trimmed := cmp.Transformer("trim", func(v jsontext.Value) string { return string(bytes.TrimSpace(v)) })
		sameInput := cmp.FilterValues(func(a, b jsontext.Value) bool { return len(a)+len(b) > 0 }, trimmed)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), sameInput); diff != "" {
			t.Errorf("-unmarshalled +skimmed:\n%s", diff)
		}
	})
}

func isPlain(text []byte) bool {
	if bytes.ContainsAny(text, "\t\r\n") || bytes.Contains(text, []byte(`\u006`)) || bytes.Contains(text, []byte(`\u007`)) ||
		bytes.Contains(text, []byte(`\u005`)) || bytes.Contains(text, []byte(`\u003`)) || bytes.Count(text, []byte(",")) >= maxOpen {
		return false
	}
	for decoder := jsontext.NewDecoder(bytes.NewReader(text)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return true
		}
		if number := token.String(); token.Kind() == '0' && !strings.Contains(number, ".") && (number[0] == '-' || len(number) > 15) {
			return false
		}
	}
}

func fuzzedAccount(t *testing.T) *account {
	table, err := prices()
	must(t, err)
	return openAccount(checkpoint{Model: opus}, defaults.Fill(provider.Request{Prices: table}))
}

func FuzzStream(f *testing.F) {
	f.Add(fmt.Sprintf(toolUse, 1) + "\n" + toolResult + "\n" + goodResult)
	f.Add(`{"type":"system","subtype":"task_started","task_id":"a"}` + "\n" + `{"type":"result","is_error":true,"api_error_status":429}`)
	f.Add(`{"type":"stream_event","event":{"type":"message_start"}}` + "\n" + `{"type":"stream_event","event":{"type":"message_delta","usage":{"output_tokens":2}}}`)
	f.Add(`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1,"unifiedWindows":{"five_hour":{"utilization":1}}}}`)
	f.Fuzz(func(t *testing.T, output string) {
		s := newStream(fuzzedAccount(t), nil)
		for line := range strings.Lines(output) {
			s.line.skim([]byte(line), &s.names)
			s.read([]byte(line))
		}
		assertNoneNegative(t, s.account.log.Totals())
		if s.result != nil && s.result.IsError && s.errorKind != outputLimit && s.failure(true) == nil {
			t.Error("an error passed for a reply")
		}
		if len(s.end().Lines) > warnings.Max {
			t.Error("too many warnings")
		}
	})
}

// FuzzInteractive gives the same lines to the readers of transcripts, hooks and the debug log.
func FuzzInteractive(f *testing.F) {
	f.Add(fmt.Sprintf(toolUse, 1) + "\n" + `{"type":"cost-state","modelUsage":{"claude-opus-5-5":{"inputTokens":12,"cacheCreationInputTokens":3}}}`)
	f.Add(`{"hook_event_name":"Stop","last_assistant_message":"a","background_tasks":[{"type":"shell"}]}` + "\n" + `{"rate_limits":{"five_hour":{"used_percentage":9}}}`)
	f.Add("\x1b[1ma\x1b[0m\x1b]0;title\a─")
	f.Add(strings.Join(debugLines, "\n"))
	f.Fuzz(func(t *testing.T, input string) {
		a := fuzzedAccount(t)
		talk, worker := conversation{account: a}, &agent{loop: newLoop(a, 0)}
		for line := range strings.Lines(input) {
			var h hook
			intake.Decode([]byte(line), &h)
			talk.read(&h)
			a.readMainLine([]byte(line))
			a.readAgentLine(worker, []byte(line))
			a.debug.read([]byte(line))
		}
		result := a.finish(ending{prompted: true}, warnings.List{})
		assertNoneNegative(t, result.Calls)
		if a.files.totals == nil && !result.Inexact {
			t.Error("exact without the CLI's totals")
		}
		if strings.ContainsAny(plainText(input), "\x1b\n") {
			t.Error("a screen keeps a control character")
		}
	})
}

func FuzzConsent(f *testing.F) {
	f.Add([]byte(usersState))
	f.Add([]byte(`{"projects":null,"customApiKeyResponses":{"approved":["a b"]}}`))
	f.Fuzz(func(t *testing.T, state []byte) {
		given := consent{workdir: "/w", repository: "/w", apiKey: "key"}
		edited, _, err := given.addTo(bytes.Clone(state))
		if err != nil {
			return
		}
		if _, changed, err := given.addTo(edited); changed || err != nil {
			t.Errorf("a second edit of %s: changed %t, %v", edited, changed, err)
		}
		var before, after map[string]json.RawMessage
		intake.Decode(state, &before)
		intake.Decode(edited, &after)
		for name := range before {
			if after[name] == nil {
				t.Errorf("%q was lost", name)
			}
		}
	})
}
