package claude

import (
	"fmt"
	"strings"
	"testing"

	"rig.internal/launcher/test/providertest"
)

func TestARecoveredRunIsExactOnlyIfItEndedBetweenCalls(t *testing.T) {
	t.Parallel()
	answer := func(stop string) string {
		return fmt.Sprintf(`{"type":"assistant","message":{"id":"m","model":%q,"stop_reason":%q,"usage":{"input_tokens":7}}}`, opus, stop)
	}
	toolResult := func(text string) string {
		return fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","content":%q}]}}`, text)
	}
	totals, killed := fmt.Sprintf(`{"type":"cost-state","modelUsage":{%q:{"inputTokens":7}}}`, opus), toolResult("Exit code 137")
	for name, test := range map[string]struct {
		lines           []string
		subagent, exact bool
	}{
		"after its reply":            {lines: []string{answer("end_turn"), totals}, exact: true},
		"in a shell command":         {lines: []string{answer("tool_use"), totals, killed}, exact: true},
		"in one that says so":        {lines: []string{answer("tool_use"), toolResult("Exit code 137\n\nIt was " + killedByShutdown), totals}, exact: true},
		"with no totals":             {lines: []string{answer("end_turn")}},
		"with a result unwritten":    {lines: []string{answer("tool_use"), totals}},
		"with a result written late": {lines: []string{answer("tool_use"), totals, toolResult("ok")}},
		"after a command was killed": {lines: []string{answer("tool_use"), killed, totals}},
		"woken after its reply":      {lines: []string{answer("end_turn"), `{"type":"user","message":{"content":"A task ended."}}`, totals}},
		"after a retry":              {lines: []string{`{"type":"system","subtype":"api_error"}`, answer("end_turn"), totals}},
		"with a sub-agent":           {lines: []string{answer("end_turn"), totals}, subagent: true},
	} {
		request := newRequest(t, envOAuthToken+"=token")
		request.Resume = session
		path := transcriptPath(request)
		appendLines(t, path, `{"type":"last-prompt"}`)
		newAttempt(t, cli{}, request)
		appendLines(t, path, test.lines...)
		if test.subagent {
			appendLines(t, strings.TrimSuffix(path, ".jsonl")+"/subagents/agent-1.jsonl", `{"type":"user"}`)
		}
		same(t, name, !cli{}.Recover(request.Observer.(*providertest.Observer).Saved).Inexact, test.exact)
	}
}

func TestTheCheckpointTellsOfAResponseThatBrokeOff(t *testing.T) {
	t.Parallel()
	const start = `{"type":"stream_event","event":{"type":"message_start","message":{"id":"%s","model":"claude-opus-5-5"}}}`
	request := newRequest(t)
	replay(t, request, 0, fmt.Sprintf(start, "broken"), fmt.Sprintf(start, "again"), goodResult)
	same(t, "short", strings.Contains(string(request.Observer.(*providertest.Observer).Saved), `"short":true`), true)
}

func FuzzEnding(f *testing.F) {
	f.Add(`{"type":"assistant","message":{"stop_reason":"tool_use"}}
{"type":"cost-state"}
{"type":"user","message":{"content":[{"content":"Exit code 137"}]}}`)
	f.Fuzz(func(t *testing.T, transcript string) {
		var end ending
		for line := range strings.Lines(transcript) {
			end.read([]byte(line))
		}
		if end.read([]byte(`{"type":"user","message":{"content":"Go on."}}`)); end.resting {
			t.Error("at rest, with a prompt unanswered")
		}
	})
}
