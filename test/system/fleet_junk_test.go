//go:build system

package system

import (
	"strings"
	"testing"

	"rig.internal/launcher/test/harness"
)

func TestFleetNamesAKeyOfTheWrongType(t *testing.T) {
	store := startValkey(t)
	w := store.join(harness.NewOnFake(t), "a")
	for _, key := range []string{"launcher:v1:accounts", "launcher:v1:events", "launcher:v1:totals"} {
		store.do("SET", key, "junk")
		harness.AssertContains(t, w.Launcher("quota", "--fleet").Exits(1).Stderr(), key+" is a string", "delete that key")
		store.do("DEL", key)
	}
}

func TestFleetGoesOnPastOneAccountsJunk(t *testing.T) {
	store := startValkey(t)
	spoiled, limited := store.join(harness.NewOnFake(t), "a"), store.join(harness.NewOnFake(t, "FAKE_END=quota"), "b")
	limited.Run("The task.").Exits(75)
	settle(limited)
	const key = "launcher:v1:account:a-first" // it sorts before the other pod's
	store.do("SET", key, "junk")
	store.do("ZADD", "launcher:v1:accounts", 1, "a-first")
	harness.AssertContains(t, spoiled.Launcher("cooldown").Exits(0).Stdout(), "of another pod")
	report := spoiled.Launcher("quota", "--fleet").Exits(0)
	harness.AssertContains(t, report.Stdout(), "100%")
	harness.AssertContains(t, report.Stderr(), key+" is a string")

	store.do("SET", "launcher:v1:account:"+limited.Ledger()[0].Hops[0].Account, "junk")
	harness.AssertAttempts(t, limited.Run("The task.").Exits(75).Result().Event, "claude-cli:skipped/cooldown")
	harness.AssertContains(t, limited.Launcher("flush").Exits(75).Stdout(), "delete that key")
	assertHolds(t, spoiled, ledgerOf(limited))
}

func TestFleetKeepsItsEventsWhateverItsTotalsHold(t *testing.T) {
	store := startValkey(t)
	w := store.join(harness.NewOnFake(t), "a")
	w.Run("The task.").Exits(0)
	for field, junk := range map[string]string{"bytes": "nan", "maxBytes": "-1", "droppedUntil": "99999999999999", "lostAt": "99999999999999"} {
		store.do("HSET", "launcher:v1:totals", field, junk)
		w.Run("The task.").Exits(0)
		if all := w.Launcher("events", "--fleet").Exits(0); strings.Count(all.Stdout(), "\n") != len(w.Ledger()) || all.Stderr() != "" {
			t.Errorf("with %s at %s: %s", field, junk, all)
		}
	}
}

func TestFleetSaysHowToGiveThePassword(t *testing.T) {
	store := startValkey(t)
	w := harness.NewOnFake(t)
	for credential, want := range map[string]string{"": "needs a password", ":dummy-wrong@": "refused the user or password"} {
		w.Env["LAUNCHER_FLEET_URL"] = "redis://" + credential + store.address
		harness.AssertContains(t, w.Launcher("usage", "--fleet").Exits(1).Stderr(), want, "LAUNCHER_FLEET_URL")
	}
}
