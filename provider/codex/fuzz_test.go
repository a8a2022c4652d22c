package codex

import (
	"bytes"
	"encoding/json"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/fuzzfile"
)

func FuzzStream(f *testing.F) {
	for _, scenario := range []string{"tools", "mcp", "subagent", "quota", "refused-connection"} {
		f.Add(recorded("0.177.3-" + scenario + ".jsonl"))
	}
	f.Fuzz(func(t *testing.T, text string) {
		var s stream
		for line := range strings.Lines(text) {
			if s.read(lines.Line{Text: []byte(line)}) == toolStarted && len(streamedTool([]byte(line)).Input) > provider.MaxStepText+len("…") {
				t.Error("a tool's input is unbounded")
			}
		}
		if s.completed && s.failed || s.running < 0 || !utf8.ValidString(s.words()) {
			t.Errorf("the stream ended as %+v", s)
		}
	})
}

func FuzzRollout(f *testing.F) {
	f.Add(turnOf("run") + toolTurn + compaction + replyLine + doneLine)
	f.Add(recorded("0.177.3-quota-model.rollout.jsonl"))
	f.Add(recorded("0.158.0-text.rollout.jsonl"))
	f.Fuzz(func(t *testing.T, text string) {
		f := newFollower(provider.Request{}, checkpoint{})
		f.sandbox = workspaceSandbox
		for line := range strings.Lines(text) {
			f.read(&f.main, []byte(line), false)
		}
		f.endRollouts()
		result := f.result(nil)
		if result.Turns > len(result.Calls) && !result.Inexact {
			t.Errorf("exact with %d turns in %d calls", result.Turns, len(result.Calls))
		}
		for _, call := range result.Calls {
			if n := call.Tokens; min(n.Input, n.Output, n.CacheRead, n.CacheWriteShort) < 0 {
				t.Errorf("negative tokens: %+v", n)
			}
		}
	})
}

func FuzzErrorText(f *testing.F) {
	f.Add("You’ve hit your usage limit. Try again at Dec 28th, 2026 6:46 AM.", `"usage_limit_exceeded"`)
	f.Add("Reconnecting... 2/5 (unexpected status 401, url: ws://x)", `{"http_connection_failed":{"http_status_code":401}}`)
	f.Add(`Z  WARN codex_mcp: MCP server startup failed server_name="a" error=x`, "")
	f.Fuzz(func(t *testing.T, text, info string) {
		cause, _ := new(retries).note(text, 2)
		deadServer([]byte(text))
		new(logNotes).read([]byte(text))
		failure := classifyError(turnError{Message: cause, Info: []byte(info)}, rateLimits{}, time.Now(), nil)
		exit := classifyExit(proc.Exit{Stderr: text}, false, nil)
		if failure.Reason == "" || failure.Message == "" || !utf8.ValidString(failure.Message+exit.Message) {
			t.Errorf("got %+v and %+v", failure, exit)
		}
	})
}

func FuzzExtraArgs(f *testing.F) {
	f.Add("-c service_tier=fast --oss -ia.png --enable=x")
	f.Fuzz(func(t *testing.T, text string) {
		if checkExtraArgs(append(strings.Split(text, " "), "--model", "x")) == nil {
			t.Errorf("%q hides a flag that the launcher owns", text)
		}
	})
}

func FuzzLogin(f *testing.F) {
	f.Add(chatGPTFile)
	f.Add(keyFile)
	f.Add("1. Open this link\n   \x1b[94mhttps://example.com/codex/device\x1b[0m\n2. Enter\n   \x1b[94mABCD-12345\x1b[0m\n")
	f.Fuzz(func(t *testing.T, text string) {
		if login := parseLogin([]byte(text)); login.kind == keyLogin && login.identity == "" {
			t.Error("a key login with no key")
		}
		var prompt loginPrompt
		shown := 0
		for line := range strings.Lines(text) {
			if prompt.read(line) {
				shown++
			}
		}
		if shown > 1 || shown == 1 && (prompt.URL == "" || prompt.Code == "") {
			t.Errorf("shown %d times: %+v", shown, prompt)
		}
	})
}

// FuzzQuotaAnswer holds that only an error or the question's own answer ends the talk, and that each reading is of a named window.
func FuzzQuotaAnswer(f *testing.F) {
	const greeted = `{"id":1,"result":{"userAgent":"launcher"}}` + "\n" + `{"method":"account/updated","params":{}}` + "\n"
	f.Add(greeted + `{"id":2,"result":{"rateLimits":{"limitId":"codex","primary":{"usedPercent":12,"windowDurationMins":300,"resetsAt":1796137200}},` +
		`"rateLimitsByLimitId":{"other":{"limitName":"gpt-6.1-sol","primary":null,"secondary":{"usedPercent":40,"windowDurationMins":10080}}}}}` + "\n")
	f.Add(greeted + `{"id":2,"error":{"code":-32603,"message":"401 Unauthorized"}}` + "\n")
	f.Fuzz(func(t *testing.T, output string) {
		var sent keptInput
		answer, answered := converse(&proc.Child{Stdin: &sent, Stdout: io.NopCloser(strings.NewReader(output))})
		if strings.ReplaceAll(sent.String(), quotaQuestion, "") != greeting {
			t.Errorf("it sent %q", &sent)
		}
		readings := answer.windows()
		if answered != (answer.Error != nil || answer.ID == questionID) || !answered && len(readings) > 0 {
			t.Errorf("answered is %t with %+v", answered, answer)
		}
		for _, reading := range readings {
			if reading.Name == "" || !utf8.ValidString(reading.Name) {
				t.Errorf("got %+v", reading)
			}
		}
	})
}

