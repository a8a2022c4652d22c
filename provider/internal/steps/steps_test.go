package steps

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/usage"
)

var (
	now        time.Time
	twoCent    = usage.Call{Model: "claude-opus-5-5", Tokens: pricing.Tokens{Input: 500, Output: 900}}
	promptOnly = usage.Call{Model: "claude-opus-5-5", Tokens: pricing.Tokens{Input: 500}}
	shell      = Tool{ToolCall: provider.ToolCall{Name: "Bash", Input: "make"}, Shell: true}
	search     = Tool{ToolCall: provider.ToolCall{Name: "WebSearch"}, CallsModel: true}
)

func call(l *Log, parent ID, used usage.Call) {
	id := l.Open(provider.CallStep, parent, now)
	l.Count(id, used)
	l.Close(id, now, false)
}

func replies(l *Log) {
	call(l, Main, twoCent)
	l.Replied(Reply{Text: "Done."})
}

func TestExactnessNeedsEvidence(t *testing.T) {
	type causes = []usage.InexactCause
	inCall := causes{usage.StoppedInCall}
	for name, tc := range map[string]struct {
		then func(*Log)
		want causes
	}{
		"a reply":               {replies, nil},
		"an empty answer":       {func(l *Log) { call(l, Main, promptOnly); l.Replied(Reply{}) }, nil},
		"stopped in a shell":    {func(l *Log) { l.OpenTool(shell, Main, now) }, nil},
		"held back by a hook":   {func(l *Log) { l.Close(l.OpenTool(shell, Main, now), now, false); l.Rested() }, nil},
		"refused for good":      {func(l *Log) { l.Reject(l.Open(provider.CallStep, Main, now), now); l.Rested() }, nil},
		"a search in the total": {func(l *Log) { l.Close(l.OpenTool(search, Main, now), now, false); replies(l); l.Totaled() }, nil},
		"a sub-agent in a tool": {func(l *Log) {
			l.OpenTool(Tool{HoldsAgent: true}, l.Open(provider.AgentStep, Main, now), now)
			replies(l)
		}, nil},

		"between two steps":         {func(*Log) {}, inCall},
		"just as a tool ends":       {func(l *Log) { l.Close(l.OpenTool(shell, Main, now), now, false) }, inCall},
		"woken after its reply":     {func(l *Log) { replies(l); l.Prompted() }, inCall},
		"in a compaction":           {func(l *Log) { l.Open(provider.CompactionStep, Main, now); l.Rested() }, inCall},
		"in a search":               {func(l *Log) { l.OpenTool(search, Main, now) }, inCall},
		"a sub-agent still at work": {func(l *Log) { l.Open(provider.AgentStep, Main, now); replies(l) }, inCall},

		"a response broke off":  {func(l *Log) { l.Break(l.Open(provider.CallStep, Main, now), now); replies(l) }, causes{usage.BrokenResponse}},
		"no counts":             {func(l *Log) { call(l, Main, usage.Call{}); replies(l) }, causes{usage.NoUsage}},
		"impossible counts":     {func(l *Log) { call(l, Main, usage.Call{Tokens: pricing.Tokens{Input: -1, Output: 9}}); replies(l) }, causes{usage.NoUsage}},
		"no count of a prompt":  {func(l *Log) { call(l, Main, usage.Call{Tokens: pricing.Tokens{Output: 9}}); replies(l) }, causes{usage.NoUsage}},
		"no count of the words": {func(l *Log) { call(l, Main, promptOnly); l.Replied(Reply{Text: "Done."}) }, causes{usage.NoUsage}},
		"impossible searches":   {func(l *Log) { call(l, Main, usage.Call{Tokens: twoCent.Tokens, WebSearches: -1}); replies(l) }, causes{usage.NoUsage}},
		"a search in no total":  {func(l *Log) { l.Close(l.OpenTool(search, Main, now), now, false); replies(l) }, causes{usage.UnrecordedCalls}},
		"another agent's CLI": {
			func(l *Log) {
				l.OpenTool(Tool{ToolCall: provider.ToolCall{Input: "codex exec hi"}, Shell: true}, Main, now)
			}, causes{usage.NestedCLI},
		},
		"a sum that may hide a long request": {
			func(l *Log) {
				replies(l)
				l.Unattributed(usage.Call{Model: "gpt-6.1-sol", Tokens: pricing.Tokens{Input: 300_000}, Summed: true}, now)
			},
			causes{usage.UnknownRateTier},
		},
	} {
		l := New(provider.Request{})
		l.Prompted()
		call(l, Main, twoCent)
		tc.then(l)
		if diff := cmp.Diff(tc.want, l.Finish(nil, warnings.List{}).InexactCauses, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestOnlyAFinalReplyIsText(t *testing.T) {
	stop := provider.Failf(provider.MaxTurns, "stopped")
	for name, tc := range map[string]struct {
		then                  func(*Log)
		failure               *provider.Failure
		text, reason, warning string
	}{
		"a reply":                {then: replies, text: "Done."},
		"stopped after a reply":  {then: replies, failure: stop, text: "Done.", reason: "max_turns"},
		"back at work after one": {then: func(l *Log) { replies(l); l.OpenTool(shell, Main, now) }, failure: stop, reason: "max_turns"},
		"nothing at all":         {then: func(l *Log) { l.Replied(Reply{Text: " "}) }, text: " ", reason: "bad_reply"},
		"only tools":             {then: func(l *Log) { l.OpenTool(shell, Main, now); l.Replied(Reply{}) }, warning: "no reply"},
		"cut off empty":          {then: func(l *Log) { l.OpenTool(shell, Main, now); l.Replied(Reply{CutOff: true}) }, reason: "bad_reply"},
		"cut off":                {then: func(l *Log) { l.Replied(Reply{Text: "Do", CutOff: true}) }, text: "Do", warning: "cut off"},
	} {
		l := New(provider.Request{})
		tc.then(l)
		result, reason := l.Finish(tc.failure, warnings.List{}), ""
		if result.Failure != nil {
			reason = string(result.Failure.Reason)
		}
		if diff := cmp.Diff([]string{tc.text, tc.reason}, []string{result.Text, reason}); diff != "" {
			t.Errorf("%s: text and reason (-want +got):\n%s", name, diff)
		}
		if warned := strings.Join(result.Warnings, "\n"); !strings.Contains(warned, tc.warning) || tc.warning == "" && warned != "" {
			t.Errorf("%s: warned %q, want %q", name, warned, tc.warning)
		}
	}
}

func TestAModelThatOnlyEarlierTurnsShowIsAWarning(t *testing.T) {
	for earlier, want := range map[string]int{"claude-haiku-4-5": 1, "claude-sonnet-5-5": 0, twoCent.Model: 0} {
		l := New(provider.Request{Settings: provider.Settings{Model: "claude-sonnet-5-5"}})
		call(l, Main, usage.Call{Model: earlier, Tokens: twoCent.Tokens})
		replies(l)
		if got := l.Finish(nil, warnings.List{}).Warnings; len(got) != want {
			t.Errorf("after %s: %q", earlier, got)
		}
	}
}

func withBudget(budget pricing.USD) *Log {
	return New(provider.Request{Settings: provider.Settings{Model: twoCent.Model}, OverBudget: func(calls []usage.Call) bool {
		return usage.Attempt{Usage: usage.Price(nil, time.Now(), usage.Metered, calls)}.Cost() >= budget
	}})
}

func TestLimitsBindWhateverIsReported(t *testing.T) {
	turns := New(provider.Request{Settings: provider.Settings{MaxTurns: 2}})
	agent := turns.Open(provider.AgentStep, Main, now)
	call(turns, Main, usage.Call{})
	call(turns, agent, twoCent)
	turns.Break(turns.Open(provider.CallStep, Main, now), now)
	if failure := turns.Limit(Main); failure != nil {
		t.Errorf("after one turn: %v", failure)
	}
	call(turns, Main, usage.Call{})
	if turns.Limit(Main) == nil || turns.Limit(agent) != nil {
		t.Errorf("after two turns, the main loop has %v and the sub-agent %v", turns.Limit(Main), turns.Limit(agent))
	}

	for name, spend := range map[string]func(*Log){
		"a sub-agent":      func(l *Log) { call(l, l.Open(provider.AgentStep, Main, now), twoCent) },
		"an open call":     func(l *Log) { l.Count(l.Open(provider.CallStep, Main, now), twoCent) },
		"another model":    func(l *Log) { l.Unattributed(twoCent, now) },
		"a call uncounted": func(l *Log) { call(l, Main, usage.Call{}) },
	} {
		l := withBudget(pricing.Dollar * 3 / 100)
		call(l, Main, twoCent)
		before := l.Limit(Main)
		if spend(l); before != nil || l.Limit(Main) == nil {
			t.Errorf("%s: the budget gave %v before it, and %v after", name, before, l.Limit(Main))
		}
	}
}

func TestALimitIsNearWhileAFewCallsCouldReachIt(t *testing.T) {
	withTurns := func(limit int) *Log { return New(provider.Request{Settings: provider.Settings{MaxTurns: limit}}) }
	var near []bool
	for _, l := range []*Log{withTurns(0), withTurns(3), withTurns(2), withBudget(100 * pricing.Dollar), withBudget(pricing.Dollar)} {
		call(l, Main, twoCent)
		near = append(near, l.NearLimit(1))
	}
	if diff := cmp.Diff([]bool{false, false, true, false, true}, near); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

type listener struct {
	provider.Observer
	steps []provider.Step
	busy  bool
}

func (o *listener) Step(step provider.Step) { o.steps = append(o.steps, step) }
func (o *listener) Alive(busy bool)         { o.busy = busy }

func TestEveryStepClosesAndTheyAddUpToTheResult(t *testing.T) {
	heard := &listener{}
	l := New(provider.Request{Observer: heard})
	for range maxCalls + 10 {
		call(l, Main, twoCent)
	}
	agent := l.Open(provider.AgentStep, Main, now)
	l.Count(l.Open(provider.CallStep, agent, now), twoCent)
	l.Unattributed(twoCent, now)
	if l.Alive(); !heard.busy {
		t.Error("a sub-agent's silence counts as idleness")
	}
	result := l.Finish(nil, warnings.List{})

	var inSteps, inResult pricing.Tokens
	open := map[string]bool{}
	for _, step := range heard.steps {
		if open[step.ID] = step.End.IsZero(); !open[step.ID] {
			delete(open, step.ID)
			inSteps = inSteps.Add(step.Usage.Tokens)
		}
	}
	for _, used := range result.Calls {
		inResult = inResult.Add(used.Tokens)
	}
	want := pricing.Tokens{Input: 500 * (maxCalls + 12), Output: 900 * (maxCalls + 12)}
	if diff := cmp.Diff([]any{want, want, 0}, []any{inSteps, inResult, len(open)}); diff != "" {
		t.Errorf("tokens in the steps, in the result, and steps left open (-want +got):\n%s", diff)
	}
}

func TestExpectedUsageBindsTheBudgetAndIsNotBooked(t *testing.T) {
	l := New(provider.Request{OverBudget: func(calls []usage.Call) bool { return len(calls) > 0 }})
	l.Expect(twoCent)
	if limit := l.Limit(Main); limit == nil || limit.Reason != provider.Budget {
		t.Errorf("the limit is %v, want the budget", limit)
	}
	if calls := l.Finish(nil, warnings.List{}).Calls; len(calls) > 0 {
		t.Errorf("booked %v", calls)
	}
}
