package claude

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

const opus = "claude-opus-5-5"

// runMode is one way to run Claude Code.
type runMode struct {
	provider string
	cli      harness.CLI
}

var (
	printModes  = []runMode{{"claude-cli", harness.Claude}, {"claude-cli", harness.ClaudeFleet}}
	tmuxModes   = []runMode{{"claude-tmux", harness.Claude}, {"claude-tmux", harness.ClaudeFleet}}
	newestModes = []runMode{printModes[0], tmuxModes[0]}
	allModes    = slices.Concat(printModes, tmuxModes)
)

// world is a world with one Claude hop, of which nothing may be left at the end.
type world struct {
	*harness.World
	runMode
}

// variants is set by `make test-variants`.
var variants = flag.Bool("variants", false, "run on the older Claude Code what otherwise runs only on the newest")

// isVariantIn says that a mode only repeats, on the older CLI, another of the modes.
func (m runMode) isVariantIn(modes []runMode) bool {
	return m.cli == harness.ClaudeFleet && slices.Contains(modes, runMode{m.provider, harness.Claude})
}

func inEachMode(t *testing.T, modes []runMode, test func(*testing.T, world)) {
	t.Parallel()
	for _, mode := range modes {
		if mode.isVariantIn(modes) != *variants {
			continue
		}
		t.Run(mode.provider+","+mode.cli.String(), func(t *testing.T) {
			t.Parallel()
			w := world{harness.New(t), mode}
			t.Cleanup(w.AssertNothingLeft)
			w.UseClaude(mode.cli)
			w.configure(nil)
			test(t, w)
		})
	}
}

func (w world) llm(settings harness.Map) harness.Map {
	llm := harness.Map{"provider": w.provider, "model": opus, "effort": "high"}
	maps.Copy(llm, settings)
	return llm
}

func (w world) configure(settings harness.Map) { w.LLM(w.llm(settings)) }

func (w world) script(steps ...standin.Step) { w.API.Script(standin.Anthropic, steps...) }

func expect[V comparable](t *testing.T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// holdSubagentUntilReply keeps a sub-agent at work until the main loop has replied once.
func (w world) holdSubagentUntilReply(reply string) {
	w.API.ScriptSubagents(standin.Anthropic, standin.Shell("until grep -qrs '"+reply+"' ~/.claude/projects --exclude='agent-*'; do sleep 0.1; done"))
}

var delegate = standin.Step{Subagent: &standin.Subagent{Prompt: "Do a part.", Background: true}}

func TestCountsAResponseOnceAndEachModelApart(t *testing.T) {
	inEachMode(t, allModes, func(t *testing.T, w world) {
		delegate := standin.Step{Thinking: "Hm.", Text: "Delegating.", Subagent: &standin.Subagent{Prompt: "Do a part.", Model: "haiku"}}
		w.script(delegate, standin.Step{Text: "All done.", Forever: true})
		w.API.ScriptSubagents(standin.Anthropic, standin.Step{Subagent: &standin.Subagent{Prompt: "Do a part of it.", Model: "sonnet"}})

		event := w.Run("Delegate.").Exits(0).Result().Event

		expect(t, "models", len(event.Hops[0].Usage), 3)
		expect(t, "turns", event.Turns, len(w.MainRequests()))
		w.AssertExact(event, w.API.Requests())
	})
}

func TestCountsCompaction(t *testing.T) {
	inEachMode(t, allModes, func(t *testing.T, w world) {
		w.script(standin.Shell("echo 1"), standin.Shell("echo 2"), standin.Step{Shell: "echo 3", FillContext: true})

		event := w.Run("Work.").Exits(0).Result().Event

		requests := w.API.Requests()
		expect(t, "compacted", slices.ContainsFunc(requests, func(r standin.Request) bool { return r.Role == standin.Compaction }), true)
		if w.cli == harness.Claude {
			w.AssertExact(event, requests)
			return
		}
		// This version does not say how long the compaction's cache writes last.
		w.AssertTokens(event, requests)
		expect(t, "exact", event.Exact, false)
	})
}

func TestResponseThatBreaksOffIsInexactAndNoTurn(t *testing.T) {
	inEachMode(t, allModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"maxTurns": 2})
		w.script(standin.Step{Text: "Half.", Fault: standin.BreakOff}, standin.Shell("true"), standin.Reply("Whole."))

		result := w.Run("Work.").Exits(0).Result()

		expect(t, "text", result.Text, "Whole.")
		expect(t, "turns", result.Event.Turns, 2)
		expect(t, "exact", result.Event.Exact, false)
	})
}

func TestPricesEachRequestAtItsOwnTier(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"model": "claude-haiku-5-5"})
		w.script(
			standin.Step{Shell: "true", Tokens: &pricing.Tokens{Input: 1000, CacheRead: 99_000, Output: 1000}},
			standin.Step{Text: "Done.", Tokens: &pricing.Tokens{Input: 2000, CacheRead: 99_000, Output: 1000}})

		expect(t, "cost", w.Run("Work.").Exits(0).Result().Event.CostUSD.Float(), 0.01004)
	})
}

