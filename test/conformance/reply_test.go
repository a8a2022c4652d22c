package conformance

import (
	"fmt"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestReplyAfterToolCalls(t *testing.T) {
	forAll(t, func(t *testing.T, s subject) {
		const prompt = `/usage --help "quoted" $(touch injected) ø 日本語`
		const reply = "A reply may well say: 429, usage limit reached."
		tr := newTrial(t, s, nil)
		chatty := tr.tool
		chatty.Thinking, chatty.Text = "Thinking.", "Not the last reply."
		tr.script(chatty, tr.tool, standin.Reply(reply))

		result := tr.Run(prompt).Exits(0).Result()

		event := result.Event
		expect(t, "text", result.Text, reply)
		expect(t, "outcome", event.Outcome, usage.Completed)
		expect(t, "tool runs", tr.toolRuns(), 2)
		expect(t, "turns", event.Turns, 3)
		expect(t, "substituted", event.Substituted, false)
		expect(t, "route", event.Hops[0].Route, strings.TrimPrefix(tr.API.URL, "http://"))
		tr.assertRanAsConfigured(t, event, tr.MainRequests())
		tr.AssertExact(event, tr.API.Requests())

		first := tr.MainRequests()[0]
		expect(t, "copies of the prompt", strings.Count(strings.Join(first.UserTexts, "\n"), prompt), 1)
		expect(t, "copies of the system prompt", strings.Count(string(first.Body), personality), 1)
		expect(t, "the prompt ran as a command", tr.Exists("work/injected"), false)

		if s.isCLI() {
			expect(t, "billing", event.Billing, usage.Subscription)
			expect(t, "CLI version", event.Hops[0].CLIVersion, s.cli.Version(t))
		} else {
			expect(t, "billing", event.Billing, usage.Metered)
		}
		for place, events := range map[string][]usage.Event{"ledger": tr.Ledger(), "conductor": tr.Delivered()} {
			if len(events) != 1 || events[0].EventID != event.EventID {
				t.Errorf("the %s has %+v, want only the run's event", place, events)
			}
		}
	})
}

func TestResumeCountsOnlyItsOwnRunAndKeepsItsPictures(t *testing.T) {
	forEach(t, subject.isCLI, func(t *testing.T, s subject) {
		tr := newTrial(t, s, nil)
		tr.script(tr.tool, standin.Reply("The first reply."))
		opening := tr.Run("The first prompt.", tr.attach(smallPicture), tr.attach(largePicture)).Exits(0).Result().Event
		session, pictures := opening.SessionID, []int{smallPicture, largePicture}
		assertShows(t, tr.MainRequests()[0], pictures...)
		tr.AssertExact(opening, tr.API.Requests())

		for round := 2; round <= 3; round++ {
			flags := []string{"--resume", session}
			if round == 3 {
				flags, pictures = append(flags, tr.attach(smallPicture+1)), append(pictures, smallPicture+1)
			}
			before := len(tr.API.Requests())
			reply := fmt.Sprintf("Reply %d.", round)
			tr.script(standin.Reply(reply))

			result := tr.Run("Go on.", flags...).Exits(0).Result()

			requests := tr.API.Requests()[before:]
			expect(t, "text", result.Text, reply)
			expect(t, "resumed", result.Event.Resumed, true)
			expect(t, "session", result.Event.SessionID, session)
			expect(t, "turns", result.Event.Turns, 1)
			tr.assertRanAsConfigured(t, result.Event, requests)
			assertRemembers(t, requests[0], "The first prompt.", "The first reply.", "Go on.")
			assertShows(t, requests[0], pictures...)
			tr.AssertExact(result.Event, requests)
		}
	})
}

func TestHistoryReachesTheModel(t *testing.T) {
	forEach(t, func(s subject) bool { return !s.isCLI() }, func(t *testing.T, s subject) {
		tr := newTrial(t, s, nil)
		history := []harness.Map{{"role": "user", "content": "The first prompt."}, {"role": "assistant", "content": "The first reply."}}

		event := tr.Serve().Run(harness.Map{"prompt": "Go on.", "history": history}).Event

		expect(t, "outcome", event.Outcome, usage.Completed)
		expect(t, "session", event.SessionID, "")
		tr.assertRanAsConfigured(t, event, tr.API.Requests())
		assertRemembers(t, tr.API.Requests()[0], "The first prompt.", "The first reply.", "Go on.")
		tr.AssertExact(event, tr.API.Requests())
	})
}

func TestSubagentIsCounted(t *testing.T) {
	forEach(t, subject.isCLI, func(t *testing.T, s subject) {
		tr := newTrial(t, s, nil)
		subagentDone := tr.scriptSubagent(tr.tool)
		tr.script(standin.Step{Subagent: &standin.Subagent{Prompt: "Do a part."}}, standin.Step{Text: "All done.", Hold: subagentDone, Forever: true})

		result := tr.Run("Delegate.").Exits(0).Result()

		expect(t, "text", result.Text, "All done.")
		expect(t, "the sub-agent's tool runs", tr.toolRuns(), 1)
		tr.AssertExact(result.Event, tr.API.Requests())
	})
}

// assertRanAsConfigured checks the model and effort in the event and on the wire.
func (tr *trial) assertRanAsConfigured(t *testing.T, event usage.Event, requests []standin.Request) {
	t.Helper()
	expect(t, "the event's provider", event.Provider, tr.provider)
	expect(t, "the event's model", event.Model, tr.model)
	expect(t, "the event's effort", event.Effort, effort)
	if len(requests) == 0 {
		t.Fatal("the API had no request")
	}
	for _, request := range requests {
		expect(t, "the model sent", request.Model, tr.model)
		expect(t, "the effort sent", request.Effort, effort)
	}
}

// assertRemembers checks that a request holds texts, in that order.
func assertRemembers(t *testing.T, request standin.Request, texts ...string) {
	t.Helper()
	rest := string(request.Body)
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("the request lacks %q, or has it out of order", text)
		}
	}
}
