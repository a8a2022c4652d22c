package serve

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

// freezer is a tool's detached process. When the launcher that closes its run
// sends it SIGTERM, it freezes that launcher, once.
const freezer = `#!/bin/sh
trap '[ -e closer.pid ] && kill -STOP "$(cat closer.pid)" && mv closer.pid frozen' TERM
touch detached
while :; do sleep 0.05; done
`

// stallDeadRun leaves the run "dead" of a killed server half closed, by a flush
// that is frozen until release is called. It returns the run's session.
func stallDeadRun(t *testing.T, w *harness.World) (session string, release func()) {
	t.Helper()
	detach := fmt.Sprintf("(nohup %s >/dev/null 2>&1 &)", w.Write("freezer", freezer))
	w.API.Script(standin.Anthropic, standin.Shell("set -m; "+detach), standin.Step{Fault: standin.Stall})
	s := startServer(t, w)
	session, _ = s.stream(deadRun).until("CLI_PROGRESS")["sessionId"].(string)
	s.Await("the tool and the next model call", func() bool { return w.Exists("work/detached") && len(w.MainRequests()) == 2 })
	s.Signal(syscall.SIGKILL).Wait()

	closer := w.StartCommand(w.Command("sh", "-c", `echo $$ >closer.pid; exec "$0" flush`, harness.Launcher(t)))
	closer.Await("the flush to be frozen", func() bool { return w.Exists("work/frozen") })
	return session, func() { closer.Signal(syscall.SIGCONT).Wait() }
}

var deadRun = harness.Map{"prompt": "Do it.", "runId": "dead"}

func assertOutcomes(t *testing.T, w *harness.World, want map[string][]usage.Outcome) {
	t.Helper()
	got := map[string][]usage.Outcome{}
	for _, event := range w.Ledger() {
		got[event.RunID] = append(got[event.RunID], event.Outcome)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the ledger's outcomes by run (-want +got):\n%s", diff)
	}
}

func TestARetryThatIsDeletedAfterAKillIsStillOneRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, release := stallDeadRun(t, w)
	s := startServer(t, w)

	// Nothing shows when the retry has arrived, and an earlier DELETE may wait for the dead run; so there are many.
	retry := s.Post(deadRun)
	s.Await("a DELETE to end the retry", func() bool {
		go harness.Fetch(http.MethodDelete, s.URL+"/v1/runs/dead", s.Token, nil) //nolint:errcheck // the retry's answer is what counts
		return len(retry) > 0
	})
	s.check(http.StatusConflict, http.MethodPost, "/v1/runs", <-retry)

	release()
	if outcome := s.run(deadRun).Event.Outcome; outcome != usage.Interrupted {
		t.Errorf("the run comes back as %s", outcome)
	}
	assertOutcomes(t, w, map[string][]usage.Outcome{"dead": {usage.Interrupted}})
}

func TestANewRunDoesNotWaitForADeadRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, release := stallDeadRun(t, w)
	s := startServer(t, w)

	s.run(harness.Map{"prompt": "Do more.", "runId": "new"})
	assertOutcomes(t, w, map[string][]usage.Outcome{"new": {usage.Completed}})

	release()
	assertOutcomes(t, w, map[string][]usage.Outcome{"new": {usage.Completed}, "dead": {usage.Interrupted}})
}

func TestADeadlineCoversTheWaitForADeadRun(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	session, _ := stallDeadRun(t, w)
	w.LLM(harness.Map{"provider": "claude-cli", "model": "claude-opus-5-5", "deadlineMs": 1000})
	calls := len(w.API.Requests())

	// The dead run's usage has to be read before its session grows, so this run does wait.
	event := startServer(t, w).run(harness.Map{"prompt": "Go on.", "resume": session}).Event
	if event.Reason != "deadline" || event.DurationMs < 1000 {
		t.Errorf("the run ended for %q after %d ms, want its deadline, with the wait counted", event.Reason, event.DurationMs)
	}
	if made := len(w.API.Requests()) - calls; made != 0 {
		t.Errorf("%d model calls, want none", made)
	}
}
