package metrics

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

func readingEvent(account string, reading provider.QuotaWindow) *usage.Event {
	event := fallbackEvent(account + reading.ReadAt.String())
	event.Hops[0].Account = account
	event.Hops[0].AddReading(usage.Window(reading.Name), reading.UsedRatio, reading.ResetsAt, reading.ReadAt)
	return event
}

func TestEachAccountHasItsUseAgeResetAndForecast(t *testing.T) {
	t.Parallel()
	c, now := newCollector(t, t.TempDir()), time.Now().Truncate(time.Second)
	reset := now.Add(96 * time.Hour)
	week := func(used float64, hoursAgo int) provider.QuotaWindow {
		return provider.QuotaWindow{Name: "seven_day", UsedRatio: used, ResetsAt: reset, ReadAt: now.Add(-time.Duration(hoursAgo) * time.Hour)}
	}
	for account, readings := range map[string][]provider.QuotaWindow{
		"full": {week(0.1, 48), week(0.5, 24), week(1, 2)},
		"slow": {week(0.1, 48), week(0.12, 24), week(0.14, 2)},
		"new":  {week(0.3, 2)},
		"over": {{Name: "five_hour", UsedRatio: 1, ResetsAt: now.Add(-time.Minute), ReadAt: now.Add(-time.Hour)}},
	} {
		for _, reading := range readings {
			c.append(t, readingEvent(account, reading))
		}
	}
	for _, hop := range []chain.Hop{{Name: "asked", Account: "new"}, {Name: "keyring", Account: "a-place"}} {
		must(t, c.machine.Quota.NoteAccount(t.Context(), hop, hop.Name != "keyring"))
		must(t, c.machine.Quota.AddReadings(t.Context(), hop.Account, []provider.QuotaWindow{week(0.4, 1)}))
	}
	skip := fallbackEvent("skip")
	skip.Hops[0] = usage.Attempt{Name: "builder", Account: "slow", Outcome: usage.Skipped, Reason: "reserved"}
	c.append(t, skip)

	at := func(name, account string, at time.Time) string {
		return fmt.Sprintf(`account_quota_%s_timestamp_seconds{account=%q,window="seven_day"} %g`, name, account, float64(at.Unix()))
	}
	c.expect(t,
		`account_quota_used_ratio{account="new",window="seven_day"} 0.4`, at("read", "new", now.Add(-time.Hour)), at("reset", "new", reset),
		at("runs_out", "full", now.Add(-2*time.Hour)), at("runs_out", "slow", time.Unix(0, 0)),
		`reserve_skips_total{account="slow",hop="builder"} 1`, `quota_used_ratio{hop="keyring",window="seven_day"} 0.4`)
	for _, unknown := range []string{`runs_out_timestamp_seconds{account="new"`, `"over"`, "a-place"} {
		if strings.Contains(c.text(t), unknown) {
			t.Errorf("a series has %s", unknown)
		}
	}
}

func TestABusyWeeksForecastIsThatOfAllItsReadings(t *testing.T) {
	t.Parallel()
	const count = 20 * maxReadings
	start, passed := time.Unix(1e9, 0), 84*time.Hour
	var all []provider.QuotaWindow
	var kept history
	for i := range count {
		part := float64(i) / count
		at := start.Add(time.Duration(part * float64(passed)))
		all = append(all, provider.QuotaWindow{Name: "seven_day", UsedRatio: 0.7 * math.Pow(part, 1.5), ResetsAt: start.Add(2 * passed), ReadAt: at})
		kept.add("team", all[i])
	}
	want, _ := runsOutAt(all, start.Add(passed))
	got, runsOut := runsOutAt(kept.Windows[0].Readings, start.Add(passed))
	if size := len(kept.Windows[0].Readings); !runsOut || got.Sub(want).Abs() > time.Minute || size > maxReadings {
		t.Errorf("%d readings give %v, and all %v", size, got, want)
	}
}

func TestWindowsAreBoundedAndTheLatestStay(t *testing.T) {
	t.Parallel()
	var kept history
	for i := range 3 * maxWindows {
		kept.add(strconv.Itoa(i), provider.QuotaWindow{Name: "seven_day", ReadAt: time.Unix(int64(i), 0)})
	}
	for _, w := range kept.Windows {
		if len(kept.Windows) != maxWindows || w.Latest.ReadAt.Unix() < 2*maxWindows {
			t.Fatalf("%d windows, one of account %s", len(kept.Windows), w.Account)
		}
	}
}

func TestReadingsOutliveARestart(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	c := newCollector(t, state)
	reading := provider.QuotaWindow{Name: "seven_day", UsedRatio: 0.25, ReadAt: time.Now()}
	c.append(t, readingEvent("team", reading))
	c.text(t)
	c.follower.save()
	newCollector(t, state).expect(t, `account_quota_used_ratio{account="team",window="seven_day"} 0.25`)
}

func runsOutAt(readings []provider.QuotaWindow, now time.Time) (time.Time, bool) {
	periods := share.Periods(readings)
	return periods[len(periods)-1].RunsOutAt(now)
}
