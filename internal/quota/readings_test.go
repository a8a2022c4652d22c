package quota

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
)

type readings = []provider.QuotaWindow

var noon = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)

func TestReadingsThatCannotBeTrueAreLeftOut(t *testing.T) {
	got := Sound(readings{
		{Name: "a", UsedRatio: math.NaN()}, {Name: "b", UsedRatio: -1}, {UsedRatio: 1},
		{Name: "c", ResetsAt: noon.AddDate(9000, 0, 0)}, {Name: "overage", UsedRatio: 1.2},
	}, noon)
	if diff := cmp.Diff(readings{{Name: "overage", UsedRatio: 1.2, ReadAt: noon}}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheLaterReadingWinsUnlessItsClockRanAhead(t *testing.T) {
	at := func(name string, minutes int) provider.QuotaWindow {
		return provider.QuotaWindow{Name: name, ReadAt: noon.Add(time.Duration(minutes) * time.Minute)}
	}
	got := Newest(readings{at("a", -1), at("b", -3), at("c", 60), at("d", -9)}, readings{at("a", -2), at("b", -2), at("c", -2)}, noon)
	if diff := cmp.Diff(readings{at("a", -1), at("b", -2), at("c", -2), at("d", -9)}, got); diff != "" {
		t.Error(diff)
	}
}

func TestARefusalFillsOnlyTheOneWindowThatEndsWithIt(t *testing.T) {
	known := readings{{Name: "five_hour", UsedRatio: 0.32, ResetsAt: noon}, {Name: "seven_day", UsedRatio: 0.5, ResetsAt: noon.AddDate(0, 0, 2)}}
	if diff := cmp.Diff(readings{{Name: "five_hour", UsedRatio: 1, ResetsAt: noon}}, FilledBy(noon.Add(time.Second), known)); diff != "" {
		t.Error(diff)
	}
	known[1].ResetsAt = noon
	for _, lifts := range []time.Time{noon, noon.Add(time.Hour), {}} {
		if got := FilledBy(lifts, known); got != nil {
			t.Errorf("a limit that lifts at %v filled %v", lifts, got)
		}
	}
}

func TestAReadingThatHasNotMovedIsNewsOnceAMinute(t *testing.T) {
	after := func(wait time.Duration, used float64) readings {
		return readings{{Name: "five_hour", UsedRatio: used, ReadAt: noon.Add(wait)}}
	}
	known := after(0, 0.1)
	soon, late, moved := AreNews(after(time.Second, 0.1), known), AreNews(after(time.Minute, 0.1), known), AreNews(after(0, 0.2), known)
	if soon || !late || !moved {
		t.Errorf("news after a second: %t, after a minute: %t, after a move: %t", soon, late, moved)
	}
}
