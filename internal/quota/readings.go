package quota

import (
	"cmp"
	"slices"
	"time"

	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Sound returns the readings that can be true, each with its time.
func Sound(readings []provider.QuotaWindow, now time.Time) (sound []provider.QuotaWindow) {
	for _, reading := range readings {
		if share.CanBeTrue(reading, now) && len(sound) < share.MaxWindows {
			reading.ReadAt = cmp.Or(reading.ReadAt, now).UTC().Truncate(time.Millisecond)
			sound = append(sound, reading)
		}
	}
	return sound
}

// Newest returns the later reading of each window, by name. One from a clock
// that ran ahead gives way to any other.
func Newest(known, added []provider.QuotaWindow, now time.Time) []provider.QuotaWindow {
	newest := slices.Clone(known)
	for _, reading := range added {
		i := slices.IndexFunc(newest, func(old provider.QuotaWindow) bool { return old.Name == reading.Name })
		switch {
		case i < 0:
			newest = append(newest, reading)
		case !newest[i].ReadAt.After(reading.ReadAt) || newest[i].ReadAt.After(now):
			newest[i] = reading
		}
	}
	if len(newest) > share.MaxWindows {
		slices.SortStableFunc(newest, func(a, b provider.QuotaWindow) int { return b.ReadAt.Compare(a.ReadAt) })
		newest = newest[:share.MaxWindows]
	}
	slices.SortFunc(newest, func(a, b provider.QuotaWindow) int { return cmp.Compare(a.Name, b.Name) })
	return newest
}

// AreNews says whether readings are worth a write. An API sends some with every
// answer, so one that has not moved counts only once a minute.
func AreNews(readings, known []provider.QuotaWindow) bool {
	return slices.ContainsFunc(readings, func(reading provider.QuotaWindow) bool {
		return !slices.ContainsFunc(known, func(old provider.QuotaWindow) bool {
			unmoved := old.Name == reading.Name && old.UsedRatio == reading.UsedRatio && usage.SameReset(old.ResetsAt, reading.ResetsAt)
			return unmoved && reading.ReadAt.Sub(old.ReadAt) < time.Minute
		})
	})
}

// FilledBy returns the reading that a refusal implies when it comes without one:
// if just one window resets when the limit lifts, that one is full.
func FilledBy(lifts time.Time, known []provider.QuotaWindow) []provider.QuotaWindow {
	ending := slices.DeleteFunc(slices.Clone(known), func(old provider.QuotaWindow) bool { return !usage.SameReset(old.ResetsAt, lifts) })
	if lifts.IsZero() || len(ending) != 1 || ending[0].UsedRatio >= 1 {
		return nil
	}
	return []provider.QuotaWindow{{Name: ending[0].Name, UsedRatio: 1, ResetsAt: ending[0].ResetsAt}}
}
