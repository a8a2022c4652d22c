package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

const claudeModel = "claude-opus-5-5"

// claudeMode is one way to run Claude Code.
type claudeMode struct {
	provider string
	cli      harness.CLI
}

var (
	claudePrint       = []claudeMode{{"claude-cli", harness.Claude}, {"claude-cli", harness.ClaudeFleet}}
	claudeInteractive = []claudeMode{{"claude-tmux", harness.Claude}, {"claude-tmux", harness.ClaudeFleet}}
	claudeNewest      = []claudeMode{claudePrint[0], claudeInteractive[0]}
	claudeEveryMode   = slices.Concat(claudePrint, claudeInteractive)
)

// claudeWorld is a world with one Claude hop, of which nothing may be left at the end.
type claudeWorld struct {
	*harness.World
	claudeMode
}

func claudeEach(t *testing.T, modes []claudeMode, test func(*testing.T, claudeWorld)) {
	t.Parallel()
	for _, mode := range modes {
		t.Run(mode.provider+","+mode.cli.String(), func(t *testing.T) {
			t.Parallel()
			w := claudeWorld{harness.New(t), mode}
			t.Cleanup(w.AssertNothingLeft)
			w.UseClaude(mode.cli)
			w.configure(nil)
			test(t, w)
		})
	}
}

func (w claudeWorld) llm(settings harness.Map) harness.Map {
	llm := harness.Map{"provider": w.provider, "model": claudeModel, "effort": "high"}
	maps.Copy(llm, settings)
	return llm
}

func (w claudeWorld) configure(settings harness.Map) { w.LLM(w.llm(settings)) }

func (w claudeWorld) script(steps ...standin.Step) { w.API.Script(standin.Anthropic, steps...) }

func claudeExpect[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// claudeWarns checks that one of a result's warnings has all the words.
func claudeWarns(t *testing.T, result harness.Result, words ...string) {
	t.Helper()
	if !slices.ContainsFunc(result.Warnings, func(warning string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(warning, word) })
	}) {
		t.Errorf("no warning has %q: %q", words, result.Warnings)
	}
}

// holdSubagentUntilReply keeps a sub-agent at work until the main loop has replied once.
func (w claudeWorld) holdSubagentUntilReply(reply string) {
	w.API.ScriptSubagents(standin.Anthropic, standin.Shell("until grep -qrs '"+reply+"' ~/.claude/projects --exclude='agent-*'; do sleep 0.1; done"))
}

var claudeDelegate = standin.Step{Subagent: &standin.Subagent{Prompt: "Do a part.", Background: true}}

func TestClaudeCountsAResponseOnceAndEachModelApart(t *testing.T) {
	claudeEach(t, claudeEveryMode, func(t *testing.T, w claudeWorld) {
		delegate := standin.Step{Thinking: "Hm.", Text: "Delegating.", Subagent: &standin.Subagent{Prompt: "Do a part.", Model: "haiku"}}
		w.script(delegate, standin.Step{Text: "All done.", Forever: true})
		w.API.ScriptSubagents(standin.Anthropic, standin.Step{Subagent: &standin.Subagent{Prompt: "Do a part of it.", Model: "sonnet"}})

		event := w.Run("Delegate.").Exits(0).Result().Event

		claudeExpect(t, "models", len(event.Hops[0].Usage), 3)
		claudeExpect(t, "turns", event.Turns, len(w.MainRequests()))
		w.AssertExact(event, w.API.Requests())
	})
}

func TestClaudeCountsCompaction(t *testing.T) {
	claudeEach(t, claudeEveryMode, func(t *testing.T, w claudeWorld) {
		w.script(standin.Shell("echo 1"), standin.Shell("echo 2"), standin.Step{Shell: "echo 3", FillContext: true})

		event := w.Run("Work.").Exits(0).Result().Event

		requests := w.API.Requests()
		claudeExpect(t, "compacted", slices.ContainsFunc(requests, func(r standin.Request) bool { return r.Role == standin.Compaction }), true)
		if w.cli == harness.Claude {
			w.AssertExact(event, requests)
			return
		}
		// This version does not say how long the compaction's cache writes last.
		w.AssertTokens(event, requests)
		claudeExpect(t, "exact", event.Exact, false)
	})
}

func TestClaudeResponseThatBreaksOffIsInexactAndNoTurn(t *testing.T) {
	claudeEach(t, claudeEveryMode, func(t *testing.T, w claudeWorld) {
		w.configure(harness.Map{"maxTurns": 2})
		w.script(standin.Step{Text: "Half.", Fault: standin.BreakOff}, standin.Shell("true"), standin.Reply("Whole."))

		result := w.Run("Work.").Exits(0).Result()

		claudeExpect(t, "text", result.Text, "Whole.")
		claudeExpect(t, "turns", result.Event.Turns, 2)
		claudeExpect(t, "exact", result.Event.Exact, false)
	})
}

func TestClaudePricesEachRequestAtItsOwnTier(t *testing.T) {
	claudeEach(t, claudePrint, func(t *testing.T, w claudeWorld) {
		w.configure(harness.Map{"model": "claude-haiku-5-5"})
		w.script(
			standin.Step{Shell: "true", Tokens: &pricing.Tokens{Input: 1000, CacheRead: 99_000, Output: 1000}},
			standin.Step{Text: "Done.", Tokens: &pricing.Tokens{Input: 2000, CacheRead: 99_000, Output: 1000}})

		claudeExpect(t, "cost", w.Run("Work.").Exits(0).Result().Event.CostUSD.Float(), 0.01004)
	})
}

