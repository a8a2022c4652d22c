package chain

import (
	"path/filepath"
	"regexp"
	"strconv"
	"testing"
	"time"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

// editState rewrites each file in a folder of the state directory, and fails if none changes.
func editState(t *testing.T, w *harness.World, folder string, edit func(string) string) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(w.State, folder, "*.json")) // the pattern is valid
	changed := false
	for _, file := range files {
		before := w.Read(file)
		after := edit(before)
		w.Write(file, after)
		changed = changed || after != before
	}
	if !changed {
		t.Fatalf("nothing to edit in %s", folder)
	}
}

func TestACooldownFromAFastClockIsBounded(t *testing.T) {
	w := newWorld(t, nil)
	w.API.Script(standin.Anthropic, standin.Step{Fault: standin.Quota})
	w.Run("Use it up.", "--no-fallback").Exits(75)
	// The times are as if the clock had been a year ahead, and has since been set right.
	editState(t, w, "limits", func(text string) string {
		return regexp.MustCompile(`\d{4}(-\d\d-\d\dT)`).ReplaceAllString(text, strconv.Itoa(time.Now().AddDate(0, 0, 1).Year()+1)+"$1")
	})

	result := w.Run("Work.", "--no-fallback").Result()
	// No quota lasts longer than a week.
	latest := time.Now().AddDate(0, 0, 9)
	if result.Text != "Done." && (result.RetryAt == nil || result.RetryAt.After(latest)) {
		t.Errorf("want a reply, or a retry by %v; got a retry at %v: %s", latest, result.RetryAt, result.Error)
	}
}

func TestASessionIsResumedInTheHomeThatHasIt(t *testing.T) {
	w := newWorld(t, nil)
	w.Write("second/config.toml", w.API.CodexConfig())
	w.Write("second/auth.json", standin.CodexLogin("second-account"))
	second := harness.Map{"provider": "codex-cli", "env": harness.Map{"CODEX_HOME": w.Path("second")}}
	configure(w, harness.Map{"provider": "codex-cli", "model": sol, "providers": harness.Map{"second": second}})
	session := w.Run("Begin.", "--provider", "second").Exits(0).Result().Event.SessionID

	// With another state directory, only the second home's files know the session.
	w.Env["LAUNCHER_STATE_DIR"] = w.Path("other-state")
	event := w.Run("Go on.", "--resume", session).Exits(0).Result().Event
	if event.Hop != "second" || event.SessionID != session || !event.Resumed {
		t.Errorf("hop %q served session %q, resumed: %t; want the second hop to resume %q", event.Hop, event.SessionID, event.Resumed, session)
	}
}
