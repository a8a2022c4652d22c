package claude

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/usage"
)

func feed(a *attempt, output ...string) *printRun {
	p := newPrintRun(a)
	for _, line := range output {
		p.read(lines.Line{Text: []byte(line)})
	}
	return p
}

func replay(t *testing.T, request provider.Request, exitCode int, output ...string) provider.Result {
	t.Helper()
	ctx, a := newAttempt(t, cli{}, request)
	p := feed(a, output...)
	logQuietRun(t, a, a.account.main.responses)
	for _, line := range output {
		if strings.HasPrefix(line, `{"type":"assistant"`) && strings.Contains(line, `"parent_tool_use_id":"`) {
			appendLines(t, transcriptPath(request))
			appendLines(t, agentPath(request, "a"), line)
		}
	}
	return p.finish(ctx, proc.Exit{Code: exitCode})
}

func servedTokens(t *testing.T, cell string) map[string]pricing.Tokens {
	var served map[string]map[string]int64
	must(t, json.Unmarshal([]byte(cell), &served))
	tokens := map[string]pricing.Tokens{}
	for model, n := range served {
		tokens[model] = pricing.Tokens{
			Input: n["input"], Output: n["output"], CacheRead: n["cache_read"],
			CacheWriteShort: n["cache_write_5m"], CacheWriteLong: n["cache_write_1h"],
		}
	}
	return tokens
}

func TestRecordedStreams(t *testing.T) {
	t.Parallel()
	// Without their transcripts, these streams do not show how long a response's cache
	// writes last: the sum is right, and the hour's share is that much short.
	unsplit := map[string]int64{"2.1.281-subagent.jsonl": 17, "2.1.281-compaction.jsonl": 11, "2.1.281-refusal.jsonl": 50}
	for _, row := range recording(t, "print/index.tsv")[1:] {
		cells := strings.Split(row, "\t")
		name, reason := cells[0], provider.Reason(cells[2])
		t.Run(name, func(t *testing.T) {
			exitCode, err := strconv.Atoi(cells[1])
			must(t, err)
			request, want := newRequest(t), servedTokens(t, cells[3])
			if reason != provider.NoCredential {
				request.Environ = append(request.Environ, envOAuthToken+"=token")
			}
			if earlier, resumes := strings.CutSuffix(name, "resume.jsonl"); resumes {
				first := recording(t, "print/"+earlier+"subagent.jsonl")
				appendLines(t, transcriptPath(request), strings.Replace(first[len(first)-1], `"type":"result"`, `"type":"cost-state"`, 1))
				request.Resume = session
			}
			if reason == provider.Canceled {
				reason = provider.Crashed // the signal was not the launcher's
			}
			if hour := unsplit[name]; hour > 0 {
				want[opus] = want[opus].Add(pricing.Tokens{CacheWriteShort: hour, CacheWriteLong: -hour})
			}
			noResult := name == "2.1.281-sigint-no-result.jsonl"
			if noResult {
				want[opus] = want[opus].Sub(pricing.Tokens{Output: 19}) // only the opening count
			}

			result := replay(t, request, exitCode, recording(t, "print/"+name)...)

			same(t, "reason", reasonOf(result.Failure), reason)
			same(t, "tokens", providertest.ByModel(result.Calls), want)
			same(t, "inexact", result.Inexact, unsplit[name] > 0 || noResult)
			same(t, "has text", result.Text != "", result.Failure == nil)
			if reason == provider.SessionLost {
				same(t, "session", result.Session, "")
			}
		})
	}
}

func TestQuotaHasItsResetAndScope(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]provider.Failure{
		"2.1.358-quota-after-tool": {ResetAt: time.Unix(1798180930, 0)},
		"2.1.281-model-quota":      {ResetAt: time.Unix(1798180859, 0), ModelOnly: true},
	} {
		got := replay(t, newRequest(t), 1, recording(t, "print/"+name+".jsonl")...).Failure
		same(t, name+": reset", got.ResetAt, want.ResetAt)
		same(t, name+": model only", got.ModelOnly, want.ModelOnly)
	}
}

func TestOverageIsMeteredAndNoFailure(t *testing.T) {
	t.Parallel()
	request := newRequest(t, envOAuthToken+"=token")
	result := replay(t, request, 0, recording(t, "print/2.1.281-quota-warning.jsonl")...)
	same(t, "billing", result.Billing, usage.Metered)
	same(t, "windows", request.Observer.(*providertest.Observer).Windows, []provider.QuotaWindow{
		{Name: "five_hour", UsedRatio: 1, ResetsAt: time.Unix(1798181369, 0)},
		{Name: "seven_day", UsedRatio: 0.1, ResetsAt: time.Unix(1798577769, 0)},
	})
}