func TestClaudePricesFastMode(t *testing.T) {
	claudeEach(t, claudePrint, func(t *testing.T, w claudeWorld) {
		w.configure(harness.Map{"settings": harness.Map{"fastMode": true}})
		w.script(standin.Step{Text: "Done.", Tokens: &pricing.Tokens{Input: 100, Output: 20}})

		event := w.Run("Work.").Exits(0).Result().Event

		claudeExpect(t, "sent fast", w.MainRequests()[0].Fast, true)
		claudeExpect(t, "cost", event.CostUSD.Float(), 0.0016)
	})
}

func TestClaudeWaitsForASubagentThatOutlastsTheFirstReply(t *testing.T) {
	claudeEach(t, claudeEveryMode, func(t *testing.T, w claudeWorld) {
		w.script(claudeDelegate, standin.Reply("First-reply."), standin.Reply("Last reply."))
		w.holdSubagentUntilReply("First-reply")

		result := w.Run("Delegate.").Exits(0).Result()

		claudeExpect(t, "text", result.Text, "Last reply.")
		claudeExpect(t, "turns", result.Event.Turns, 3)
		w.AssertExact(result.Event, w.API.Requests())
	})
}

func TestClaudeMaxTurnsBindsAcrossAWakeUp(t *testing.T) {
	claudeEach(t, claudeEveryMode, func(t *testing.T, w claudeWorld) {
		w.configure(harness.Map{"maxTurns": 3})
		w.script(claudeDelegate, standin.Reply("First-reply."), standin.Step{Shell: "true", Forever: true})
		w.holdSubagentUntilReply("First-reply")

		event := w.Run("Delegate.").Exits(3).Result().Event

		claudeExpect(t, "reason", event.Reason, "max_turns")
		claudeExpect(t, "calls", len(w.MainRequests()), 3)
		w.AssertExact(event, w.API.Requests())
	})
}

func TestClaudeReplyAtTheLimitsIsASuccess(t *testing.T) {
	claudeEach(t, claudeEveryMode, func(t *testing.T, w claudeWorld) {
		w.configure(harness.Map{"maxTurns": 2, "maxBudgetUsd": 0.005})
		w.script(standin.Shell("true"), standin.Reply("Just in time."))

		result := w.Run("Work.").Exits(0).Result()

		claudeExpect(t, "text", result.Text, "Just in time.")
		claudeExpect(t, "over the budget", result.Event.CostUSD.Float() > 0.005, true)
		claudeExpect(t, "warnings", strings.Join(result.Warnings, "\n"), "")
	})
}

func TestClaudeBudgetStopsALoopingSubagent(t *testing.T) {
	claudeEach(t, claudeNewest, func(t *testing.T, w claudeWorld) {
		w.configure(harness.Map{"maxBudgetUsd": 1})
		w.script(claudeDelegate)
		w.API.ScriptSubagents(standin.Anthropic, standin.Step{Shell: "true", Tokens: &pricing.Tokens{Input: 10, Output: 20_000}, Forever: true})

		event := w.Run("Delegate.").Exits(3).Result().Event

		claudeExpect(t, "reason", event.Reason, "budget")
		claudeExpect(t, "the sub-agent's calls, at $0.40 each", len(w.API.Requests())-len(w.MainRequests()), 3)
	})
}

func TestClaudeOverageIsMetered(t *testing.T) {
	claudeEach(t, claudeNewest, func(t *testing.T, w claudeWorld) {
		reported := make(chan struct{})
		w.script(standin.Step{Shell: "true", Overage: true}, standin.Step{Text: "Done.", Overage: true, Hold: reported})
		run := w.StartRun("Work.")
		run.AwaitLive("AGENT_QUOTA_REPORTED")
		close(reported)

		claudeExpect(t, "billing", run.Exits(0).Result().Event.Billing, usage.Metered)
	})
}

func TestClaudeSessionPassesBetweenModesAndDirectories(t *testing.T) {
	claudeEach(t, claudePrint, func(t *testing.T, w claudeWorld) {
		w.Write("elsewhere/file", "")
		w.configure(harness.Map{"model": claudeModel + "[1m]"})
		session := w.Run("The first prompt.").Exits(0).Result().Event.SessionID
		betas := w.MainRequests()[0].Header.Get("Anthropic-Beta")

		for _, provider := range []string{"claude-tmux", "claude-cli"} {
			before := len(w.API.Requests())
			w.Character(harness.Map{"personality": "Now in " + provider, "llm": w.llm(harness.Map{"provider": provider, "model": claudeModel + "[1m]"})})

			event := w.Run("Go on.", "--resume", session, "--workdir", w.Path("elsewhere")).Exits(0).Result().Event

			requests := w.API.Requests()[before:]
			claudeExpect(t, "session", event.SessionID, session)
			claudeExpect(t, "model", event.Model, claudeModel)
			claudeExpect(t, "history", strings.Contains(string(requests[0].Body), "The first prompt."), true)
			claudeExpect(t, "today's system prompt", strings.Contains(requests[0].System, "Now in "+provider), true)
			claudeExpect(t, "long context", strings.Contains(requests[0].Header.Get("Anthropic-Beta"), "context-1m"), strings.Contains(betas, "context-1m"))
			w.AssertExact(event, requests)
		}
	})
}

func TestClaudeRejectedHistoryLosesTheSession(t *testing.T) {
	claudeEach(t, claudeNewest, func(t *testing.T, w claudeWorld) {
		session := w.Run("Work.").Exits(0).Result().Event.SessionID
		w.script(standin.Fail(standin.RejectHistory))

		event := w.Run("Go on.", "--resume", session).Exits(1).Result().Event

		claudeExpect(t, "reason", event.Reason, "session_lost")
		claudeExpect(t, "session", event.SessionID, "")
	})
}
