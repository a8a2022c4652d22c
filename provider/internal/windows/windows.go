// Package windows holds what providers share in reading a subscription's quota.
package windows

import (
	"cmp"
	"slices"
	"time"

	"rig.internal/launcher/provider"
)

// WithFull marks the window that refused a request as used up. A refusal may
// come with no reading of it, or with one from before.
func WithFull(readings []provider.QuotaWindow, name string, resetsAt time.Time) []provider.QuotaWindow {
	i := slices.IndexFunc(readings, func(reading provider.QuotaWindow) bool { return reading.Name == name })
	if i < 0 {
		return append(readings, provider.QuotaWindow{Name: name, UsedRatio: 1, ResetsAt: resetsAt})
	}
	readings[i].UsedRatio = max(readings[i].UsedRatio, 1)
	readings[i].ResetsAt = cmp.Or(readings[i].ResetsAt, resetsAt)
	return readings
}