func TestLimitNoticeIsNeverTheReply(t *testing.T) {
	t.Parallel()
	for _, exitCode := range []int{0, 1} {
		result := replay(t, newRequest(t), exitCode,
			`{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1798180930,"rateLimitType":"five_hour"}}`,
			`{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"Time for a break."}`)
		same(t, "reason", reasonOf(result.Failure), provider.Quota)
		same(t, "text", result.Text, "")
	}
}

func TestErrorsWithoutARecording(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		failed apiError
		want   provider.Reason
	}{
		{apiError{kind: "authentication_failed", status: 403}, provider.Auth},
		{apiError{kind: "authentication_failed", message: "Login expired"}, provider.Auth},
		{apiError{kind: "billing_error", status: 400}, provider.Quota},
		{apiError{kind: "server_error", status: 500}, provider.Overloaded},
		{apiError{kind: "unknown", status: 503}, provider.Overloaded},
		{apiError{kind: "server_error", code: "request_timeout"}, provider.Network},
		{apiError{kind: "invalid_request", status: 413}, provider.ContextOverflow},
		{apiError{kind: "invalid_request", status: 400, details: "prompt is too long: 9 > 8"}, provider.ContextOverflow},
		{apiError{kind: "unknown", status: 400, message: "messages.1.content.0: Invalid `signature`"}, provider.SessionLost},
		{apiError{kind: "unknown", status: 400, message: "The provided model identifier is invalid"}, provider.ModelUnavailable},
		{apiError{kind: "unknown", status: 400, message: "temperature: out of range"}, provider.Crashed},
	} {
		same(t, fmt.Sprintf("%+v", row.failed), row.failed.decode(true).Reason(), row.want)
	}
}

func TestExitWithoutResultIsACrash(t *testing.T) {
	t.Parallel()
	ctx, a := newAttempt(t, cli{}, newRequest(t))
	result := feed(a, "not JSON").finish(ctx, proc.Exit{Stderr: "error: unknown option '--x'"})
	same(t, "failure", result.Failure, provider.Failf(provider.Crashed, "Claude Code ended with exit status 0 and no result: error: unknown option '--x'"))
	same(t, "session", result.Session, "")
	same(t, "inexact", result.Inexact, false)
}

const (
	goodResult = `{"type":"result","subtype":"success","result":"Done.","modelUsage":{}}`
	toolUse    = `{"type":"assistant","message":{"id":"m%d","model":"claude-opus-5-5","content":[{"type":"tool_use","id":"t","name":"Bash","input":{"command":"ls"}}],"usage":{"input_tokens":10,"output_tokens":1}}}`
	toolResult = `{"type":"user","message":{"content":[{"type":"tool_result","content":"\"tool_use_id\":\"x\"","tool_use_id":"t"}]}}`
)

func TestLingeringCLIIsStopped(t *testing.T) {
	t.Parallel()
	started := func(kind string) string {
		return `{"type":"system","subtype":"task_started","task_id":"a","description":"serve","task_type":"` + kind + `"}`
	}
	for name, row := range map[string]struct {
		output   []string
		after    time.Duration
		reason   provider.Reason
		warnings []string
	}{
		"no task":     {[]string{goodResult}, exitWait, "completed", nil},
		"a shell":     {[]string{started("local_bash"), goodResult}, maxShellWait, "completed", []string{"background work was stopped: serve"}},
		"a sub-agent": {[]string{started("local_agent"), goodResult}, time.Hour, provider.Timeout, []string{"background work was stopped: serve"}},
		"a new turn":  {[]string{goodResult, `{"type":"system","subtype":"init"}`}, time.Hour, provider.Timeout, nil},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, cli{}, newRequest(t), func(ctx context.Context, t *testing.T, a *attempt) {
				began, p := time.Now(), feed(a, row.output...)
				defer time.AfterFunc(time.Hour, func() { a.stop(provider.Failf(provider.Timeout, "late")) }).Stop()
				<-ctx.Done()
				result := p.finish(ctx, proc.Exit{Code: 143})
				same(t, "stopped after", time.Since(began), row.after)
				same(t, "reason", reasonOf(result.Failure), row.reason)
				same(t, "warnings", result.Warnings, row.warnings)
			})
		})
	}
}

func TestRunningToolIsNotIdleness(t *testing.T) {
	t.Parallel()
	request := newRequest(t)
	observer := request.Observer.(*providertest.Observer)
	_, a := newAttempt(t, cli{}, request)
	p := feed(a, fmt.Sprintf(toolUse, 1))
	same(t, "busy in the tool", observer.Busy, true)
	same(t, "tool calls", observer.Tools, []provider.ToolCall{{Name: "Bash", Input: "ls"}})
	p.read(lines.Line{Text: []byte(toolResult)})
	same(t, "busy after it", observer.Busy, false)
}

