package handoff

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestALaneChangesVendorAndComesBack(t *testing.T) {
	w := newLane(t, harness.Map{})
	var resume []string
	play := func(n int, vendor standin.Vendor, attempts string) (harness.Result, []standin.Request) {
		w.API.Script(vendor, standin.Shell(fmt.Sprintf("echo output-$((%d))", n)), standin.Reply(fmt.Sprint("reply-", n)))
		result, requests := round(w, fmt.Sprint("instruction-", n), resume...)
		harness.AssertAttempts(t, result.Event, attempts)
		resume = []string{"--resume", result.Event.SessionID}
		return result, requests
	}
	play(1, standin.Anthropic, "claude-cli:completed")
	play(2, standin.Anthropic, "claude-cli:completed")
	onClaude, _ := play(3, standin.Anthropic, "claude-cli:completed")

	w.API.Script(standin.Anthropic, standin.Step{Text: "words-4", Shell: "echo begun-$((4))"}, standin.Fail(standin.Quota))
	_, requests := play(4, standin.OpenAI, "claude-cli:failed/quota codex-cli:completed")
	told := promptOf(last(requests))
	for _, once := range []string{"instruction-1", "instruction-2", "instruction-3", "instruction-4", "output-1", "reply-1", "reply-3", "words-4", "begun-4"} {
		if count := strings.Count(told, once); count != 1 {
			t.Errorf("Codex was told %s %d times: %s", once, count, told)
		}
	}
	if !strings.HasPrefix(told, "instruction-1\n") || !strings.HasSuffix(told, "\ninstruction-4") {
		t.Errorf("the task does not come first, and the latest instruction last: %s", told)
	}
	for format, want := range map[string]string{"json": "reply-3", "html": "reply-3", "text": "brief: about"} {
		harness.AssertContains(t, w.Launcher("show", "last", "-o", format).Exits(0).Stdout(), want)
	}

	fifth, requests := play(5, standin.OpenAI, "codex-cli:completed")
	if !fifth.Event.Resumed || promptOf(requests[0]) != "instruction-5" {
		t.Errorf("the next round was told %s", promptOf(requests[0]))
	}

	w.Launcher("cooldown", "clear").Exits(0)
	w.API.Script(standin.OpenAI, standin.Fail(standin.Quota))
	back, requests := play(6, standin.Anthropic, "codex-cli:failed/quota claude-cli:completed")
	told = strings.Join(last(requests).UserTexts, "\n")
	told = told[strings.LastIndex(told, "instruction-6"):]
	harness.AssertContains(t, told, "output-4", "reply-4", "instruction-5", "reply-5")
	assertLacks(t, told, "reply-3", "begun-4")
	if back.Event.SessionID != onClaude.Event.SessionID {
		t.Errorf("it came back to session %s, not %s", back.Event.SessionID, onClaude.Event.SessionID)
	}
}

func TestAPersonsSessionGoesToAnotherVendor(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	const session = "0c3f6a52-7d1e-4b8a-9c55-2f4e6d8b1a07"
	w.API.Script(standin.Anthropic, standin.Reply("The cart loses a cent."))
	w.Shell("claude -p --model " + opus + " --session-id " + session + " 'Look at the cart.' </dev/null")

	w.LLM(harness.Map{"provider": "codex-cli", "model": sol, "dangerouslyBypassApprovalsAndSandbox": true, "handoff": "calls"})
	harness.AssertContains(t, w.Run("Now fix it.", "--resume", session).Exits(1).Result().Error, "--fresh-prompt-file")

	w.LLM(harness.Map{"provider": "codex-cli", "model": sol, "dangerouslyBypassApprovalsAndSandbox": true})
	result, requests := round(w, "Now fix it.", "--resume", session)
	harness.AssertAttempts(t, result.Event, "codex-cli:completed")
	harness.AssertContains(t, promptOf(requests[0]), "Look at the cart.\n", "> The cart loses a cent.", "\nNow fix it.")

	w.LLM(harness.Map{"provider": "codex-cli", "model": sol, "providers": harness.Map{"claude-tmux": harness.Map{"model": opus}}})
	asked, _ := round(w, "And review it.", "--resume", result.Event.SessionID, "--provider", "claude-tmux")
	harness.AssertAttempts(t, asked.Event, "claude-tmux:completed")
}

func TestASessionThatOverflowsStartsAnewFromItsBrief(t *testing.T) {
	w := newLane(t, harness.Map{"providers": harness.Map{}})
	w.API.Script(standin.Anthropic, standin.Reply("The cart loses a cent."))
	first, _ := round(w, "Look at the cart.")
	w.API.Decide(func(request standin.Request) (standin.Step, bool) {
		return standin.Step{Fault: standin.ContextOverflow}, !bytes.Contains(request.Body, []byte("Work already done"))
	})
	event := w.Run("Now fix it.", "--resume", first.Event.SessionID).Exits(0).Result().Event
	harness.AssertAttempts(t, event, "claude-cli:failed/context_overflow claude-cli:completed")
	harness.AssertContains(t, promptOf(last(w.MainRequests())), "Look at the cart.\n", "> The cart loses a cent.", "\nNow fix it.")
}

func TestAnEscalationStartsCleanOnce(t *testing.T) {
	w := newLane(t, harness.Map{
		"profiles":   harness.Map{"stronger": harness.Map{"effort": "xhigh"}},
		"escalation": []harness.Map{{"fromRound": 3, "profile": "stronger", "fresh": true}},
	})
	w.Shell("git init -q")
	w.API.Script(standin.Anthropic, standin.Shell("touch cart$((2)).go # a-dead-end"), standin.Reply("reply-1"), standin.Reply("reply-2"))
	first, _ := round(w, "Fix the cart.", "--round", "1")
	old := first.Event.SessionID
	round(w, "instruction-2", "--resume", old, "--round", "2")

	clean, requests := round(w, "instruction-3", "--resume", old, "--round", "3")
	harness.AssertContains(t, promptOf(requests[0]), "Fix the cart.\n", "> reply-2", "?? cart2.go", "\ninstruction-3")
	assertLacks(t, string(requests[0].Body), "a-dead-end", "reply-1", "instruction-2")
	if clean.Event.Resumed || clean.Event.SessionID == old || clean.Event.Effort != "xhigh" {
		t.Errorf("round 3: %+v", clean.Event)
	}
	for _, named := range []string{clean.Event.SessionID, old} {
		later, requests := round(w, "instruction-4", "--resume", named, "--round", "4")
		if !later.Event.Resumed || later.Event.SessionID != clean.Event.SessionID || strings.TrimSpace(promptOf(requests[0])) != "instruction-4" {
			t.Errorf("round 4 was told %q: %+v", promptOf(requests[0]), later.Event)
		}
	}
}
