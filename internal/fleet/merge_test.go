package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

var noon = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)

// fields is an account's hash.
type fields map[string]string

func (f fields) snapshot(at clock) snapshot {
	var flat []string
	for field, value := range f {
		flat = append(flat, field, value)
	}
	return readSnapshot("team", flat, at)
}

func (f fields) take(owed changes) {
	for change := range slices.Chunk(owed, 3) {
		f[change[0].(string)] = fmt.Sprintf("%d %s", change[1:]...)
	}
}

type pod struct {
	ahead  time.Duration
	local  chain.Cooldowns
	agreed map[string]version
}

func (p *pod) clock(now time.Time) clock { return clock{store: now.UnixMilli(), pod: now.Add(p.ahead)} }

func (p *pod) meetLimit(now time.Time) {
	p.local = chain.Cooldowns{{Account: "team", Hop: "claude", Until: noon.AddDate(0, 0, 5), NextProbe: now.Add(p.ahead + 30*time.Minute)}}
}

func (p *pod) sync(store fields, now time.Time) (owed int) {
	m := mergeCooldowns(p.local, p.agreed, store.snapshot(p.clock(now)))
	p.local, p.agreed = m.local, m.agreed
	store.take(m.owed)
	return len(m.owed)
}

func TestPodsWithAnyClocksAgreeOnTheLastChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pods, store, now, cooling := make([]pod, 3), fields{}, noon, false
		for i := range pods {
			pods[i].ahead = time.Duration(rapid.IntRange(-86400, 86400).Draw(t, "ahead")) * time.Second
		}
		for range rapid.IntRange(1, 30).Draw(t, "steps") {
			now = now.Add(time.Second)
			p := &pods[rapid.IntRange(0, 2).Draw(t, "pod")]
			p.sync(store, now)
			switch rapid.IntRange(0, 3).Draw(t, "step") {
			case 0:
				p.meetLimit(now)
				cooling = true
			case 1:
				p.local, cooling = nil, false
			case 2: // the store is emptied, and each pod comes by
				clear(store)
				for _, i := range rapid.Permutation([]int{0, 1, 2}).Draw(t, "order") {
					pods[i].sync(store, now)
				}
			}
			p.sync(store, now)
		}
		probes := map[time.Time]bool{}
		for i := range pods {
			p := &pods[i]
			if owed := p.sync(store, now); owed > 0 || (len(p.local) == 1) != cooling {
				t.Fatalf("pod %d owes %d and has %v; cooling = %t", i, owed, p.local, cooling)
			}
			for _, cooldown := range p.local {
				probes[cooldown.NextProbe.Add(-p.ahead)] = true
			}
		}
		if len(probes) > 1 {
			t.Fatalf("the probe is due at %v", slices.Collect(maps.Keys(probes)))
		}
	})
}

func TestACooldownThatWasNotSentCountsOnlyIfItIsLaterThanAClear(t *testing.T) {
	for met, want := range map[time.Duration]int{-time.Minute: 0, time.Minute: 1} {
		p, store := pod{ahead: time.Hour}, fields{cooldownField: fmt.Sprint(noon.UnixMilli(), " {}")}
		p.meetLimit(noon.Add(met))
		if p.sync(store, noon.Add(time.Hour)); len(p.local) != want {
			t.Errorf("met %v after the clear: %v", met, p.local)
		}
	}
}

func TestAFastClockEndsACooldownOnlyForItself(t *testing.T) {
	slow, fast, store := pod{}, pod{ahead: 6 * 24 * time.Hour}, fields{}
	slow.meetLimit(noon)
	for _, p := range []*pod{&slow, &fast, &fast, &slow} {
		p.sync(store, noon)
	}
	if len(slow.local) != 1 || len(fast.local) != 0 {
		t.Errorf("slow: %v, fast: %v", slow.local, fast.local)
	}
}

func TestAReadingKeepsItsAgeOnAnotherClock(t *testing.T) {
	writer, reader := (&pod{ahead: time.Hour}).clock(noon), (&pod{ahead: -time.Hour}).clock(noon)
	var owed changes
	owed.addReading(provider.QuotaWindow{Name: "five_hour", UsedRatio: 0.4, ReadAt: writer.pod.Add(-time.Minute)}, writer)
	store := fields{}
	store.take(owed)
	own := []provider.QuotaWindow{{Name: "five_hour", UsedRatio: 0.3, ReadAt: reader.pod.Add(-2 * time.Minute)}}
	read := store.snapshot(reader).readings
	if news := newerReadings(read, own, reader.pod); len(news) != 1 || reader.pod.Sub(news[0].ReadAt) != time.Minute {
		t.Errorf("the news is %v", news)
	}
	if owed := newerReadings(own, read, reader.pod); len(owed) > 0 {
		t.Errorf("the older reading is sent: %v", owed)
	}
}

func TestFieldsThatCannotBeTrueAreLeftOut(t *testing.T) {
	now := strconv.FormatInt(noon.UnixMilli(), 10)
	bad := fields{
		"cooldown:a": "", "cooldown:b": now + " [", "cooldown:c": now + ` {"until":"2099-01-01T00:00:00Z"}`, "cooldown:d": now + "0 {}",
		"cooldown:e": now + ` {"hop":"\u001b[2J"}`, "cooldown:" + strings.Repeat("f", 300): now + " {}",
		"reading:a": now + " {}", "reading:b": now + ` {"usedRatio":-1}`, "reading:": now + ` {"usedRatio":1}`, "reading:\n": now + ` {"usedRatio":1}`,
	}
	if got := bad.snapshot(new(pod).clock(noon)); got.unsound != len(bad) || len(got.cooldowns)+len(got.readings) > 0 {
		t.Errorf("%+v", got)
	}
}
