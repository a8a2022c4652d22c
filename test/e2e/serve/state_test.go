package serve

import (
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
)

func TestTwoLaunchersShareARun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	release := holdReply(w, "Once.")
	owner, other := startServer(t, w), startServer(t, w)
	request := harness.Map{"prompt": "Do it.", "runId": "r1"}
	first := owner.stream(request)
	awaitModelCall(w)

	if state := other.expect(200, "GET", "/v1/runs/r1", nil); state["state"] != "running" {
		t.Errorf("the other launcher sees %v", state)
	}
	other.refuse(409, "DELETE", "/v1/runs/r1", nil, "another launcher")
	other.refuse(409, "POST", "/v1/runs", harness.Map{"prompt": "Another.", "runId": "r1"}, "prompt")
	second := other.Post(request)
	other.AwaitStderr("waiting for another run")
	release()
	joined := decodeResult(t, other.check(200, "POST", "/v1/runs", <-second))
	if joined.Event.EventID != first.result().Event.EventID || len(w.MainRequests()) != 1 {
		t.Errorf("got %+v after %d model calls, want the owner's run", joined, len(w.MainRequests()))
	}
}

func TestWithAStateDirectoryThatCannotBeMade(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Env["LAUNCHER_STATE_DIR"] = w.Write("file", "") + "/state"
	stderr := w.Launcher("serve", "--listen", "127.0.0.1:0", "--metrics-listen", "127.0.0.1:0").Exits(1).Stderr()
	if !strings.Contains(stderr, "LAUNCHER_API_TOKEN") {
		t.Errorf("with nowhere to keep a token, it says %q", stderr)
	}

	s := startServer(t, w)
	request := harness.Map{"prompt": "Do it.", "runId": "r1"}
	first, again := s.run(request), s.run(request)
	if len(first.Warnings) != 2 || again.Event.EventID != first.Event.EventID || len(w.MainRequests()) != 1 || len(w.Delivered()) != 1 {
		t.Errorf("warnings %q, want one of the state and one of the record; %d model calls and %d deliveries, want one of each",
			first.Warnings, len(w.MainRequests()), len(w.Delivered()))
	}
	s.Signal(syscall.SIGINT).Exits(0)
}

func TestARunFillsTheSeriesThatStartedAtZero(t *testing.T) {
	t.Parallel()
	for name, model := range map[string]string{"claude-cli": "claude-opus-5-5", "codex-cli": "gpt-6.1-sol", "anthropic": "claude-opus-5-5"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			w.UseAPIKeys()
			w.LLM(harness.Map{"provider": name, "model": model})
			s := startServer(t, w)
			counters := regexp.MustCompile(`(?m)^launcher_\w+_total\{.*\}`)
			before := counters.FindAllString(s.Metrics(), -1)
			s.run(harness.Map{"prompt": "Do it."})
			after := s.Metrics()
			if diff := cmp.Diff(before, counters.FindAllString(after, -1)); diff != "" || metricValue(t, after, "launcher_runs_total", `outcome="completed"`) != 1 {
				t.Errorf("the run is not counted in the series that waited for it:\n%s", diff)
			}
		})
	}
}
