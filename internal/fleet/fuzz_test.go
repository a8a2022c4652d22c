package fleet

import (
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/test/fuzzfile"
	"rig.internal/launcher/usage"
)

// FuzzStoreAnswers holds that nothing in the store can cool an account down for good, or add more than one line to a ledger.
func FuzzStoreAnswers(f *testing.F) {
	f.Add("cooldown:opus", `1796126400000 {"hop":"a","until":"2026-12-01T15:00:00Z","nextProbe":"2026-12-01T12:30:00Z"}`)
	f.Add("reading:five_hour", `1796126400000 {"usedRatio":0.4,"resetsAt":"2026-12-01T15:00:00Z"}`)
	f.Add("", `1796126400000 e {"type":"TOKEN_USAGE","schemaVersion":1,"eventId":"e","timestamp":"2026-12-01T12:00:00Z"}`)
	f.Fuzz(func(t *testing.T, field, value string) {
		account := fields{field: value}.snapshot(clock{store: noon.UnixMilli(), pod: noon})
		for _, read := range account.cooldowns {
			if read.Cooldown.Until.After(noon.Add(cooldownLife + maxAhead*time.Millisecond)) {
				t.Errorf("took %+v", read)
			}
		}
		for _, read := range account.readings {
			if !share.CanBeTrue(read, noon) || read.ReadAt.After(noon.Add(maxAhead*time.Millisecond)) {
				t.Errorf("took %+v", read)
			}
		}

		var ledger strings.Builder
		e := exporter{out: &ledger}
		if err := e.write(value); err != nil || strings.Count(ledger.String(), "\n")+e.damaged != 1 {
			t.Errorf("wrote %q, and counted %d as damaged: %v", &ledger, e.damaged, err)
		}
	})
}

// FuzzURL holds that an error quotes nothing, and that an address prints as itself less its credential.
func FuzzURL(f *testing.F) {
	for _, text := range []string{"redis://store.test", "rediss://user:p%40ss@store.test:6380/2", "redis://secret@[::1]/", "redis://:a/b@store.test"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := ParseURL(text)
		if err != nil {
			if problem, _, _ := strings.Cut(err.Error(), ";"); !strings.HasPrefix(problem, Variable) || strings.ContainsAny(problem, `":@/`) {
				t.Errorf("refused with %q", err)
			}
			return
		}
		shown := address.String()
		if strings.ContainsAny(shown, "[%") || len(shown) > maxURLBytes { // an IPv6 zone prints unescaped
			return
		}
		address.user, address.password = "", ""
		if again, err := ParseURL(shown); err != nil || again != address {
			t.Errorf("%#v prints as %s, which is %#v: %v", address, shown, again, err)
		}
	})
}

// FuzzProgressDocument holds that no record of what was sent keeps a ledger from being read.
func FuzzProgressDocument(f *testing.F) {
	for _, document := range fuzzfile.Released(f, "totals", "fleet events") {
		f.Add(document)
	}
	f.Add([]byte(`{"format":1,"value":{"offsets":{"a":-1}}}`))
	store := &Store{dir: state.Dir{Path: f.TempDir()}}
	file := fuzzfile.Of(f, store.progress())
	present := ledger{Ledger: store.dir.Ledger()}
	if err := present.Append(&usage.Event{Type: usage.EventType, SchemaVersion: usage.SchemaVersion, EventID: "e", Timestamp: time.Now()}); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, content)
		known, _, _ := store.progress().Get()
		for _, offset := range known.Offsets {
			if _, _, next, err := (sender{}).batch(present, offset); err != nil || next != max(offset, present.Size()) {
				t.Errorf("from %d it read to %d: %v", offset, next, err)
			}
		}
	})
}

// FuzzAgreementDocument holds that no record of the last merge costs the pod a cooldown that only it knows of.
func FuzzAgreementDocument(f *testing.F) {
	for _, document := range fuzzfile.Released(f, "limits", "fleet cooldowns") {
		f.Add(document)
	}
	f.Add([]byte(`{"format":1,"value":{"team":{"":{"stamp":-5},"opus":{"stamp":9223372036854775807}}}}`))
	store := &Store{dir: state.Dir{Path: f.TempDir()}}
	file := fuzzfile.Of(f, store.agreement())
	f.Fuzz(func(t *testing.T, content []byte) {
		file.Set(t, content)
		known, _, _ := store.agreement().Get()
		for account, agreed := range known {
			local := chain.Cooldowns{{Account: account, Hop: "a", Until: noon.Add(time.Hour), NextProbe: noon.Add(time.Minute)}}
			m := mergeCooldowns(local, agreed, snapshot{account: account, clock: clock{store: noon.UnixMilli(), pod: noon}})
			if agreed[""].Cooldown != local[0] && (m.agreed[""].Cooldown != local[0] || inForce(m.local, account, noon)[""] != local[0] || len(m.owed) == 0) {
				t.Errorf("merged into %+v", m)
			}
		}
	})
}
