package run

import (
	"context"
	"errors"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Cooldowns gives those last seen if the store cannot be read.
func (h *host) Cooldowns() chain.Cooldowns {
	if h.cooldownsInMemory {
		return h.cooldowns
	}
	stored, err := h.machine.Quota.Cooldowns(h.ctx)
	if err == nil {
		h.cooldowns = stored
		return stored
	}
	h.faults.warn("cooldowns", "cannot read the cooldowns, so a hop that is out of quota may be tried: "+err.Error())
	if errors.Is(err, state.ErrDamaged) {
		h.UpdateCooldowns(func(all chain.Cooldowns) chain.Cooldowns { return all }) // starts them anew
	}
	return h.cooldowns
}

func (h *host) UpdateCooldowns(change func(chain.Cooldowns) chain.Cooldowns) {
	if !h.cooldownsInMemory && h.fleet.Swap(change) {
		return
	}
	defer h.fleet.Share()
	if !h.cooldownsInMemory {
		err := h.machine.Quota.UpdateCooldowns(h.ctx, change)
		h.faults.write(err)
		h.cooldownsInMemory = err != nil
	}
	if h.cooldownsInMemory {
		h.cooldowns = change(h.cooldowns)
	}
}

func (h *host) Readings(account string) []provider.QuotaWindow {
	readings, err := h.machine.Quota.Readings(h.ctx, account)
	if err != nil {
		h.faults.warn("readings", "cannot read how much quota is used, so no quotaReserve holds: "+err.Error())
	}
	return readings
}

// SpentToday gives what the hop's check has just counted.
func (h *host) SpentToday(hop string) pricing.USD { return h.spend.ByHop[hop] }

func hasDailyBudget(hop chain.Hop) bool { return hop.Settings.DailyBudgetUSD > 0 }

// countSpend brings the agent's stored spend up to the ledger's end.
func (x *execution) countSpend(ctx context.Context) (quota.Spend, *provider.Failure) {
	spend, unknown := x.machine.SpendToday(ctx)
	if unknown == nil {
		x.faults.write(x.machine.Quota.SaveSpend(x.identity.AgentID, spend))
	}
	return spend, unknown
}

// addToSpend counts the run's own event at once, as the ledger may lack it, or
// be rotated before the next run.
func (x *execution) addToSpend(ctx context.Context, event usage.Event) {
	spend, err := x.machine.Quota.SpendToday(ctx, event.AgentID)
	if err == nil {
		spend.Add(event)
		err = x.machine.Quota.SaveSpend(event.AgentID, spend)
	}
	if err != nil {
		x.faults.warn("spend", "dailyBudgetUsd may not count this run: "+err.Error())
	}
}
