package claude

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

const sonnet = "claude-sonnet-5"

var (
	// crossedModes has each mode and each version once.
	crossedModes = []runMode{printModes[0], tmuxModes[1]}

	search      = standin.Step{Tool: &standin.ToolCall{Name: "WebSearch", Input: `{"query":"some words"}`}}
	fillContext = []standin.Step{standin.Shell("true"), {Shell: "true", FillContext: true}}
	consult     = standin.Step{Subagent: &standin.Subagent{Prompt: "Do a part."}}
)

func (w world) scriptRole(role standin.Role, steps ...standin.Step) {
	w.API.ScriptRole(standin.Anthropic, role, steps...)
}

func (w world) requestsOf(role standin.Role) []standin.Request {
	return slices.DeleteFunc(w.API.Requests(), func(r standin.Request) bool { return r.Role != role })
}

func expectCause(t *testing.T, event usage.Event, want usage.InexactCause) {
	t.Helper()
	if causes := event.Hops[0].InexactCauses; event.Exact || !slices.Contains(causes, want) {
		t.Errorf("exact is %t for the causes %q, want %s among them", event.Exact, causes, want)
	}
}

// otherCalls are the model calls outside the main loop, and the steps that lead to each.
var otherCalls = map[standin.Role][]standin.Step{standin.Compaction: fillContext, standin.Side: {search}, standin.Sub: {consult}}

func TestStopInACallOutsideTheMainLoopIsInexact(t *testing.T) {
	t.Parallel()
	for role, lead := range otherCalls {
		t.Run(string(role), func(t *testing.T) {
			inEachMode(t, crossedModes, func(t *testing.T, w world) {
				w.script(lead...)
				w.scriptRole(role, standin.Step{Text: "Half.", MidHold: make(chan struct{})})
				run := w.StartRun("Work.")
				run.Await("the call", func() bool { return len(w.requestsOf(role)) > 0 })

				expectCause(t, run.Signal(syscall.SIGTERM).Exits(143).Result().Event, usage.StoppedInCall)
			})
		})
	}
}

func TestFlawedResponseOutsideTheMainLoopIsInexact(t *testing.T) {
	t.Parallel()
	for role, lead := range otherCalls {
		for cause, flawed := range map[usage.InexactCause]standin.Step{
			usage.BrokenResponse: {Text: "Half.", Fault: standin.Cut},
			usage.NoUsage:        {Text: "<summary>Whole.</summary>", NoUsage: true},
		} {
			t.Run(fmt.Sprint(role, ",", cause), func(t *testing.T) {
				inEachMode(t, printModes[:1], func(t *testing.T, w world) {
					w.script(lead...)
					w.scriptRole(role, flawed)

					expectCause(t, w.Run("Work.").Exits(0).Result().Event, cause)
				})
			})
		}
	}
}

func TestStopAsAToolEndsIsExactOnlyIfNoRequestLeft(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		// The command itself sends the signal, which so races the next request.
		w.script(standin.Shell("until [ -s launcher ]; do sleep 0.05; done; kill $(cat launcher)"), standin.Step{Text: "Half.", MidHold: make(chan struct{})})
		run := w.StartRun("Work.")
		w.Write("work/launcher", fmt.Sprint(run.Pid()))

		if event := run.Exits(143).Result().Event; event.Exact || len(w.API.Requests()) > 1 {
			expect(t, "exact", event.Exact, len(w.API.Requests()) == 1)
		} else {
			expectCause(t, event, usage.StoppedInCall) // it was logged, but never arrived
		}
	})
}

func TestStopInASubagentsCommandIsExact(t *testing.T) {
	inEachMode(t, printModes[:1], func(_ *testing.T, w world) {
		w.script(consult)
		w.scriptRole(standin.Sub, standin.Shell("touch began; sleep 600"))
		run := w.StartRun("Work.")
		run.Await("the command", func() bool { return w.Exists("work/began") })

		w.AssertExact(run.Signal(syscall.SIGTERM).Exits(143).Result().Event, w.API.Requests())
	})
}