func TestPricesFastMode(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"settings": harness.Map{"fastMode": true}})
		w.script(standin.Step{Text: "Done.", Tokens: &pricing.Tokens{Input: 100, Output: 20}})

		event := w.Run("Work.").Exits(0).Result().Event

		expect(t, "sent fast", w.MainRequests()[0].Fast, true)
		expect(t, "cost", event.CostUSD.Float(), 0.0016)
	})
}

func TestWaitsForASubagentThatOutlastsTheFirstReply(t *testing.T) {
	inEachMode(t, allModes, func(t *testing.T, w world) {
		w.script(delegate, standin.Reply("First-reply."), standin.Reply("Last reply."))
		w.holdSubagentUntilReply("First-reply")

		result := w.Run("Delegate.").Exits(0).Result()

		expect(t, "text", result.Text, "Last reply.")
		expect(t, "turns", result.Event.Turns, 3)
		w.AssertExact(result.Event, w.API.Requests())
	})
}

func TestMaxTurnsBindsAcrossAWakeUp(t *testing.T) {
	inEachMode(t, allModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"maxTurns": 3})
		w.script(delegate, standin.Reply("First-reply."), standin.Step{Shell: "true", Forever: true})
		w.holdSubagentUntilReply("First-reply")

		event := w.Run("Delegate.").Exits(3).Result().Event

		expect(t, "reason", event.Reason, "max_turns")
		expect(t, "calls", len(w.MainRequests()), 3)
		w.AssertExact(event, w.API.Requests())
	})
}

func TestReplyAtTheLimitsIsASuccess(t *testing.T) {
	inEachMode(t, allModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"maxTurns": 2, "maxBudgetUsd": 0.005})
		w.script(standin.Shell("true"), standin.Reply("Just in time."))

		result := w.Run("Work.").Exits(0).Result()

		expect(t, "text", result.Text, "Just in time.")
		expect(t, "over the budget", result.Event.CostUSD.Float() > 0.005, true)
		expect(t, "warnings", strings.Join(result.Warnings, "\n"), "")
	})
}

func TestBudgetStopsALoopingSubagent(t *testing.T) {
	inEachMode(t, newestModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"maxBudgetUsd": 1})
		w.script(delegate)
		w.API.ScriptSubagents(standin.Anthropic, standin.Step{Shell: "true", Tokens: &pricing.Tokens{Input: 10, Output: 20_000}, Forever: true})

		event := w.Run("Delegate.").Exits(3).Result().Event

		expect(t, "reason", event.Reason, "budget")
		expect(t, "the sub-agent's calls, at $0.40 each", len(w.API.Requests())-len(w.MainRequests()), 3)
	})
}

func TestOverageIsMetered(t *testing.T) {
	inEachMode(t, newestModes, func(t *testing.T, w world) {
		reported := make(chan struct{})
		w.script(standin.Step{Shell: "true", Overage: true}, standin.Step{Text: "Done.", Overage: true, Hold: reported})
		run := w.StartRun("Work.")
		run.AwaitLive("AGENT_QUOTA_REPORTED")
		close(reported)

		expect(t, "billing", run.Exits(0).Result().Event.Billing, usage.Metered)
	})
}

func TestSessionPassesBetweenModesAndDirectories(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		w.Write("elsewhere/file", "")
		w.configure(harness.Map{"model": opus + "[1m]"})
		session := w.Run("The first prompt.").Exits(0).Result().Event.SessionID
		betas := w.MainRequests()[0].Header.Get("Anthropic-Beta")
		if w.cli == harness.ClaudeFleet { // the newer one sends no such header for this model
			harness.AssertContains(t, betas, "context-1m")
		}

		for _, provider := range []string{"claude-tmux", "claude-cli"} {
			before := len(w.API.Requests())
			w.Character(harness.Map{"personality": "Now in " + provider, "llm": w.llm(harness.Map{"provider": provider, "model": opus + "[1m]"})})

			event := w.Run("Go on.", "--resume", session, "--workdir", w.Path("elsewhere")).Exits(0).Result().Event

			requests := w.API.Requests()[before:]
			expect(t, "session", event.SessionID, session)
			expect(t, "model", event.Model, opus)
			expect(t, "history", strings.Contains(string(requests[0].Body), "The first prompt."), true)
			expect(t, "today's system prompt", strings.Contains(requests[0].System, "Now in "+provider), true)
			expect(t, "long context", strings.Contains(requests[0].Header.Get("Anthropic-Beta"), "context-1m"), strings.Contains(betas, "context-1m"))
			w.AssertExact(event, requests)
		}
	})
}

func TestRejectedHistoryStartsAnewFromABrief(t *testing.T) {
	inEachMode(t, newestModes, func(t *testing.T, w world) {
		session := w.Run("Work.").Exits(0).Result().Event.SessionID
		w.script(standin.Fail(standin.RejectHistory))

		event := w.Run("Go on.", "--resume", session).Exits(0).Result().Event

		expect(t, "reason", event.Hops[0].Reason, "session_lost")
		expect(t, "a new session", event.SessionID != "" && event.SessionID != session, true)
		requests := w.MainRequests()
		harness.AssertContains(t, string(requests[len(requests)-1].Body), "Work.", "Go on.")
	})
}
