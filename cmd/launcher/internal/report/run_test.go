package report

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

func second(n int) time.Time { return noon(10).Add(time.Duration(n) * time.Second) }

func callAt(id string, start, end int, fresh, cached int64, cost pricing.USD) record.Step {
	spent := &record.Spend{InputTokens: fresh, CacheReadTokens: cached, OutputTokens: 10, CostUSD: cost}
	return record.Step{ID: id, Kind: provider.CallStep, Start: second(start), End: second(end), OK: new(true), Model: "big", Spend: spent}
}

func toolAt(id string, start, end int, input string) record.Step {
	return record.Step{ID: id, Kind: provider.ToolStep, Start: second(start), End: second(end), OK: new(true), Tool: "Bash", Input: input}
}

func running(steps ...record.Step) *record.Run {
	attempt := record.Attempt{Hop: "main", Model: "big", Start: second(0), Steps: steps}
	return &record.Run{RunID: "r", State: record.Running, Start: second(0), Attempts: []record.Attempt{attempt}}
}

func TestRunText(t *testing.T) {
	failing, hanging, helper := toolAt("2", 2, 402, "make test"), toolAt("6", 410, 420, "make deploy"), callAt("5", 406, 408, 100, 0, cent)
	failing.OK, failing.Output, hanging.OK = new(false), "1\n2\n3\n4\n5\n6\r\n\tFAIL\n", nil
	helper.Parent, helper.Model, helper.Effort = "4", "small", "low"
	agent := record.Step{ID: "4", Kind: provider.AgentStep, Start: second(405), End: second(409), OK: new(true), Tool: "Explore", Input: "Look"}
	r := running(callAt("1", 0, 2, 20_000, 0, 10*cent), failing, callAt("3", 402, 405, 30_000, 0, 89*cent), agent, helper, hanging)
	a := &r.Attempts[0]
	a.Outcome, a.Reason, a.Error, a.End, a.Transcript = usage.Failed, "crashed", "exit status 9", second(420), "/home/s.jsonl"
	r.State, r.Error, r.Event = record.Ended, "main: crashed: exit status 9", new(run("r", "big", "", 100*cent, unpriced, func(e *usage.Event) {
		e.Outcome, e.Reason, e.Timestamp, e.Hops[0].Name = usage.Failed, "crashed", second(420), "main"
		e.Hops[0].MarkInexact(usage.BrokenResponse)
	}))

	const want = `Run r
failed (crashed) · 7m0s · ≥$1.00 · metered
2026-12-10 12:00:00 UTC

Hops
  1 main · big · failed (crashed) · 7m0s · ≥$1.00 · 3 calls, 2 tools
    exit status 9
    transcript: /home/s.jsonl

Money   big $0.99, small $0.0100; of that, sub-agents $0.0100 (1%)
Tokens  50.1k in, 30 out, 0 cache read, 0 cache write
Time    models 7.0s, tools 6m50s, start-up and waits 3.0s

Dearest calls
  3  +6m42s  $0.89    big    30.0k in, 10 out, 0 cache read, 0 cache write
    after Bash: make test
  1  +0.0s   $0.10    big    20.0k in, 10 out, 0 cache read, 0 cache write
  5  +6m46s  $0.0100  small  100 in, 10 out, 0 cache read, 0 cache write

Cache misses, 20.0k tokens
  3  +6m42s  $0.89  20.0k tokens sent again after 6m40s idle

Sub-agents
  4  +6m45s  4.0s  $0.0100  small at low  1 call, 0 tools  Explore: Look

Slowest tools
  2  +2.0s   6m40s   Bash: make test
  6  +6m50s  ≥10.0s  Bash: make deploy

Failed
  2  +2.0s  6m40s  Bash: make test
    │ …
    │ 3
    │ 4
    │ 5
    │ 6
    │     FAIL

Still open at the end
  6  +6m50s  ≥10.0s  Bash: make deploy

Inexact on main: a response broke off (broken_response).
Unpriced on main: no rate for big; add one in LAUNCHER_PRICING_FILE.
`
	if diff := cmp.Diff(want, RunText(r, second(999))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOnlyALostCacheIsAMiss(t *testing.T) {
	compaction, otherModel := callAt("compaction", 4, 5, 0, 60_000, cent), callAt("other model", 6, 7, 90_000, 0, cent)
	compaction.Kind, otherModel.Model = provider.CompactionStep, "small"
	d := newDigest(running(
		callAt("too small to cache", 0, 1, 1000, 0, cent), callAt("after that", 1, 2, 50_000, 0, cent), callAt("hit", 2, 3, 9000, 50_000, cent),
		callAt("miss", 3, 4, 50_000, 10_000, cent), compaction, callAt("after compaction", 5, 6, 70_000, 0, cent), otherModel,
	), second(9))
	var got []string
	for _, s := range d.misses {
		got = append(got, fmt.Sprint(s.ID, " ", s.missed))
	}
	if diff := cmp.Diff([]string{"miss 49000"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestACallIsNotBlamedOnTheToolThatItAskedFor(t *testing.T) {
	d := newDigest(running(toolAt("tool", 0, 5, "cat log"), callAt("asked", 1, 2, 1, 0, cent), callAt("read", 5, 6, 1, 0, cent)), second(9))
	if diff := cmp.Diff([]string{"", "after Bash: cat log"}, []string{d.steps[1].cause(), d.steps[2].cause()}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestEveryTextOfARunStaysText(t *testing.T) {
	const text = "\x1b[2J\u009b1m\u202e\r\a\"><script>x</script>"
	var steps []record.Step
	for _, kind := range []provider.StepKind{provider.AgentStep, provider.CallStep, provider.ToolStep} {
		s := callAt(text+string(kind), 0, 1, 1, 1, cent)
		s.Kind, s.Parent, s.OK, s.Model, s.Effort, s.Words, s.Tool, s.Input, s.Output = kind, text+"agent", new(false), text, text, text, text, text, text
		steps = append(steps, s)
	}
	r := running()
	r.RunID, r.Text, r.Error, r.Workdir, r.Warnings, r.Notes = text, text, text, text, []string{text}, []string{text}
	r.Attempts[0] = record.Attempt{Hop: text, Model: text, Effort: text, Outcome: text, Reason: text, Error: text, Transcript: text, Steps: steps}
	r.Event = new(run(text, text, text, cent, unpriced, func(e *usage.Event) { e.Task, e.Reason, e.Hops[0].Billing = text, text, text }))
	var list RunList
	list.Add(record.Ended, second(0), r.Event)

	page := RunHTML(r, second(9))
	for name, out := range map[string]string{"text": RunText(r, second(9)), "feed": new(Feed).News(r, second(9)), "list": list.Text(), "page": page} {
		acts := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
		if strings.ContainsFunc(out, acts) || !strings.Contains(out, `\x1b[2J`) || strings.Contains(out, "%!") {
			t.Errorf("the %s does not spell the text out: %q", name, out)
		}
	}
	if strings.Contains(page, "<script") || !strings.Contains(page, "&#34;&gt;&lt;script&gt;") {
		t.Errorf("markup is not escaped:\n%s", page)
	}
}

func TestFeedTellsEachThingOnce(t *testing.T) {
	call, tool := callAt("1", 0, 2, 100, 0, 25*cent), toolAt("2", 2, 5, "make")
	open := tool
	open.End, open.OK, tool.OK = time.Time{}, nil, new(false)
	ended := running(call, tool)
	ended.Attempts[0].Outcome, ended.Attempts[0].Error = usage.Failed, "boom"
	var feed Feed
	var got []string
	for _, r := range []*record.Run{running(call, open), running(call, open), ended} {
		got = append(got, strings.Join(strings.Fields(feed.News(r, second(9))), " "))
	}
	want := []string{
		"Following run r → main: big +0.0s $0.25 took 2.0s big +2.0s $0.25 started Bash: make", "", "+2.0s $0.25 failed 3.0s Bash: make ← main: failed: boom",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheFeedsCostNeverFallsAndASkippedHopNeverStarts(t *testing.T) {
	long, call := toolAt("1", 0, 5, "delegate"), callAt("2", 1, 2, 100, 0, 25*cent)
	open := long
	open.End, open.OK = time.Time{}, nil
	var feed Feed
	feed.News(running(open, call), second(3))
	later := running(long, call, callAt("3", 5, 6, 100, 0, 25*cent))
	later.Attempts = append(later.Attempts, record.Attempt{Hop: "spare", Outcome: usage.Skipped})

	got := strings.Join(strings.Fields(feed.News(later, second(9))), " ")

	if diff := cmp.Diff("+0.0s $0.25 took 5.0s Bash: delegate +5.0s $0.50 took 1.0s big ← spare: skipped", got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLongLinesFoldBetweenWords(t *testing.T) {
	for line, want := range map[string][]string{
		"set this hop's command": {"set this ", "hop's ", "command"},
		"a /very/long/path/name": {"a /very/lo", "ng/path/na", "me"},
		"日本語日本語日本語":              {"日本語日本", "語日本語"},
		"":                       {""},
	} {
		if diff := cmp.Diff(want, folded(line, 10)); diff != "" {
			t.Errorf("%q (-want +got):\n%s", line, diff)
		}
	}
}
