package chain

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

var opusThenSonnet = harness.Map{"providers": harness.Map{"sonnet": harness.Map{"provider": "claude-cli", "model": sonnet}}}

func TestHandsCodexWorkToClaude(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.OpenAI, standin.Shell("touch opened-pr"), standin.Fail(standin.Quota))
	event := w.Run("Open the PR.", "--provider", "codex-cli").Exits(0).Result().Event
	harness.AssertAttempts(t, event, "codex-cli:failed/quota claude-cli:completed")
	w.AssertExact(event, w.API.Requests())
	if told := strings.Join(requestsTo(w, standin.Anthropic)[0].UserTexts, ""); !strings.Contains(told, "Open the PR.") || !strings.Contains(told, "touch opened-pr") {
		t.Errorf("Claude was told: %s", told)
	}
}

func TestStopsOnPartialWorkWhenTold(t *testing.T) {
	w := newWorld(t, harness.Map{"onPartialWork": "stop"})
	w.API.Script(standin.Anthropic, standin.Shell("true"), standin.Fail(standin.Quota))
	harness.AssertAttempts(t, w.Run("The task.").Exits(1).Result().Event, "claude-cli:failed/quota")
}

func TestSonnetContinuesTheSessionOfOpus(t *testing.T) {
	w := newWorld(t, opusThenSonnet)
	w.API.Script(standin.Anthropic, standin.Shell("touch opened-pr"), standin.Step{Fault: standin.ModelQuota}, standin.Reply("Finished."))
	run := w.StartRun("Open the PR.").Exits(0)
	event := run.Result().Event
	harness.AssertAttempts(t, event, "claude-cli:failed/quota sonnet:completed")
	w.AssertExact(event, w.API.Requests())

	requests := w.MainRequests()
	last := requests[len(requests)-1]
	if last.Model != sonnet || !bytes.Contains(last.Body, []byte(`"tool_result"`)) || bytes.Count(last.Body, []byte("Open the PR.")) != 1 {
		t.Errorf("%s did not get the session, with the task once: %q", last.Model, last.UserTexts)
	}
	if first := run.Live("CLI_PROGRESS")[0]["sessionId"]; first != event.SessionID {
		t.Errorf("the session was %v and then %s", first, event.SessionID)
	}
	harness.AssertAttempts(t, w.Run("Next.").Exits(0).Result().Event, "claude-cli:skipped/cooldown sonnet:completed")
}

func TestResumeKeepsItsOverridesAndItsOwner(t *testing.T) {
	w := newWorld(t, nil)
	workdir := filepath.Dir(w.Write("other/file", ""))
	session := w.Run("Begin.", "--model", "gpt-6-luna", "--effort", "max", "--workdir", workdir).Exits(0).Result().Event.SessionID
	w.API.Script(standin.OpenAI, standin.Shell("touch resumed"))
	event := w.Run("Go on.", "--resume", session).Exits(0).Result().Event
	if !w.Exists("other/resumed") {
		t.Error("the resume left the session's workdir")
	}
	if request := w.MainRequests()[1]; request.Model != "gpt-6-luna" || request.Effort != "max" || event.SessionID != session || !event.Resumed || event.Fallback {
		t.Errorf("resumed as %s at %s: %+v", request.Model, request.Effort, event)
	}

	// With another state directory, only Codex's own files know the session.
	w.Env["LAUNCHER_STATE_DIR"] = w.Path("other-state")
	event = w.Run("Once more.", "--resume", session).Exits(0).Result().Event
	if event.Model != sol || event.SessionID != session || event.FallbackReason != "session_owner" || event.RequestedModel != opus {
		t.Errorf("the owner did not go first: %+v", event)
	}
}

