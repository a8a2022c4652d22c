package claude

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/test/fuzzfile"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/usage"
)

func TestWithoutItsDebugLogARecoveredRunIsExactOnlyIfItEndedBetweenCalls(t *testing.T) {
	t.Parallel()
	answer := func(stop string) string {
		return fmt.Sprintf(`{"type":"assistant","message":{"id":"m","model":%q,"stop_reason":%q,"content":[{"type":%[2]q}],"usage":{"input_tokens":7,"output_tokens":1}}}`, opus, stop)
	}
	toolResult := func(text string) string {
		return fmt.Sprintf(`{"type":"user","message":{"content":[{"type":"tool_result","content":%q}]}}`, text)
	}
	totals, killed := fmt.Sprintf(`{"type":"cost-state","modelUsage":{%q:{"inputTokens":7,"outputTokens":1}}}`, opus), toolResult("Exit code 137")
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
			appendLines(t, agentPath(request, "1"), `{"type":"user"}`)
		}
		same(t, name, !cli{}.Recover(request.Observer.(*providertest.Observer).Saved).Inexact, test.exact)
	}
}

func TestTheCheckpointTellsOfAResponseThatBrokeOff(t *testing.T) {
	t.Parallel()
	const start = `{"type":"stream_event","event":{"type":"message_start","message":{"id":"%s","model":"claude-opus-5-5"}}}`
	request := newRequest(t)
	replay(t, request, 0, fmt.Sprintf(start, "broken"), fmt.Sprintf(start, "again"), goodResult)
	same(t, "its cause", strings.Contains(string(request.Observer.(*providertest.Observer).Saved), `"causes":["broken_response"]`), true)
}

func TestEveryRequestInTheDebugLogNeedsItsEnd(t *testing.T) {
	t.Parallel()
	const (
		inShell = `{"type":"assistant","message":{"id":"m","stop_reason":"tool_use","content":[{"type":"tool_use","id":"t","name":"Bash"}],"usage":{"input_tokens":7,"output_tokens":1}}}`
		inCall  = usage.StoppedInCall
	)
	request, rejection := logged("DEBUG", "[API REQUEST] /v1/messages source=sdk"), logged("ERROR", "API error (attempt 1/3): 500 500 {}")
	forkEnd := func(label string, input int) string {
		return logged("DEBUG", fmt.Sprintf("Forked agent [%s] finished: 1 messages, types=[assistant], totalUsage: input=%d output=0", label, input))
	}
	main, worker := sent("sdk"), sent("agent:custom")
	exiting := logged("DEBUG", "[uds-messaging] Shutting down")
	asking, verdict := logged("DEBUG", "Hooks: Querying model with 3 messages"), logged("DEBUG", `"Hooks: Prompt hook condition was not met: no\ntests"`)
	for name, test := range map[string]struct {
		log      []string
		subagent bool
		beyond   int // input tokens that only the totals have
		want     usage.InexactCause
	}{
		"in a shell command":             {log: []string{main}},
		"between two tries":              {log: []string{main, request, rejection}},
		"after counting tokens":          {log: []string{main, logged("DEBUG", "[API REQUEST] /v1/messages/count_tokens source=count_tokens")}},
		"after a search":                 {log: []string{sent("web_search_tool"), main}, beyond: 5},
		"after a background job":         {log: []string{main, sent("agent_summary"), forkEnd("agent_summary", 5)}, beyond: 5},
		"in a sub-agent's command":       {log: []string{main, worker}, subagent: true, beyond: 7},
		"before the first byte":          {log: []string{main, request}, want: inCall},
		"in a response":                  {log: []string{main, main}, want: inCall},
		"in a hook's call":               {log: []string{main, sent("hook_prompt")}, want: inCall},
		"after a hook's verdict":         {log: []string{asking, sent("hook_prompt"), verdict, main}, beyond: 5},
		"after one of two verdicts":      {log: []string{asking, asking, sent("hook_prompt"), sent("hook_prompt"), verdict, main}, beyond: 5, want: usage.BrokenResponse},
		"after a verdict that came late": {log: []string{main, asking, sent("hook_prompt"), longAgo(exiting), verdict}, beyond: 5, want: inCall},
		"after an agent hook":            {log: []string{sent("hook_agent"), main}, beyond: 5, want: usage.BrokenResponse},
		"in a sub-agent's response":      {log: []string{main, worker, worker}, subagent: true, beyond: 7, want: inCall},
		"in an unrecorded sub-agent's":   {log: []string{main, worker}, want: inCall},
		"in a background job":            {log: []string{main, sent("agent_summary")}, want: usage.UnrecordedCalls},
		"after a classifier's call":      {log: []string{sent("side_query"), main}, want: usage.UnrecordedCalls},
		"after an uncounted search":      {log: []string{sent("web_search_tool"), main}, want: usage.NoUsage},
		"after an uncounted summary":     {log: []string{sent("compact"), forkEnd("reactive-compact", 0), main}, want: usage.NoUsage},
		"after a timeout":                {log: []string{request, logged("ERROR", "API error (attempt 1/3): undefined Request timed out."), main}, want: usage.BrokenResponse},
	} {
		request := newRequest(t)
		_, a := newAttempt(t, cli{}, request)
		// The first line is in the part of the log that has been rotated away.
		appendLines(t, a.path(debugFile)+rotatedSuffix, test.log[0])
		appendLines(t, a.path(debugFile), test.log[1:]...)
		appendLines(t, transcriptPath(request), inShell, fmt.Sprintf(`{"type":"cost-state","modelUsage":{%q:{"inputTokens":%d,"outputTokens":2}}}`, opus, 7+test.beyond))
		if test.subagent {
			appendLines(t, agentPath(request, "a"), inShell)
		}
		result := cli{}.Recover(request.Observer.(*providertest.Observer).Saved)
		same(t, name, fmt.Sprint(result.InexactCauses), "["+string(test.want)+"]")
	}
}

