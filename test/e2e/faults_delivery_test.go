package e2e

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

	"rig.internal/launcher/test/harness"
	"rig.internal/launcher/test/standin"
)

func TestFaultsRunsSucceedWithTheConductorDownAndFlushDeliversLater(t *testing.T) {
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

func TestFaultsRetryAfterOutlivesTheLauncher(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	w.Conductor.Next(standin.Answer{Status: http.StatusTooManyRequests, RetryAfter: time.Hour})
	w.Run("One.").Exits(0)
	w.Run("Two.").Exits(0)
	if posts := len(w.Conductor.Posts()); posts != 1 {
		t.Errorf("%d posts, though the conductor asked for an hour's rest", posts)
	}
}

func TestFaultsARefusedEventIsSetAsideAndCanBeSentAgain(t *testing.T) {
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

func TestFaultsOnlyListedLiveEventsReachTheConductor(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t, "FAKE_TURNS=5", "LAUNCHER_CONDUCTOR_EVENTS=CLI_STARTED,CLI_PROGRESS")
	w.Run("Work.").Exits(0)
	for eventType, want := range map[string][2]int{"CLI_STARTED": {1, 1}, "CLI_PROGRESS": {0, 1}, "CLI_COMPLETED": {0, 0}} {
		if got := len(w.Conductor.Accepted(eventType)); got < want[0] || got > want[1] {
			t.Errorf("%d %s events, want %d to %d", got, eventType, want[0], want[1])
		}
	}
}

func TestFaultsEveryRunOfAServerSendsItsLiveEvents(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t, "LAUNCHER_CONDUCTOR_EVENTS=CLI_STARTED")
	server := w.Serve()
	server.Run(harness.Map{"prompt": "One."})
	server.Run(harness.Map{"prompt": "Two."})
	harness.Eventually(t, "both runs' CLI_STARTED", func() bool { return len(w.Conductor.Accepted("CLI_STARTED")) == 2 })
}

func TestFaultsFlushAndServeRemoveExpiredReplies(t *testing.T) {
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

func TestFaultsTheStateDirectoryIsPrivate(t *testing.T) {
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

func TestFaultsAStateDirectoryThatCannotExistIsAWarning(t *testing.T) {
	t.Parallel()
	w := harness.NewOnFake(t)
	w.Env["LAUNCHER_STATE_DIR"] = w.Write("a-file", "") + "/state"
	w.AssertRunsWithoutState()
}
