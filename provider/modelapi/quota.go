package modelapi

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/windows"
	"rig.internal/launcher/usage"
)

// reportQuota passes on a subscription's windows. Those that a gateway sends
// for a key may be of any of its accounts.
func (a *attempt) reportQuota(header http.Header) {
	if !a.to.credential.isSubscription() && a.request.Settings.Billing != usage.Subscription {
		return
	}
	if readings := readingsIn(header); len(readings) > 0 {
		a.request.Observer.Quota(readings)
	}
}

func readingsIn(header http.Header) (readings []provider.QuotaWindow) {
	for _, key := range slices.Sorted(maps.Keys(header)) {
		stem, isUse := strings.CutSuffix(key, "-Utilization")
		short, isPlans := strings.CutPrefix(stem, subscriptionHeader)
		name := windowName(strings.ToLower(short))
		if !isUse || !isPlans || name == "" {
			continue
		}
		if used, err := strconv.ParseFloat(header.Get(key), 64); err == nil && !math.IsNaN(used) && !math.IsInf(used, 0) {
			readings = append(readings, provider.QuotaWindow{Name: name, UsedRatio: used, ResetsAt: epochIn(header, stem+"-Reset")})
		}
	}
	refused := header.Get(subscriptionHeader + "Representative-Claim")
	if refused != "" && header.Get(subscriptionHeader+"Status") == "rejected" {
		return windows.WithFull(readings, refused, epochIn(header, subscriptionHeader+"Reset"))
	}
	return readings
}

// windowName spells out a header's "5h" or "7d_opus" as Claude Code does. It is empty for what is no window.
func windowName(short string) string {
	switch length, model, _ := strings.Cut(short, "_"); {
	case short == "7d_oi":
		return "seven_day_overage_included"
	case length == "5h":
		return strings.TrimSuffix("five_hour_"+model, "_")
	case length == "7d":
		return strings.TrimSuffix("seven_day_"+model, "_")
	}
	return ""
}

// epochIn is zero for a header that is absent, or no time.
func epochIn(header http.Header, name string) time.Time {
	seconds, err := strconv.ParseUint(header.Get(name), 10, 33)
	if err != nil {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0).UTC() //nolint:gosec // 33 bits fit
}
