package claude

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestAnOverloadThatTheCLIDoesNotRetryIsResumed(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"claude-cli", "claude-tmux"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.LLM(harness.Map{"provider": name, "model": "claude-opus-5-5", "maxRetries": 1})
			w.API.Script(standin.Anthropic, standin.Step{Fault: standin.Overloaded, Header: map[string]string{"X-Should-Retry": "false"}})

			result := w.Run("Work.").Exits(0).Result()

			if diff := cmp.Diff([]any{"Done.", 2}, []any{result.Text, len(w.MainRequests())}); diff != "" {
				t.Errorf("text and requests (-want +got):\n%s", diff)
			}
			w.AssertExact(result.Event, w.API.Requests())
		})
	}
}