func TestKilledLauncherIsRecoveredByTheSameRule(t *testing.T) {
	inEachMode(t, newestModes, func(t *testing.T, w world) {
		w.script(search, standin.Shell("touch began; sleep 600"))
		run := w.StartRun("Work.")
		run.Await("the command", func() bool { return w.Exists("work/began") })
		run.Signal(syscall.SIGKILL).Wait()
		harness.Eventually(t, "the CLI to stop by itself", func() bool { return !strings.Contains(fmt.Sprint(w.Strays()), "--model") })

		w.Launcher("flush").Exits(0)

		w.AssertExact(w.OnlyEvent(usage.Interrupted), w.API.Requests())
	})
}

func stopHookOf(hook harness.Map) harness.Map {
	hook["prompt"] = "Is it done?"
	return harness.Map{"hooks": harness.Map{"Stop": []harness.Map{{"hooks": []harness.Map{hook}}}}}
}

func TestPromptHookIsCounted(t *testing.T) {
	inEachMode(t, newestModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"settings": stopHookOf(harness.Map{"type": "prompt"})})
		w.scriptRole(standin.Side, standin.Reply(`{"ok":true}`))

		event := w.Run("Work.").Exits(0).Result().Event

		expect(t, "the hook's calls", len(w.requestsOf(standin.Side)), 1)
		w.AssertExact(event, w.API.Requests())
	})
}

func TestClassifierThatNoTotalCountsIsInexact(t *testing.T) {
	inEachMode(t, printModes[1:], func(t *testing.T, w world) {
		w.configure(harness.Map{"permissionMode": "auto"})
		w.script(standin.Shell("git init ../made"))
		w.scriptRole(standin.Side, standin.Step{Text: "<block>no</block>", Forever: true})

		expectCause(t, w.Run("Work.").Exits(0).Result().Event, usage.UnrecordedCalls)
	})
}

func TestQuotaProbeIsInexact(t *testing.T) {
	inEachMode(t, newestTmuxMode, func(t *testing.T, w world) {
		w.configure(harness.Map{"env": harness.Map{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": nil}})

		expectCause(t, w.Run("Work.").Exits(0).Result().Event, usage.UnrecordedCalls)
	})
}

func TestErrorDoesNotQuoteTheAgent(t *testing.T) {
	inEachMode(t, printModes[:1], func(t *testing.T, w world) {
		w.configure(harness.Map{"permissionMode": "auto"}) // it fails a run whose actions it could not check
		w.script(standin.Shell("git init ../made"), standin.Reply("My own words."))

		result := w.Run("Work.").Exits(1).Result()

		expect(t, "the error has the cause", strings.Contains(result.Error, "Auto mode could not check"), true)
		expect(t, "the error has the words", strings.Contains(result.Error, "My own words"), false)
	})
}

func TestDeploymentIsCountedOnceUnderItsModel(t *testing.T) {
	inEachMode(t, printModes[:1], func(t *testing.T, w world) {
		env := harness.Map{"CLAUDE_CODE_USE_FOUNDRY": "1", "ANTHROPIC_FOUNDRY_BASE_URL": w.API.URL, "ANTHROPIC_FOUNDRY_API_KEY": "dummy-key"}
		w.configure(harness.Map{"model": "our-deployment", "env": env})
		w.script(standin.Step{Text: "Done.", Model: opus})

		event := w.Run("Work.").Exits(0).Result().Event

		expect(t, "model", event.Model, opus)
		expect(t, "route", "http://"+event.Hops[0].Route, w.API.URL)
		w.AssertExact(event, w.API.Requests())
	})
}

func TestOnlyTheChainChangesTheModel(t *testing.T) {
	flag := func(response standin.Object) {
		response["stop_details"] = standin.Object{"type": "refusal", "category": "cyber"}
	}
	inEachMode(t, crossedModes, func(t *testing.T, w world) {
		w.writeJSON("home/.claude/settings.json", harness.Map{"fallbackModel": []string{sonnet}})
		for reason, step := range map[string]standin.Step{
			"refusal":           {Fault: standin.Refusal, Edit: flag, Forever: true},
			"model_unavailable": standin.Fail(standin.UnknownModel),
		} {
			w.script(step)
			expect(t, "reason", w.Run("Work.").Exits(1).Result().Event.Reason, reason)
		}
		for _, request := range w.API.Requests() {
			expect(t, "the model asked for", request.Model, opus)
		}
	})
}

func TestMaxTurnsBindsWhateverIDsAGatewaySends(t *testing.T) {
	inEachMode(t, crossedModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"maxTurns": 4})
		same := standin.Step{Text: "Next.", Shell: "true", ID: "same"}
		w.script(same, same, standin.Step{Shell: "true", NoID: true, Forever: true})

		event := w.Run("Work.").Exits(3).Result().Event

		expect(t, "calls", len(w.MainRequests()), 4)
		w.AssertExact(event, w.API.Requests())
	})
}

