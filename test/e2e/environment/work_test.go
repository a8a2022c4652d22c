package environment

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestAnInheritedIssueGoesOnlyWithItsRepo(t *testing.T) {
	w := newWorld(t)
	w.UseAPIKeys()
	w.Env["CONDUCTOR_REPO"], w.Env["CONDUCTOR_ISSUE_NUMBER"] = "acme/shop", "#7"
	w.Character(harness.Map{
		"mcpServers": harness.Map{"tools": harness.Map{"command": harness.Program(t, "test/mcpserver")}},
		"llm":        harness.Map{"provider": "anthropic", "model": opus},
	})
	for repo, want := range map[string][]any{"acme/shop": {7, "7"}, "acme/other": {0, ""}} {
		w.API.Script(standin.Anthropic, standin.Shell("env >tool"))
		event := w.Run("Look.", "--repo", repo).Exits(0).Result().Event
		if diff := cmp.Diff(want, []any{event.IssueNumber, savedEnv(w, "tool")["CONDUCTOR_ISSUE_NUMBER"]}); diff != "" {
			t.Errorf("%s: the issue of the event and of the tool (-want +got):\n%s", repo, diff)
		}
	}
}
