package doctor

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
)

func TestNamesEachRouteAndWhatAHopIsNotGiven(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.LLM(harness.Map{"provider": "codex-cli", "model": "gpt-6.1-sol", "providers": harness.Map{"anthropic": harness.Map{"model": "claude-opus-5-5"}}})
	w.UseAPIKeys()
	delete(w.Env, "ANTHROPIC_BASE_URL")
	w.Env["CODEX_EXEC_SERVER_URL"] = "ws://127.0.0.1:1"
	standIn := strings.TrimPrefix(w.API.URL, "http://")

	for _, command := range [][]string{{"doctor"}, {"run", "--dry-run"}} {
		var report struct{ Hops []struct{ Route string } }
		w.Launcher(append(command, "--output", "json")...).Exits(0).Decode(&report)
		if diff := cmp.Diff([]struct{ Route string }{{standIn}, {""}}, report.Hops); diff != "" {
			t.Errorf("%s (-want +got):\n%s", command, diff)
		}
		text := w.Launcher(command...).Exits(0).Stdout()
		for _, want := range []string{standIn, "the vendor's own", "CODEX_EXEC_SERVER_URL"} {
			assertSays(t, want, text)
		}
	}
}
