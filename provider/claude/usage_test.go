package claude

import (
	"fmt"
	"os"
	"testing"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/usage"
)

func TestTheRemainderOfTheTotals(t *testing.T) {
	t.Parallel()
	const haiku = "claude-haiku-5-5"
	call := func(model string, tokens pricing.Tokens) usage.Call { return usage.Call{Model: model, Tokens: tokens} }
	seen, ten := call(opus, pricing.Tokens{Input: 10, Output: 5, CacheWriteLong: 4}), pricing.Tokens{Input: 10}
	for name, row := range map[string]struct {
		total         total
		responses     []usage.Call
		want          []usage.Call
		short, unsure bool
	}{
		"side calls": {
			total: total{Input: 13, Output: 6, CacheWrite: 7, Short: 1, Long: 6, Searches: 2}, responses: []usage.Call{seen},
			want: []usage.Call{{Model: opus, Tokens: pricing.Tokens{Input: 3, Output: 1, CacheWriteShort: 1, CacheWriteLong: 2}, WebSearches: 2}},
		},
		"writes that an old CLI does not split": {
			total: total{Input: 13, Output: 5, CacheWrite: 7}, responses: []usage.Call{seen}, unsure: true,
			want: []usage.Call{call(opus, pricing.Tokens{Input: 3, CacheWriteShort: 3})},
		},
		"late output keeps its response's tier": {
			total: total{Input: 10, Output: 9}, responses: []usage.Call{{Model: opus, Tokens: pricing.Tokens{Input: 10, Output: 1}, Fast: true}},
			want: []usage.Call{{Model: opus, Tokens: pricing.Tokens{Output: 8}, Fast: true}},
		},
		"a response that the total lacks":    {responses: []usage.Call{seen}, short: true},
		"a gateway answers as another model": {total: total{Input: 10}, responses: []usage.Call{call("local", ten)}},
		"and so it answers the side calls":   {total: total{Input: 20}, responses: []usage.Call{call("local", ten)}, want: []usage.Call{call("local", ten)}},
		"it answers as two": {
			total: total{Input: 30}, responses: []usage.Call{call("local", ten), call(haiku, ten)}, want: []usage.Call{call("local", ten)}, unsure: true,
		},
		"a dated name is the same model": {total: total{Input: 10}, responses: []usage.Call{call(opus+"-20260922", ten)}},
	} {
		var responses explained
		for _, response := range row.responses {
			responses.add("", response)
		}
		rest := responses.remainder(totals{opus + "[1m]": row.total}, usage.ModelID)
		same(t, name, rest.calls, row.want)
		same(t, name+": short, unsure", []bool{rest.short, rest.unsureRate}, []bool{row.short, row.unsure})
	}
}

func TestAResponseUnderAnotherModelsNameCountsOnce(t *testing.T) {
	t.Parallel()
	var responses explained
	responses.add("", usage.Call{Model: "claude-haiku-5-5", Tokens: pricing.Tokens{Input: 30}})
	rest := responses.remainder(totals{opus: {Input: 20}, "claude-haiku-5-5": {Input: 10}}, usage.ModelID)
	same(t, "calls", rest.calls, nil)
	same(t, "short", rest.short, false)
}

func TestRecoverCountsOnlyTheKilledRun(t *testing.T) {
	t.Parallel()
	answered := func(id string, input int, at time.Time) string {
		return fmt.Sprintf(`{"type":"assistant","timestamp":%q,"effort":"low","message":{"id":%q,"model":%q,"usage":{"input_tokens":%d}}}`,
			at.Format(time.RFC3339Nano), id, opus, input)
	}
	costState := func(input int) string {
		return fmt.Sprintf(`{"type":"cost-state","modelUsage":{%q:{"inputTokens":%d}}}`, opus, input)
	}
	request := newRequest(t, envOAuthToken+"=token")
	request.Resume = session
	path, earlier := transcriptPath(request), answered("earlier", 1000, time.Now().Add(-time.Hour))
	appendLines(t, path, earlier, costState(1000), `{"type":"last-prompt"}`)
	same(t, "has the session", cli{}.HasSession(request, session), true)
	same(t, "has a path for an id", cli{}.HasSession(request, "../elsewhere/"+session), false)
	newAttempt(t, cli{}, request)
	saved := request.Observer.(*providertest.Observer).Saved

	appendLines(t, path, answered("new", 7, time.Now()), answered("new", 7, time.Now()), "{torn")
	appendLines(t, path[:len(path)-len(".jsonl")]+"/subagents/agent-fork.jsonl", earlier, answered("fork", 20, time.Now()))
	result := cli{}.Recover(saved)
	same(t, "after SIGKILL", providertest.ByModel(result.Calls), map[string]pricing.Tokens{opus: {Input: 27}})
	same(t, "facts", []any{result.Session, result.Effort, result.Billing, result.Turns, result.Inexact}, []any{session, "low", usage.Subscription, 1, true})

	appendLines(t, path, costState(1030))
	same(t, "after a gentle end", providertest.ByModel(cli{}.Recover(saved).Calls), map[string]pricing.Tokens{opus: {Input: 30}})

	must(t, os.Remove(path))
	same(t, "with no files", len(cli{}.Recover(saved).Calls), 0)
	same(t, "a newer checkpoint warns", len(cli{}.Recover([]byte(`{"version":2}`)).Warnings), 1)
}
