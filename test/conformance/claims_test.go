package conformance

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// oneTerminal leaves out the pseudo-terminal, for what does not depend on how a CLI is started.
func oneTerminal(s subject) bool { return s.settings["terminal"] != "pty" }

func TestEmptyReplyGoesToTheNextHop(t *testing.T) {
	forEach(t, oneTerminal, func(t *testing.T, s subject) {
		vendor, next := standin.OpenAI, "openai-api"
		if s.vendor == vendor {
			vendor, next = standin.Anthropic, "anthropic"
		}
		tr := newTrial(t, s, harness.Map{"fallbackProviders": []string{next}, "providers": harness.Map{next: harness.Map{"model": models[vendor]}}})
		tr.UseAPIKeys()
		tr.script(standin.Step{Forever: true})
		tr.API.Script(vendor, standin.Reply("The next hop's reply."))

		result := tr.Run("Work.").Exits(0).Result()

		expect(t, "text", result.Text, "The next hop's reply.")
		expect(t, "fallback reason", result.Event.FallbackReason, string(provider.BadReply))
		// An empty answer is in no transcript, and the older Claude Code's totals omit how long cache writes last.
		tr.AssertTokens(result.Event, tr.API.Requests())
	})
}

func TestAnswerWithNoUsageIsInexactButATurn(t *testing.T) {
	forEach(t, oneTerminal, func(t *testing.T, s subject) {
		tr := newTrial(t, s, harness.Map{"maxTurns": 2})
		tr.tool.NoUsage = true
		tr.script(tr.tool, tr.tool, standin.Fail(standin.Unauthorized))

		result := tr.Run("Work.").Exits(exitStopped).Result()

		assertEnded(t, result, usage.Stopped, provider.MaxTurns)
		expect(t, "turns", result.Event.Turns, 2)
		expect(t, "exact", result.Event.Exact, false)
		if causes := result.Event.Hops[0].InexactCauses; !slices.Contains(causes, usage.NoUsage) {
			t.Errorf("the causes are %q, want %s among them", causes, usage.NoUsage)
		}
	})
}

func TestAnotherModelThatAnswersIsCountedOnce(t *testing.T) {
	forEach(t, oneTerminal, func(t *testing.T, s subject) {
		other := map[standin.Vendor]string{standin.Anthropic: "claude-sonnet-5", standin.OpenAI: "gpt-6-sol"}[s.vendor]
		tr := newTrial(t, s, nil)
		tr.tool.Model = other
		tr.script(tr.tool, standin.Step{Text: "Done.", Model: other})

		result := tr.Run("Work.").Exits(0).Result()

		expect(t, "model", result.Event.Model, other)
		expect(t, "rows of usage", len(result.Event.Hops[0].Usage), 1)
		harness.AssertWarns(t, result, other)
		if result.Event.Provider == "codex-cli" { // which names the model of only a turn's first such response
			expect(t, "causes", fmt.Sprint(result.Event.Hops[0].InexactCauses), "[unknown_rate_tier]")
			tr.AssertTokens(result.Event, tr.API.Requests())
			return
		}
		tr.AssertExact(result.Event, tr.API.Requests())
	})
}

func TestStopInsideAShellCommandIsExact(t *testing.T) {
	forEach(t, oneTerminal, func(t *testing.T, s subject) {
		tr := newTrial(t, s, nil)
		tr.script(standin.Step{Text: "Not a reply.", Shell: tr.tool.Shell + "; sleep 600"})
		run := tr.StartRun("Work.")
		run.Await("the command", func() bool { return tr.toolRuns() == 1 })

		result := run.Signal(syscall.SIGTERM).Exits(128 + int(syscall.SIGTERM)).Result()

		expect(t, "text", result.Text, "")
		tr.AssertExact(result.Event, tr.API.Requests())
	})
}