func TestStartsAnewWhenASessionIsGone(t *testing.T) {
	w := newWorld(t, nil)
	const gone = "0c3f6a52-7d1e-4b8a-9c55-2f4e6d8b1a07"
	lost := w.Run("Go on.", "--resume", gone).Exits(1).Result().Event
	harness.AssertAttempts(t, lost, "claude-cli:failed/session_lost codex-cli:skipped/session_lost")
	anew := w.Run("Go on.", "--resume", gone, "--fresh-prompt-file", w.Write("fresh", "The whole task.")).Exits(0).Result().Event
	harness.AssertAttempts(t, anew, "claude-cli:failed/session_lost claude-cli:completed")
	if prompt := lastPrompt(w.MainRequests()[0]); lost.SessionID != "" || anew.SessionID == gone || anew.Resumed || prompt != "The whole task." {
		t.Errorf("sessions %q and %q, prompt %q", lost.SessionID, anew.SessionID, prompt)
	}
}

func TestNeverResumesARejectedSessionAgain(t *testing.T) {
	w := newWorld(t, opusThenSonnet)
	session := w.Run("The first words.").Exits(0).Result().Event.SessionID
	w.API.Decide(func(r standin.Request) (standin.Step, bool) {
		return standin.Step{Fault: standin.RejectHistory}, bytes.Contains(r.Body, []byte(`"The first words."`)) // as a message, and not quoted in a brief
	})
	fresh := w.Write("fresh", "The whole task.")
	for _, attempts := range []string{"claude-cli:failed/session_lost claude-cli:completed", "claude-cli:completed"} {
		event := w.Run("Go on.", "--resume", session, "--fresh-prompt-file", fresh).Exits(0).Result().Event
		if harness.AssertAttempts(t, event, attempts); event.SessionID == session || event.SessionID == "" {
			t.Errorf("the session is %q", event.SessionID)
		}
	}
}

func TestOneSessionHasOneRunAtATime(t *testing.T) {
	w := newWorld(t, nil)
	session := w.Run("Begin.").Exits(0).Result().Event.SessionID
	before, release := len(w.API.Requests()), make(chan struct{})
	w.API.Script(standin.Anthropic, standin.Step{Text: "Slow.", Hold: release})

	first := w.StartRun("First.", "--resume", session)
	w.AwaitRequests(before + 1)
	second := w.StartRun("Second.", "--resume", session)
	second.AwaitStderr("waiting for another run")
	close(release)
	one, two := first.Exits(0).Result().Event, second.Exits(0).Result().Event

	requests := w.API.Requests()
	w.AssertExact(one, requests[before:before+1])
	w.AssertExact(two, requests[before+1:])
	if !bytes.Contains(requests[before+1].Body, []byte("Slow.")) {
		t.Error("the second run did not see the first one's reply")
	}
}

func TestATaskGoesOnAfterAKill(t *testing.T) {
	for provider, vendor := range map[string]standin.Vendor{"claude-cli": standin.Anthropic, "codex-cli": standin.OpenAI} {
		t.Run(provider, func(t *testing.T) {
			w := newWorld(t, nil)
			w.API.Script(vendor, standin.Shell("touch pushed"), standin.Shell("touch started; sleep 600"), standin.Reply("Finished."))
			flags := []string{"--task", "acme/shop#42", "--provider", provider}
			killed := w.StartRun("Push it.", flags...)
			killed.Await("the second tool", func() bool { return w.Exists("work/started") })
			killed.Signal(syscall.SIGKILL).Wait()

			w.Run("Push it.", flags...).Exits(0)
			events, requests := w.Ledger(), w.API.Requests()
			if len(events) != 2 || events[0].Outcome != "interrupted" || events[1].SessionID != events[0].SessionID || !events[1].Resumed {
				t.Fatalf("the ledger: %+v", events)
			}
			if last := requests[len(requests)-1].Body; !bytes.Contains(last, []byte("touch pushed")) || bytes.Count(last, []byte("Push it.")) != 1 {
				t.Error("the session was not continued, with the task once")
			}
			both := events[1]
			both.Hops = slices.Concat(events[0].Hops, events[1].Hops)
			both.Sum()
			w.AssertTokens(both, requests)

			if done := w.Run("Push it.", flags...).Exits(0).Result().Event; done.Resumed {
				t.Error("a completed task was continued")
			}
			w.AssertNothingLeft()
		})
	}
}
