package claude

import (
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/providertest"
	"rig.internal/launcher/usage"
)

func TestReconcile(t *testing.T) {
	t.Parallel()
	seen := usage.Call{Model: opus, Tokens: pricing.Tokens{Input: 10, Output: 5, CacheWriteLong: 4}}
	for name, row := range map[string]struct {
		total       total
		response    usage.Call
		compactions int
		want        []usage.Call
		exact       bool
	}{
		"side calls are a sum": {
			total: total{Input: 13, Output: 6, CacheWrite: 7, Short: 1, Long: 6}, response: seen, exact: true,
			want: []usage.Call{seen, {Model: opus, Tokens: pricing.Tokens{Input: 3, Output: 1, CacheWriteShort: 1, CacheWriteLong: 2}, Summed: true}},
		},
		"one compaction is one request, whose writes an old CLI does not split": {
			total: total{Input: 13, Output: 5, CacheWrite: 7}, response: seen, compactions: 1,
			want: []usage.Call{seen, {Model: opus, Tokens: pricing.Tokens{Input: 3, CacheWriteShort: 3}}},
		},
		"late output keeps its response's tier": {
			total: total{Input: 10, Output: 9}, response: usage.Call{Model: opus, Tokens: pricing.Tokens{Input: 10, Output: 1}, Fast: true}, exact: true,
			want: []usage.Call{{Model: opus, Tokens: pricing.Tokens{Input: 10, Output: 9}, Fast: true}},
		},
		"a response that the total lacks": {response: seen, want: []usage.Call{seen}},
		"a gateway answers as another model": {
			total: total{Input: 10}, response: usage.Call{Model: "local", Tokens: pricing.Tokens{Input: 10}}, exact: true,
			want: []usage.Call{{Model: "local", Tokens: pricing.Tokens{Input: 10}}},
		},
		"a dated name is the same model": {
			total: total{Input: 10}, response: usage.Call{Model: opus + "-20260922", Tokens: pricing.Tokens{Input: 10}}, exact: true,
			want: []usage.Call{{Model: opus, Tokens: pricing.Tokens{Input: 10}}},
		},
	} {
		calls, exact := reconcile(totals{opus + "[1m]": row.total}, []usage.Call{row.response}, opus, row.compactions)
		same(t, name, calls, row.want)
		same(t, name+": exact", exact, row.exact)
	}
}

func TestTallyIsBoundedAndLosesNothing(t *testing.T) {
	t.Parallel()
	const count = 3 * maxResponses
	var all tally
	for i := range count {
		for output := range int64(3) {
			all.add(response{Call: usage.Call{Model: opus, Tokens: pricing.Tokens{Input: 1, Output: output}}, id: strconv.Itoa(i), main: true})
		}
	}
	same(t, "tokens", providertest.ByModel(all.calls())[opus], pricing.Tokens{Input: count, Output: 2 * count})
	same(t, "turns", all.turns, count)
	same(t, "size", len(all.responses), maxResponses+1)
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