func TestLimitsBindWithoutHooks(t *testing.T) {
	t.Parallel()
	for reason, limit := range map[provider.Reason]func(*provider.Request){
		provider.MaxTurns: func(r *provider.Request) { r.Settings.MaxTurns = 2 },
		provider.Budget: func(r *provider.Request) {
			r.OverBudget = func(calls []usage.Call) bool { return providertest.ByModel(calls)[opus].Input >= 20 }
		},
	} {
		request := newRequest(t)
		limit(&request)
		ctx, a := newAttempt(t, cli{}, request)
		p := feed(a, fmt.Sprintf(toolUse, 1), fmt.Sprintf(toolUse, 2))
		same(t, "at the limit", reasonOf(provider.Interruption(ctx)), "completed")
		p.read(lines.Line{Text: fmt.Appendf(nil, toolUse, 3)})
		same(t, "past it", reasonOf(provider.Interruption(ctx)), reason)
	}
}

func TestResponseThatIsCutOffIsCountedButInexact(t *testing.T) {
	t.Parallel()
	result := replay(t, newRequest(t), 0,
		`{"type":"stream_event","event":{"type":"message_start","message":{"id":"m","model":"claude-opus-5-5","usage":{"input_tokens":7,"output_tokens":1}}}}`,
		goodResult)
	same(t, "tokens", providertest.ByModel(result.Calls), map[string]pricing.Tokens{opus: {Input: 7, Output: 1}})
	same(t, "inexact", result.Inexact, true)
}

// The CLI writes its totals as it begins to exit, and a reply can still arrive.
func TestAReplyAfterTheTotalsHidesNoSideCall(t *testing.T) {
	t.Parallel()
	const (
		reply     = `{"type":"assistant","message":{"id":"m2","model":"claude-opus-5-5","stop_reason":"end_turn","content":[{"type":"text","text":"Done."}],"usage":{"input_tokens":20,"output_tokens":2}}}`
		costState = `{"type":"cost-state","modelUsage":{"claude-opus-5-5":{"inputTokens":110,"outputTokens":11}}}`
		result    = `{"type":"result","subtype":"success","result":"Done.","modelUsage":{"claude-opus-5-5":{"inputTokens":130,"outputTokens":13}}}`
	)
	for name, row := range map[string]struct {
		end    []string
		want   pricing.Tokens
		causes []usage.InexactCause
	}{
		"a result has them all": {[]string{reply, result}, pricing.Tokens{Input: 130, Output: 13}, nil},
		"no result":             {[]string{reply}, pricing.Tokens{Input: 110, Output: 11}, []usage.InexactCause{usage.StoppedInCall}},
	} {
		request := newRequest(t)
		ctx, a := newAttempt(t, cli{}, request)
		appendLines(t, a.path(debugFile), longAgo(strings.Join([]string{
			sent("sdk"), sent("web_fetch_apply"), sent("sdk"), logged("DEBUG", "[uds-messaging] Shutting down"),
		}, "\n")))
		appendLines(t, transcriptPath(request), costState)
		a.stop(provider.Failf(provider.Timeout, "late"))

		got := feed(a, append([]string{fmt.Sprintf(toolUse, 1), toolResult}, row.end...)...).finish(ctx, proc.Exit{Code: 143})

		same(t, name+": text", got.Text, "Done.")
		same(t, name+": tokens", providertest.ByModel(got.Calls), map[string]pricing.Tokens{opus: row.want})
		same(t, name+": causes", got.InexactCauses, row.causes)
	}
}

func TestFieldOfAnotherTypeCostsOnlyItself(t *testing.T) {
	t.Parallel()
	result := replay(t, newRequest(t), 0, `{"errors":{"a":1},"type":"result","subtype":"success","result":"caf`+"\xe9"+`"}`)
	same(t, "text", result.Text, "caf\ufffd")
}

// BenchmarkStream reads 200 MB of 1 KB events.
func BenchmarkStream(b *testing.B) {
	const size = 200 << 20
	padding := strings.Repeat("x", 700)
	const trailer = `"parent_tool_use_id":null,"session_id":"` + session + `","uuid":"` + session + `"}`
	for name, line := range map[string]string{
		"tool results": `{"type":"user","message":{"role":"user","content":[{"tool_use_id":"t","type":"tool_result","content":"` + padding + `"}]},` + trailer,
		"fragments":    `{"type":"stream_event","event":{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"` + padding + `"}},` + trailer,
		"responses": `{"type":"assistant","message":{"id":"m","model":"claude-opus-5-5","content":[{"type":"text","text":"` + padding +
			`"}],"usage":{"input_tokens":100,"output_tokens":1,"cache_read_input_tokens":3000}},` + trailer,
	} {
		b.Run(name, func(b *testing.B) {
			_, a := newAttempt(b, cli{}, newRequest(b))
			p, text := feed(a), []byte(line)
			b.SetBytes(size)
			for b.Loop() {
				for range size / len(text) {
					p.read(lines.Line{Text: text})
				}
			}
		})
	}
}
