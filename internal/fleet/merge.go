package fleet

import (
	"maps"
	"slices"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

// inForce returns an account's cooldowns by model.
func inForce(all chain.Cooldowns, account string, now time.Time) map[string]chain.Cooldown {
	found := map[string]chain.Cooldown{}
	for _, cooldown := range all {
		if cooldown.Account == account && now.Before(cooldown.Until) {
			cooldown.Until, cooldown.NextProbe = cooldown.Until.UTC(), cooldown.NextProbe.UTC()
			found[cooldown.Model] = cooldown
		}
	}
	return found
}

func keysOf[A, B any](a map[string]A, b map[string]B) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// merged is an account's cooldowns once the pod and the store agree.
type merged struct {
	local  chain.Cooldowns // of every account
	agreed map[string]version
	owed   changes // what the store lacks
}

// mergeCooldowns keeps the later version of each cooldown. agreed is the outcome
// of the last merge, so whatever differs from it in local is the pod's own change.
func mergeCooldowns(local chain.Cooldowns, agreed map[string]version, remote snapshot) merged {
	now := remote.pod
	here := inForce(local, remote.account, now)
	own := map[string]version{}
	for _, model := range keysOf(here, agreed) {
		own[model] = ownVersion(here[model], agreed[model], remote.clock)
	}
	m := merged{agreed: map[string]version{}}
	m.local = slices.DeleteFunc(slices.Clone(local), func(c chain.Cooldown) bool { return c.Account == remote.account })
	for _, model := range keysOf(own, remote.cooldowns) {
		latest, isOwed := remote.cooldowns[model], false
		if own[model].Stamp > latest.Stamp {
			latest, isOwed = own[model], true
		}
		switch {
		case now.Before(latest.Cooldown.Until):
			m.local = append(m.local, latest.Cooldown)
		case isOwed && remote.store-latest.Stamp > cooldownLife.Milliseconds():
			continue
		}
		m.agreed[model] = latest
		if isOwed {
			m.owed.addCooldown(model, latest, remote.clock)
		}
	}
	return m
}

// ownVersion dates what the pod has. A lift leaves no time, so it outdates only what it lifted.
func ownVersion(here chain.Cooldown, agreed version, at clock) version {
	if agreed.Stamp > at.store+maxAhead { // the store's clock has been set back
		agreed.Stamp = 1
	}
	switch {
	case here == agreed.Cooldown:
		return agreed
	case !here.Until.IsZero():
		return version{Stamp: max(agreed.Stamp+1, at.stamp(here.ChangedAt())), Cooldown: here}
	case at.pod.Before(agreed.Cooldown.Until):
		return version{Stamp: agreed.Stamp + 1}
	}
	return agreed // it is over by this clock, which lifts it for no other pod
}

// newerReadings returns the readings of windows that others lacks, or has older ones of. One
// from a clock that ran ahead is never the newer.
func newerReadings(readings, others []provider.QuotaWindow, now time.Time) []provider.QuotaWindow {
	latest := now.Add(maxAhead * time.Millisecond)
	return slices.DeleteFunc(slices.Clone(readings), func(reading provider.QuotaWindow) bool {
		return reading.ReadAt.After(latest) || now.Sub(reading.ReadAt) > retention || slices.ContainsFunc(others, func(other provider.QuotaWindow) bool {
			return other.Name == reading.Name && !reading.ReadAt.After(other.ReadAt) && !other.ReadAt.After(latest)
		})
	})
}