func TestBudgetSeesTheAdvisor(t *testing.T) {
	advice := []standin.Object{{"type": "advisor_message", "model": "claude-fable-5-1", "input_tokens": 100_000, "output_tokens": 10}}
	inEachMode(t, crossedModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"maxBudgetUsd": 0.5})
		w.script(standin.Step{Shell: "true", Edit: standin.Set("usage.iterations", advice), EditEvent: func(event standin.Object) {
			if event["type"] == "message_delta" {
				standin.Set("usage.iterations", advice)(event)
			}
		}})

		event := w.Run("Work.").Exits(3).Result().Event

		expect(t, "calls", len(w.MainRequests()), 1)
		expect(t, "the advisor's tokens", harness.Counted(event)["claude-fable-5-1"], pricing.Tokens{Input: 100_000, Output: 10})
		expect(t, "exact", event.Exact, true)
	})
}

func TestBudgetSeesACompaction(t *testing.T) {
	inEachMode(t, printModes[:1], func(t *testing.T, w world) {
		w.configure(harness.Map{"maxBudgetUsd": 6})
		w.script(append(fillContext[:2:2], standin.Shell("true"))...)
		w.scriptRole(standin.Compaction, standin.Step{Text: "<summary>So far.</summary>", Tokens: &pricing.Tokens{Input: 990_000, Output: 10}})

		event := w.Run("Work.").Exits(3).Result().Event

		expect(t, "calls", len(w.MainRequests()), 3)
		w.AssertExact(event, w.API.Requests())
	})
}

func TestWhatCameOfABrokenResponseCountsOnce(t *testing.T) {
	inEachMode(t, printModes[:1], func(t *testing.T, w world) {
		w.configure(harness.Map{"maxRetries": 0})
		w.script(standin.Step{Text: "A remark.", Shell: "true", Fault: standin.BreakOff, Forever: true})

		event := w.Run("Work.").Exits(75).Result().Event

		expect(t, "input tokens", event.InputTokens, w.MainRequests()[0].Served.Input)
	})
}

func TestAFailedCompactionEndsARunAtATerminal(t *testing.T) {
	inEachMode(t, tmuxModes[:1], func(t *testing.T, w world) {
		w.script(fillContext...)
		w.scriptRole(standin.Compaction, standin.Step{Text: "Half.", Fault: standin.BreakOff, Late: true, MidDelay: 500 * time.Millisecond, Forever: true})

		expect(t, "reason", w.Run("Work.").Exits(1).Result().Event.Reason, "context_overflow")
	})
}

func TestSearchFeesAndRegionsArePriced(t *testing.T) {
	inEachMode(t, crossedModes, func(t *testing.T, w world) {
		tokens, searches := &pricing.Tokens{Input: 1000, Output: 100}, standin.Set("usage.server_tool_use", standin.Object{"web_search_requests": 3})
		inUS := standin.Set("usage.inference_geo", "us")
		w.script(standin.Step{Tool: search.Tool, Tokens: tokens, Edit: inUS}, standin.Step{Text: "Done.", Tokens: tokens, Edit: inUS})
		w.scriptRole(standin.Side, standin.Step{Text: "Found.", Tokens: tokens, Edit: searches})

		event := w.Run("Work.").Exits(0).Result().Event

		expect(t, "fees", event.Hops[0].Usage[0].FeesUSD.Float(), 0.03)
		expect(t, "cost: three calls of $0.006, a tenth more, and the fees", event.CostUSD.Float(), 0.0498)
	})
}

