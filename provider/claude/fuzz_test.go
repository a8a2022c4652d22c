package claude

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/defaults"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/skim"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/test/fuzzfile"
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

// FuzzQuotaAnswer holds that an answer gives a short error, or else readings that are each of another window.
func FuzzQuotaAnswer(f *testing.F) {
	f.Add([]byte(`{"type":"control_response","response":{"subtype":"success","request_id":"1","response":{"rate_limits":{` +
		`"five_hour":{"utilization":12,"resets_at":"2026-12-01T15:00:00.4+00:00"},"seven_day_opus":{"utilization":0,"resets_at":null},` +
		`"seven_day_sonnet":null,"extra_usage":{"is_enabled":true,"utilization":7}}}}}`))
	f.Add([]byte(`{"type":"system"}` + "\n" + `{"type":"control_response","response":{"subtype":"error","error":"Unsupported request"}}`))
	f.Fuzz(func(t *testing.T, output []byte) {
		readings, err := new(launch).readQuotaAnswer(output)
		if err != nil && (len(readings) > 0 || len(err.Error()) > 2*maxMessage || !utf8.ValidString(err.Error())) {
			t.Errorf("got %+v and %q", readings, err)
		}
		for i, reading := range readings {
			if usage.Window(reading.Name).Length() <= 0 || i > 0 && readings[i-1].Name >= reading.Name || reading.ResetsAt.Nanosecond() != 0 {
				t.Errorf("got %+v", readings)
			}
		}
	})
}

// FuzzManagedSettings holds that a policy is always noticed, and that no secret of its reaches the outlook, which is cached.
func FuzzManagedSettings(f *testing.F) {
	f.Add([]byte(`{"env":{"ANTHROPIC_API_KEY":"a","ANTHROPIC_BASE_URL":"https://user:b@gateway.test/v1"},"strictPluginOnlyCustomization":["hooks"]}`))
	f.Add([]byte(`{"env":{"CLAUDE_CODE_USE_BEDROCK":1,"AWS_REGION":"eu-west-1"},"apiKeyHelper":"helper","availableModels":["opus"],"disableAllHooks":true}`))
	l, err := cli{}.newLaunch(newRequest(f), session)
	must(f, err)
	dir := f.TempDir()
	file := fuzzfile.At(f, filepath.Join(dir, "managed-settings.json"))
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, content)
		p, evidence := l.readPolicy(dir)
		if len(evidence) == 0 || evidence[0] != file.Path {
			t.Errorf("the evidence is %q", evidence)
		}
		const secret = "the-policy's-own-secret"
		for _, name := range []string{envAPIKey, envAuthToken, envOAuthToken} {
			if _, isSet := p.Env[name]; isSet {
				p.Env[name] = secret
			}
		}
		o := l.outlookUnder(p)
		if shown := fmt.Sprint(o, o.obstacle); strings.Contains(shown, secret) && !bytes.Contains(content, []byte(secret)) || o.Billing == "" {
			t.Errorf("the outlook is %s", shown)
		}
	})
}

// FuzzImports holds that a checkout's CLAUDE.md is read once, and brings in nothing from outside the checkout.
func FuzzImports(f *testing.F) {
	f.Add("See @notes.md#top and @./CLAUDE.md")
	f.Add("@../private.md @~/private.md @link.md")
	home, err := filepath.EvalSymlinks(f.TempDir())
	must(f, err)
	checkout := filepath.Join(home, "checkout")
	must(f, errors.Join(os.Mkdir(checkout, 0o700), os.Symlink("../private.md", filepath.Join(checkout, "link.md"))))
	fuzzfile.At(f, filepath.Join(home, "private.md")).Set(f, []byte("Private."))
	fuzzfile.At(f, filepath.Join(checkout, "notes.md")).Set(f, []byte("@CLAUDE.md"))
	file := fuzzfile.At(f, filepath.Join(checkout, "CLAUDE.md"))
	f.Fuzz(func(t *testing.T, content string) {
		file.Set(t, []byte(content))
		all := &instructions{seen: map[string]bool{}, home: home}
		all.add(file.Path, checkout, 0)
		for path := range all.seen {
			if filepath.Dir(path) != checkout || strings.Count(all.text.String(), "Contents of "+path+",") != 1 {
				t.Errorf("with %s, it took %q", path, &all.text)
			}
		}
	})
}

// FuzzImage holds that a picture is refused, or else becomes a JPEG that the CLI takes, of the size that the warning states.
func FuzzImage(f *testing.F) {
	for _, encode := range []func(io.Writer, image.Image) error{
		png.Encode,
		func(w io.Writer, picture image.Image) error { return jpeg.Encode(w, picture, nil) },
		func(w io.Writer, picture image.Image) error { return gif.Encode(w, picture, nil) },
	} {
		var encoded bytes.Buffer
		must(f, encode(&encoded, image.NewNRGBA(image.Rect(0, 0, 9, 4))))
		f.Add(encoded.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if header, _, _ := image.DecodeConfig(bytes.NewReader(data)); header.Width*header.Height > 1<<16 && header.Width*header.Height <= maxPixels {
			return // it would take seconds
		}
		shrunk, size, err := shrink(data)
		if err != nil {
			return
		}
		header, err := jpeg.DecodeConfig(bytes.NewReader(shrunk))
		if err != nil || image.Pt(header.Width, header.Height) != size || max(size.X, size.Y) > maxSide || len(shrunk) > maxMentioned {
			t.Errorf("%d bytes of %+v, said to be %v: %v", len(shrunk), header, size, err)
		}
	})
}
