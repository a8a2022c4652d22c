package steps

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/test/providertest"
)

func TestWhatTheObserverHears(t *testing.T) {
	say := func(l *Log, parent ID, words string) ID {
		id := l.Open(provider.CallStep, parent, now)
		l.SetEffort(id, "low")
		l.Count(id, twoCent)
		l.Say(id, words)
		return id
	}
	task := provider.ToolCall{Name: "explorer", Input: "Look."}
	for name, tc := range map[string]struct {
		then func(*Log)
		want []string
	}{
		"what the end closes has not failed": {func(l *Log) { l.OpenTool(shell, Main, now) }, []string{"tool unfinished Bash(make)"}},
		"words that come after the close": {func(l *Log) {
			id := say(l, Main, "One.")
			l.Withhold(id)
			l.Close(id, now, false)
			l.Say(id, "Two.")
			l.Release(id, now)
			l.Say(id, "Three.")
		}, []string{"call low said One.\n\nTwo."}},
		"the end releases": {func(l *Log) {
			id := say(l, Main, "One.")
			l.Withhold(id)
			l.Close(id, now, false)
		}, []string{"call low said One."}},
		"a remark is no answer": {func(l *Log) {
			agent := l.OpenAgent(task, Main, now)
			id := say(l, agent, "A remark.")
			l.OpenTool(shell, agent, now)
			l.Close(id, now, false)
		}, []string{"call in 1 low said A remark.", "tool in 1 unfinished Bash(make)", "agent unfinished low explorer(Look.)"}},
		"an adviser's call is its sub-agent's": {func(l *Log) {
			agent := l.OpenAgent(task, Main, now)
			id := say(l, agent, "Found.")
			call(l, id, promptOnly)
			l.Close(id, now, false)
			l.Close(agent, now, false)
		}, []string{"call in 1", "call in 1 low said Found.", "agent low explorer(Look.) said Found."}},
		"a compaction that never was": {func(l *Log) { l.Retract(l.OpenTentative(Main, now)) }, nil},
	} {
		heard := &providertest.StepObserver{}
		l := New(provider.Request{Observer: heard})
		tc.then(l)
		l.Finish(nil, warnings.List{})
		if diff := cmp.Diff(tc.want, heard.Outline()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestEveryTextIsBounded(t *testing.T) {
	heard, long := &providertest.StepObserver{}, strings.Repeat("word ", 10_000)
	l := New(provider.Request{Observer: heard})
	id := l.OpenTool(Tool{ToolCall: provider.ToolCall{Name: long, Input: long}}, Main, now)
	for range 1000 {
		l.Say(id, long[:3000])
	}
	l.SetOutput(id, long)
	l.Close(id, now, false)
	step := heard.Closed[0]
	for _, text := range []string{step.Tool.Name, step.Tool.Input, step.Words, step.Output} {
		if len(text) == 0 || len(text) > provider.MaxStepText+len("\n\n…") {
			t.Errorf("a text has %d bytes", len(text))
		}
	}
}