type keptInput struct{ strings.Builder }

func (*keptInput) Close() error { return nil }

// FuzzSettings holds that a file is refused by its line and with none of its words, or else is read, less what a repository may not set.
func FuzzSettings(f *testing.F) {
	f.Add("model_provider = 'own'\n[model_providers.own]\nbase_url = 'http://gateway.test'\nenv_http_headers = {A = 'B'}\n" +
		"[projects.'/w']\ntrust_level = 'trusted'\n")
	f.Add("openai_base_url = 'http://gateway.test'\nkey = secret\n")
	file := fuzzfile.At(f, filepath.Join(f.TempDir(), configFile))
	f.Fuzz(func(t *testing.T, content string) {
		file.Set(t, []byte(content))
		var h host
		h.config.addFile(file.Path, "model_provider", "openai_base_url")
		if failure := h.config.unreadable; failure != nil {
			rest, isNamed := strings.CutPrefix(failure.Message, file.Path+":")
			if !isNamed || strings.TrimLeft(rest, "0123456789") != " is not valid TOML, so Codex cannot start; correct that line" || len(h.config.layers) > 0 {
				t.Errorf("refused with %q, which left %+v", failure.Message, h.config.layers)
			}
			return
		}
		if to := h.findModelProvider(nil); len(h.config.layers) != 1 || to.name != builtInProvider || to.baseURL != "" {
			t.Errorf("%+v sends prompts to %+v", h.config.layers, to)
		}
	})
}

// FuzzCompressedRollout holds that a rollout is read to its end or marked as damaged, and that no line comes twice.
func FuzzCompressedRollout(f *testing.F) {
	packed := must(zstd.NewWriter(nil)).EncodeAll([]byte(turnOf("run")+replyLine+doneLine), nil)
	f.Add(packed)
	f.Add(slices.Concat(packed, packed[:len(packed)/2]))
	path := filepath.Join(f.TempDir(), "rollout.jsonl")
	file := fuzzfile.At(f, path+compressedSuffix)
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, content)
		rollout := rolloutAt(path)
		for line := range rollout.Lines {
			if bytes.Contains(line, []byte("\n")) {
				t.Errorf("a line is %q", line)
			}
		}
		for line := range rollout.Lines {
			t.Errorf("a second poll gave %q", line)
		}
		if size := rolloutSize(path); rollout.atEnd() == rollout.damaged || rollout.Offset > size || rollout.atEnd() && rollout.Offset != size {
			t.Errorf("of %d bytes, it read %+v", size, rollout)
		}
	})
}

// FuzzRecover holds that no checkpoint gives more than the rollout has, and that one that is damaged or has a doubt is never exact.
func FuzzRecover(f *testing.F) {
	r, rollout := newReplay(f), recorded("0.177.3-text.rollout.jsonl")
	thread := threadOf(rollout)
	r.write(thread, rollout)
	born, _ := bornAt(thread)
	start := `{"version":1,"home":".","started":"` + born.UTC().Format(time.RFC3339) + `","billing":"metered"`
	named := start + `,"session":"` + thread + `"`
	f.Add(named + `}`)
	f.Add(named + `,"offset":-1}`)
	f.Add(named + `,"offset":9,"background":true,"notes":{"broken":true,"retries":[{"turn":"a","at":"2026-12-01T00:00:00Z"}]}}`)
	f.Add(start + `,"opening":"a","profileLink":"link","mountPoints":{"roots":["."],"registry":"sessions"}}`)
	var served int64
	for _, tokens := range recordings()["0.177.3-text"].served {
		served += tokens.Total()
	}
	f.Fuzz(func(t *testing.T, saved string) {
		if !fuzzfile.Confine(t, r.home, saved) {
			return
		}
		result := cli{}.Recover([]byte(saved))
		var used int64
		for _, call := range result.Calls {
			used += call.Tokens.Total()
		}
		if used < 0 || used > served || saved == named+`}` && (result.Inexact || used != served) {
			t.Errorf("of %d tokens, it recovered %+v", served, result)
		}
		var from checkpoint
		damaged := json.Unmarshal([]byte(saved), &from) != nil || from.Version != checkpointVersion || from.Offset < 0
		if (damaged || !strings.EqualFold(from.Session, thread) || from.Background || from.Notes.Broken) && !result.Inexact {
			t.Errorf("exact: %+v", result)
		}
	})
}

// FuzzDotEnv holds that a variable is found however its line is spaced, and not in a comment, a value or a longer name.
func FuzzDotEnv(f *testing.F) {
	f.Add("# The gateway\r\nOTHER=1", " ", "'a=b' # c")
	f.Add("", "\t", "k")
	const name = "GATEWAY_KEY"
	h := host{home: f.TempDir()}
	file := fuzzfile.At(f, filepath.Join(h.home, ".env"))
	f.Fuzz(func(t *testing.T, others, gap, value string) {
		if gap == "" || strings.Trim(gap, " \t") != "" || strings.Contains(others+value, name) {
			return
		}
		if !utf8.ValidString(others) { // it may declare the file to be UTF-16
			return
		}
		for start, want := range map[string]bool{
			name + "=": true, gap + name + gap + "=": true, "export" + gap + name + "=": true,
			"#" + gap + name + "=": false, "OTHER=" + name + "=": false, name + "_2=": false, "export" + name + "=": false, name + "\n": false,
		} {
			file.Set(t, []byte(others+"\n"+start+value))
			if h.dotEnvSets(name) != want {
				t.Errorf("with %q, want %t", file.Content(t), want)
			}
		}
	})
}
