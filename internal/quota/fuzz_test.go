package quota

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/test/fuzzfile"
	"rig.internal/launcher/usage"
)

// FuzzLimitsDocuments holds that a fault names its file, and that what is shown is in force and in range.
func FuzzLimitsDocuments(f *testing.F) {
	accounts, cooldowns := fuzzfile.Released(f, "limits", "accounts"), fuzzfile.Released(f, "limits", "cooldowns")
	for i, windows := range fuzzfile.Released(f, "limits", "windows ") {
		f.Add(accounts[i%len(accounts)], cooldowns[i%len(cooldowns)], windows)
	}
	f.Add(accounts[0], cooldowns[0], []byte(`{"format":1,"value":[{"window":"five_hour","usedRatio":-1}]}`))
	dir := state.Dir{Path: f.TempDir()}
	tracker, store := NewTracker(dir), localStore{dir}
	hop := chain.Hop{Name: "claude-cli", Account: "anthropic-03ccce6f550de5f9"}
	files := []fuzzfile.File{fuzzfile.Of(f, tracker.accounts()), fuzzfile.Of(f, store.cooldowns()), fuzzfile.Of(f, store.readings(hop.Account))}
	f.Fuzz(func(t *testing.T, accounts, cooldowns, windows []byte) {
		for i, content := range [][]byte{accounts, cooldowns, windows} {
			files[i].Set(t, content)
		}
		began := time.Now()
		status, statusErr := tracker.StatusOf(t.Context(), hop)
		all, allErr := tracker.Statuses(t.Context())
		active, activeErr := tracker.ActiveCooldowns(t.Context())
		for _, err := range []error{statusErr, allErr, activeErr} {
			if err != nil && !strings.Contains(err.Error(), dir.Path+"/limits/") {
				t.Errorf("%q names no file", err)
			}
		}
		for _, status := range append(all, status) {
			if !status.CooldownUntil.IsZero() && status.CooldownUntil.Before(began) {
				t.Errorf("a cooldown that is over: %+v", status)
			}
			for _, reading := range status.Readings {
				if reading.UsedRatio < 0 || reading.Name == "" {
					t.Errorf("shown: %+v", reading)
				}
			}
		}
		if _, err := json.Marshal([]any{all, status, active}); err != nil {
			t.Errorf("they cannot be shown: %v", err)
		}
	})
}

// FuzzSpendDocument holds that only a newer release's file keeps the day's spend from being counted, and that none makes it negative.
func FuzzSpendDocument(f *testing.F) {
	for _, document := range fuzzfile.Released(f, "limits", "spend ") {
		f.Add(document)
	}
	f.Add([]byte(`{"format":1,"value":{"day":"TODAY","byHop":{"a":0.5},"counted":{"e":true},"offset":3}}`))
	f.Add([]byte(`{"format":1,"value":{"day":"TODAY","byHop":{"a":-1}}}`))
	f.Add([]byte(`{"format":1,"value":{"offset":-1}}`))
	dir := state.Dir{Path: f.TempDir()}
	tracker := NewTracker(dir)
	file := fuzzfile.Of(f, tracker.spend("dev"))
	event := &usage.Event{Type: usage.EventType, SchemaVersion: usage.SchemaVersion, EventID: "e", AgentID: "dev", Timestamp: time.Now().UTC()}
	event.Hops = []usage.Attempt{{Name: "a", Usage: []usage.ModelUsage{{CostUSD: 1}}}}
	if err := dir.Ledger().Append(event); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, bytes.ReplaceAll(content, []byte("TODAY"), []byte(event.Timestamp.Format(time.DateOnly))))
		spend, err := tracker.SpendToday(t.Context(), "dev")
		if err != nil {
			if !strings.Contains(err.Error(), file.Path+": a newer release") {
				t.Errorf("refused with %q", err)
			}
			return
		}
		if spend.Offset != dir.Ledger().Size() || spend.ByHop["a"] < 0 {
			t.Errorf("counted %+v", spend)
		}
	})
}
