package faults

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
	"rig.internal/launcher/usage"
)

func TestRunsSucceedWithTheConductorDownAndFlushDeliversLater(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	w.Env["CONDUCTOR_BASE_URL"] = "http://" + harness.FreeAddress(t)
	w.Run("Refused.").Exits(0)
	w.Env["CONDUCTOR_BASE_URL"] = w.Conductor.URL
	for _, answer := range []standin.Answer{{Down: true}, {Status: 503}, {Status: 503, Hold: make(chan struct{})}} {
		w.Conductor.Always(answer)
		w.Run("Work.").Exits(0)
	}
	w.Conductor.Always(standin.Answer{Down: true})
	w.Launcher("flush").Exits(75)
	if metrics := w.Launcher("metrics").Exits(0).Stdout(); !regexp.MustCompile(`(?m)^launcher_outbox_pending\{.*\} 4$`).MatchString(metrics) {
		t.Errorf("the metric does not count four events")
	}

	w.Conductor.Always(standin.Answer{})
	w.Launcher("flush").Exits(0)
	w.Launcher("flush").Exits(0)
	times := map[string]int{}
	for _, event := range w.Delivered() {
		times[event.EventID]++
	}
	ledger := w.Ledger()
	for _, event := range ledger {
		if times[event.EventID] != 1 || len(ledger) != 4 {
			t.Errorf("event %s, one of %d, was delivered %d times", event.EventID, len(ledger), times[event.EventID])
		}
	}
}

func TestRetryAfterOutlivesTheLauncher(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	w.Conductor.Next(standin.Answer{Status: http.StatusTooManyRequests, RetryAfter: time.Hour})
	w.Run("One.").Exits(0)
	w.Run("Two.").Exits(0)
	if posts := len(w.Conductor.Posts()); posts != 1 {
		t.Errorf("%d posts, though the conductor asked for an hour's rest", posts)
	}
}

func TestARefusedEventIsSetAsideAndCanBeSentAgain(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	w.Conductor.Next(standin.Answer{Status: http.StatusBadRequest})
	refused := w.Run("One.").Exits(0).Result().Event.EventID
	w.Run("Two.").Exits(0)
	if report := w.Launcher("flush").Exits(0).Stdout(); !strings.Contains(report, refused) || !strings.Contains(report, "400") {
		t.Errorf("flush does not name the event and its cause")
	}
	w.Launcher("flush", "--requeue").Exits(0)
	if delivered := w.Delivered(); len(delivered) != 2 || delivered[1].EventID != refused {
		t.Errorf("delivered %+v", delivered)
	}
}

func TestOnlyListedLiveEventsReachTheConductor(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t, "FAKE_TURNS=5", "LAUNCHER_CONDUCTOR_EVENTS=CLI_STARTED,CLI_PROGRESS")
	server := w.Serve()
	// Live events are posted in order, so the second run's start shows that all of the first run's are in.
	server.Run(harness.Map{"prompt": "One."})
	server.Run(harness.Map{"prompt": "Two."})
	harness.Eventually(t, "both runs' CLI_STARTED", func() bool { return len(w.Conductor.Accepted("CLI_STARTED")) == 2 })

	var live []string
	for _, post := range w.Conductor.Posts() {
		if post.Type != usage.EventType {
			live = append(live, post.Type)
		}
	}
	// Four tool calls make one CLI_PROGRESS, and CLI_COMPLETED is not listed.
	want := []string{"CLI_STARTED", "CLI_PROGRESS", "CLI_STARTED"}
	if diff := cmp.Diff(want, live[:min(len(live), len(want))]); diff != "" {
		t.Errorf("live events (-want +got):\n%s", diff)
	}
}

func TestARunSendsLiveEventsWhileItWorks(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t, "LAUNCHER_CONDUCTOR_EVENTS=CLI_STARTED,CLI_PROGRESS")
	run := w.StartBusyFake()
	run.Await("CLI_PROGRESS at the conductor", func() bool { return len(w.Conductor.Accepted("CLI_PROGRESS")) > 0 })
	w.Write("gate", "")
	run.Exits(0)
	if started := len(w.Conductor.Accepted("CLI_STARTED")); started != 1 {
		t.Errorf("%d CLI_STARTED events, want 1", started)
	}
}

func TestFlushAndServeRemoveExpiredReplies(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(*harness.World){
		"flush": func(w *harness.World) { w.Launcher("flush").Exits(0) },
		"serve": func(w *harness.World) { w.Serve() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewOnFake(t)
			w.Write("state/format", "1\n") // and no ledger, as after an operator has archived it
			stale := []string{"state/results/reply.json", "state/outbox/.half-written.json123"}
			for _, file := range stale {
				if err := os.Chtimes(w.Write(file, "{}"), time.Time{}, time.Now().Add(-25*time.Hour)); err != nil {
					t.Fatal(err)
				}
			}
			next(w)
			harness.Eventually(t, "the old files to go", func() bool { return !slices.ContainsFunc(stale, w.Exists) })
		})
	}
}

func TestTheStateDirectoryIsPrivate(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	w.Conductor.Next(standin.Answer{Status: http.StatusBadRequest}, standin.Answer{Down: true})
	w.Run("One.", "--run-id", "one", "--task", "task").Exits(0)
	w.Run("Two.").Exits(0)
	w.StartBusyFake()
	err := filepath.WalkDir(w.State, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, gone := entry.Info(); gone == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAStateDirectoryThatCannotExistIsAWarning(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	w.Env["LAUNCHER_STATE_DIR"] = w.Write("a-file", "") + "/state"
	w.AssertRunsWithoutState()
}

func TestATextLogHasTheEventOnlyIfTheLedgerRefusedIt(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	if log := w.Run("Work.", "--log-format", "text").Exits(0).Stderr(); strings.Contains(log, "TOKEN_USAGE") {
		t.Errorf("the log repeats the ledger's event:\n%s", log)
	}
	w.Env["LAUNCHER_STATE_DIR"] = w.Write("a-file", "") + "/state"
	log := w.Write("job.log", w.Run("Work.", "--log-format", "text").Exits(0).Stderr())
	w.Env["LAUNCHER_STATE_DIR"] = w.State
	harness.AssertContains(t, w.Launcher("usage", log).Exits(0).Stdout(), "1 run,")
}
