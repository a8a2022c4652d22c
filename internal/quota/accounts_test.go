package quota

import (
	"testing"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/provider"
)

func TestLatestReadingsGoByTheNamesInEvents(t *testing.T) {
	tracker := NewTracker(state.Dir{Path: t.TempDir()})
	for hop, account := range map[string]string{"first": "team", "second": "team", "third": "a hash of a path"} {
		on := chain.Hop{Name: hop, Account: account, Settings: provider.Settings{Provider: "claude-cli"}}
		if err := tracker.NoteAccount(t.Context(), on, account == "team"); err != nil {
			t.Fatal(err)
		}
		if err := tracker.AddReadings(t.Context(), account, []provider.QuotaWindow{{Name: "seven_day", UsedRatio: 0.5, ReadAt: time.Now()}}); err != nil {
			t.Fatal(err)
		}
	}
	latest, err := tracker.LatestReadings(t.Context())
	if err != nil || len(latest) != 2 || len(latest[share.Account{Name: "team"}]) != 1 || len(latest[share.Account{Provider: "claude-cli"}]) != 1 {
		t.Errorf("got %v, %v", latest, err)
	}
}