func TestUsageCreditsAreMetered(t *testing.T) {
	inEachMode(t, printModes[:1], func(t *testing.T, w world) {
		const unified = "Anthropic-Ratelimit-Unified-"
		w.script(standin.Step{Text: "Done.", Header: map[string]string{unified + "Status": "allowed", unified + "Overage-In-Use": "true"}})

		expect(t, "billing", w.Run("Work.").Exits(0).Result().Event.Billing, usage.Metered)
	})
}

func TestReplyIsWholeInAllItsParts(t *testing.T) {
	inEachMode(t, allModes, func(t *testing.T, w world) {
		w.script(
			standin.Step{Text: "A remark.", Shell: "true"},
			standin.Step{Text: "One, ", Parts: []string{"two, "}, Truncated: true},
			standin.Step{Text: "three, ", StopReason: "model_context_window_exceeded"},
			standin.Reply("four."))

		expect(t, "text", w.Run("Work.").Exits(0).Result().Text, "One, two, three, four.")
	})
}

func TestReplyThatBreaksOffIsJoinedToItsRest(t *testing.T) {
	const shown = 500 * time.Millisecond // the CLI keeps words that it has had time to show
	inEachMode(t, allModes, func(t *testing.T, w world) {
		w.script(standin.Step{Text: "One, ", Parts: []string{"two, "}, Fault: standin.Cut, Late: true, MidDelay: shown}, standin.Reply("three."))

		result := w.Run("Work.").Exits(0).Result()

		want := "three." // the CLI or the launcher may ask for the whole reply again
		if strings.Contains(string(w.MainRequests()[1].Body), "Resume directly") {
			want = "One, two, three."
		}
		expect(t, "text", result.Text, want)
	})
}

func TestRemarkBeforeAToolCallIsNoReply(t *testing.T) {
	inEachMode(t, crossedModes, func(t *testing.T, w world) {
		w.script(standin.Step{Text: "A remark.", Shell: "true"}, standin.Step{Forever: true})

		result := w.Run("Work.").Exits(0).Result()

		expect(t, "text", result.Text, "")
		harness.AssertWarns(t, result, "no reply")
	})
}

func TestReplyThatNeverEndsIsKeptWithAWarning(t *testing.T) {
	inEachMode(t, crossedModes, func(t *testing.T, w world) {
		w.script(standin.Step{Text: "more ", Truncated: true, Forever: true})

		result := w.Run("Work.").Exits(0).Result()

		expect(t, "text", result.Text, strings.Repeat("more ", len(w.MainRequests())))
		harness.AssertWarns(t, result, "cut off")
	})
}

func TestPrintModeOffersNoLaterTurnAndKeepsTheDebugLogThatIsAskedFor(t *testing.T) {
	inEachMode(t, printModes, func(t *testing.T, w world) {
		w.configure(harness.Map{"extraArgs": []string{"--debug", "--debug-file", "logs/mine.txt"}})
		w.script(consult, standin.Step{Text: "Done.", Forever: true})

		event := w.Run("Work.").Exits(0).Result().Event

		for _, tool := range []string{"ScheduleWakeup", "CronCreate"} {
			expect(t, tool+" is offered", slices.Contains(w.MainRequests()[0].Tools, tool), false)
		}
		expect(t, "requests in the log", strings.Count(w.Read("work/logs/mine.txt"), "[API REQUEST] /v1/messages "), len(w.API.Requests()))
		w.AssertExact(event, w.API.Requests())
	})
}

func TestBudgetBindsAfterTheGateHasStoodOpen(t *testing.T) {
	inEachMode(t, printModes[:1], func(t *testing.T, w world) {
		// At $0.40 a call, the budget is far off from the 20th call to the 23rd, and is passed at the 57th.
		w.configure(harness.Map{"maxBudgetUsd": 22.7})
		w.script(standin.Step{Shell: "true", Tokens: &pricing.Tokens{Input: 10, Output: 20_000}, Forever: true})

		event := w.Run("Work.").Exits(3).Result().Event

		expect(t, "calls", len(w.MainRequests()), 57)
		w.AssertExact(event, w.API.Requests())
	})
}
