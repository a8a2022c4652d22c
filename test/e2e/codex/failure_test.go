package codex

import (
	"os"
	"slices"
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestAModelsOwnLimitLeavesTheAccountToAnother(t *testing.T) {
	w := newWorld(t, harness.Map{"providers": harness.Map{"luna": harness.Map{"provider": "codex-cli", "model": "gpt-6-luna"}}})
	w.API.Script(standin.OpenAI, standin.Shell("echo once >>log"), standin.Step{Fault: standin.ModelQuota})

	result, requests := exactRun(w)

	last := requests[len(requests)-1]
	if result.Event.FallbackReason != "quota" || last.Model != "gpt-6-luna" || !strings.Contains(string(last.Body), "echo once") {
		t.Errorf("the last request was on %s, and the event is %+v", last.Model, result.Event)
	}
}

func TestGivesUpOnARefusedConnection(t *testing.T) {
	w := newWorld(t, harness.Map{"maxRetries": 2})
	w.Write(w.CodexHome+"/config.toml", strings.Replace(w.API.CodexConfig(), w.API.URL, "http://"+harness.FreeAddress(t), 1))

	if event := w.Run("Work.").Exits(75).Result().Event; event.Reason != "network" || !event.Exact {
		t.Errorf("the event is %+v", event)
	}
}

func TestCountsNothingOfASessionThatIsOpenElsewhere(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.OpenAI, standin.Shell("true"), standin.Fail(standin.Stall))
	holder := w.StartRun("Work.")
	session, _ := holder.AwaitLive("CLI_PROGRESS")["sessionId"].(string)
	w.AwaitRequests(2)
	w.Env["LAUNCHER_STATE_DIR"] = w.Path("other-state") // which knows of no run to wait for

	result := w.Run("Go on.", "--resume", session).Exits(1).Result()

	if result.Event.Reason != "crashed" || !strings.Contains(result.Error, "active writer") || result.Event.OutputTokens != 0 {
		t.Errorf("got %+v", result)
	}
	holder.Signal(os.Interrupt).Wait()
}

func TestARejectedHistoryStartsAnew(t *testing.T) {
	w := newWorld(t, nil)
	first, _ := exactRun(w)
	w.API.Script(standin.OpenAI, standin.Step{Fault: standin.RejectHistory})

	result, requests := exactRun(w, "--resume", first.Event.SessionID, "--fresh-prompt-file", w.Write("fresh", "From the top."))

	texts := requests[len(requests)-1].UserTexts
	id := result.Event.SessionID
	if id == "" || id == first.Event.SessionID || !strings.HasPrefix(texts[len(texts)-1], "From the top.") || slices.Contains(texts, "Work.") {
		t.Errorf("session %q after %q was sent %q", id, first.Event.SessionID, texts)
	}
}

func TestNeverStartsOnAnIDThatItWouldIgnore(t *testing.T) {
	w := newWorld(t, nil)

	event := w.Run("Go on.", "--resume", "not-a-thread").Exits(1).Result().Event

	if event.Reason != "session_lost" || len(w.API.Requests()) > 0 {
		t.Errorf("reason %q after %d requests", event.Reason, len(w.API.Requests()))
	}
}
