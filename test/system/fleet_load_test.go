//go:build system

package system

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/fleet"
	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/test/harness"
)

const launchers = 200

func (v *valkey) logLoad(what string) {
	info := fmt.Sprintf("%s", v.do("INFO", "all"))
	figures := regexp.MustCompile(`(?m)^(total_net_(in|out)put_bytes|total_connections_received|total_commands_processed|used_memory|cmdstat_eval\w*):[^\r]*`)
	v.t.Logf("%s: %s", what, strings.Join(figures.FindAllString(info, -1), "; "))
	v.do("CONFIG", "RESETSTAT")
}

func TestFleetOf200LaunchersLosesNoEvent(t *testing.T) {
	store := startValkey(t)
	w := store.join(harness.NewOnFake(t, "FAKE_TURNS=2"), "a")
	store.logLoad("empty")
	var ledgers []string
	var runs []*harness.Process
	as := func(i int) { w.Env["LAUNCHER_STATE_DIR"] = w.Path(fmt.Sprint("state-", i)) }
	for i := range launchers {
		as(i)
		ledgers, runs = append(ledgers, w.Env["LAUNCHER_STATE_DIR"]+"/ledger.jsonl"), append(runs, w.StartRun("The task."))
	}
	late := slices.DeleteFunc(runs, func(run *harness.Process) bool { return len(run.Exits(0).Result().Warnings) == 0 })
	store.logLoad(fmt.Sprintf("after %d runs, of which %d warned and %d sent their event", launchers, len(late), store.events()))
	for i := range launchers {
		as(i)
		settle(w)
	}
	store.logLoad("after a flush of each")
	assertHolds(t, w, ledgers...)
}

func TestFleetOf200LetsOneProbeAndKeepsTheLatestReading(t *testing.T) {
	store, now := startValkey(t), time.Now()
	store.putCooldownWithProbeDue("team", now)
	var links []*fleet.Link
	var pods []*fleet.Store
	for i := range launchers {
		dir := state.Dir{Path: t.TempDir()}
		pod, err := fleet.Open(store.url(), dir)
		if err != nil {
			t.Fatal(err)
		}
		link := pod.Link(func(string) {})
		defer link.Close()
		link.Join("team")
		readAt := now.Add(time.Duration(i-launchers) * 2 * time.Second).Truncate(time.Second)
		reading := provider.QuotaWindow{Name: "five_hour", UsedRatio: float64(i) / 1000, ReadAt: readAt}
		if err := quota.NewTracker(dir).AddReadings(t.Context(), "team", []provider.QuotaWindow{reading}); err != nil {
			t.Fatal(err)
		}
		links, pods = append(links, link), append(pods, pod)
	}

	var claims atomic.Int32
	var all sync.WaitGroup
	for i, link := range links {
		all.Go(func() {
			claimed := link.Swap(func(known chain.Cooldowns) chain.Cooldowns {
				known = slices.Clone(known)
				if len(known) == 1 && known[0].NextProbe.Before(time.Now()) {
					known[0].NextProbe, known[0].Hop = time.Now().Add(30*time.Minute).UTC(), fmt.Sprint("pod-", i)
				}
				return known
			})
			if claimed {
				claims.Add(1)
			}
			if err := pods[i].SyncAll(t.Context(), func(warning string) { t.Error(warning) }); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	// On a busy machine the winner may run out of patience before it hears that it has won.
	if claims.Load() > 1 {
		t.Errorf("%d pods won the probe", claims.Load())
	}
	t.Logf("claims heard in time: %d", claims.Load())
	harness.AssertContains(t, store.dump(), `"hop":"pod-`, `"usedRatio":0.199`)
}
