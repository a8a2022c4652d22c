// Package handoff tests, through the built launcher, what a hop is told of work that it takes over.
package handoff

import (
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

const opus, sol = "claude-opus-5-5", "gpt-6.1-sol"

func TestMain(m *testing.M) { harness.Main(m) }

// newLane has Claude and then Codex, with more keys laid over llm.
func newLane(t *testing.T, more harness.Map) *harness.World {
	t.Parallel()
	w := harness.New(t)
	more["provider"], more["model"], more["dangerouslyBypassApprovalsAndSandbox"] = "claude-cli", opus, true
	if more["providers"] == nil {
		more["providers"] = harness.Map{"codex-cli": harness.Map{"model": sol}}
	}
	w.LLM(more)
	return w
}

// round does a run that must complete and be exact, and returns it with its main loop's requests.
func round(w *harness.World, prompt string, flags ...string) (harness.Result, []standin.Request) {
	w.T.Helper()
	before, mainBefore := len(w.API.Requests()), len(w.MainRequests())
	result := w.Run(prompt, flags...).Exits(0).Result()
	w.AssertExact(result.Event, w.API.Requests()[before:])
	return result, w.MainRequests()[mainBefore:]
}

func last(requests []standin.Request) standin.Request { return requests[len(requests)-1] }

func promptOf(request standin.Request) string { return request.UserTexts[len(request.UserTexts)-1] }

func assertLacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in: %.3000s", part, text)
		}
	}
}
