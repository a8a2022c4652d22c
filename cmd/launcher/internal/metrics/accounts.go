package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/internal/quota/share"
)

// accounts sends each window that has not reset. The statuses have the readings that
// no event has: those of runs in flight, and those that were asked for.
func (s scrape) accounts(ledger *history, statuses []quota.Status, now time.Time) {
	known := ledger.clone()
	for _, status := range statuses {
		for _, reading := range status.Readings {
			known.add(status.SharedAccount, reading)
		}
	}
	for _, w := range known.Windows {
		if periods := share.Periods(w.Readings); len(periods) > 0 && !periods[len(periods)-1].IsOver(now) {
			s.window(periods[len(periods)-1], prometheus.Labels{"account": w.Account, "window": w.Latest.Name}, now)
		}
	}
}

func (s scrape) window(period share.Period, labels prometheus.Labels, now time.Time) {
	timestamp := func(name, help string, at time.Time) {
		s.gauge("account_quota_"+name+"_timestamp_seconds", help, float64(at.UnixMilli())/1000, labels)
	}
	s.gauge("account_quota_used_ratio", "The used share of an account's window.", period.Last().Ratio, labels)
	timestamp("read", "When the window's use was last read.", period.Last().At)
	if !period.ResetsAt.IsZero() {
		timestamp("reset", "When the window resets.", period.ResetsAt)
	}
	const forecast = "When the window is forecast to run out; 0 if it resets first."
	if at, runsOut := period.RunsOutAt(now); runsOut {
		timestamp("runs_out", forecast, at)
	} else if _, known := period.BurnRate(now); known {
		timestamp("runs_out", forecast, time.Unix(0, 0))
	}
}
