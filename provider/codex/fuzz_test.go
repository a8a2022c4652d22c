package codex

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/provider"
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