func TestAResponseAfterTheTotalsHidesNoSideCallFromRecovery(t *testing.T) {
	t.Parallel()
	const (
		reply = `{"type":"assistant","message":{"id":"m","stop_reason":"end_turn","usage":{"input_tokens":7,"output_tokens":1}}}`
		sums  = `{"type":"cost-state","modelUsage":{"` + opus + `":{"inputTokens":50,"outputTokens":5}}}`
	)
	for want, lines := range map[usage.InexactCause][]string{"": {reply, sums}, usage.StoppedInCall: {sums, reply}} {
		request := newRequest(t)
		_, a := newAttempt(t, cli{}, request)
		appendLines(t, a.path(debugFile), sent("web_search_tool"), sent("sdk"))
		appendLines(t, transcriptPath(request), lines...)
		result := cli{}.Recover(request.Observer.(*providertest.Observer).Saved)
		same(t, "causes", fmt.Sprint(result.InexactCauses), "["+string(want)+"]")
	}
}

// FuzzRecover holds that no checkpoint gives more than the session used, that a damaged one is never exact, and that its causes are kept.
func FuzzRecover(f *testing.F) {
	const (
		start  = `{"version":1,"configDir":"home","session":"` + session + `","model":"` + opus + `","billing":"metered","debugLog":"debug.log"`
		answer = `{"type":"assistant","message":{"id":"m","model":"` + opus + `","stop_reason":"end_turn","usage":{"input_tokens":7,"output_tokens":1}}}`
		sums   = `{"type":"cost-state","modelUsage":{"` + opus + `":{"inputTokens":12,"outputTokens":3}}}`
		sound  = start + `,"baseline":{"` + opus + `":{"inputTokens":5,"outputTokens":2}}}`
	)
	f.Add(sound)
	f.Add(start + `,"causes":["broken_response"],"short":true,"began":"2026-12-01T00:00:00Z","sizes":{"` + session + `.jsonl":9}}`)
	f.Add(start + `,"causes":"broken_response"}`)
	f.Add(start + `,"baseline":{"` + opus + `":{"inputTokens":-5}}}`)
	f.Add(start + `,"sizes":{"agent-a.jsonl":-1}}`)
	dir := f.TempDir()
	appendLines(f, filepath.Join(dir, "home", "projects", "w", session+".jsonl"), answer, sums)
	appendLines(f, filepath.Join(dir, "debug.log"), sent("sdk"))
	f.Fuzz(func(t *testing.T, saved string) {
		if !fuzzfile.Confine(t, dir, saved) {
			return
		}
		result := cli{}.Recover([]byte(saved))
		assertNoneNegative(t, result.Calls)
		var used pricing.Tokens
		for _, call := range result.Calls {
			used = used.Add(call.Tokens)
		}
		if used.Input > 12 || used.Total() > 15 || saved == sound && (result.Inexact || used.Total() != 8) {
			t.Errorf("recovered %+v", result)
		}
		var from checkpoint
		damaged := jsonv2.Unmarshal([]byte(saved), &from, intake.Tolerant()) != nil || from.Version != checkpointVersion
		for _, size := range from.Sizes {
			damaged = damaged || size < 0
		}
		if (damaged || from.Short || len(from.Causes) > 0) && !result.Inexact {
			t.Errorf("exact: %+v", result)
		}
		for _, cause := range from.Causes {
			if len(result.InexactCauses) > 0 && !slices.Contains(result.InexactCauses, cause) {
				t.Errorf("%q is not among %q", cause, result.InexactCauses)
			}
		}
	})
}
