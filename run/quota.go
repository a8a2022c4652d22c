package run

import (
	"errors"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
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
	if !h.cooldownsInMemory {
		err := h.machine.Quota.UpdateCooldowns(h.ctx, change)
		h.faults.write(err)
		h.cooldownsInMemory = err != nil
	}
	if h.cooldownsInMemory {
		h.cooldowns = change(h.cooldowns)
	}
}

// SpentToday gives what the hop's check has just counted.
func (h *host) SpentToday(hop string) pricing.USD { return h.spend.ByHop[hop] }

func hasDailyBudget(hop chain.Hop) bool { return hop.Settings.DailyBudgetUSD > 0 }

// countSpend brings the agent's stored spend up to date.
func (x *execution) countSpend() (quota.Spend, *provider.Failure) {
	spend, unknown := x.machine.SpendToday()
	if unknown == nil {
		x.faults.write(x.machine.Quota.SaveSpend(x.identity.AgentID, spend))
	}
	return spend, unknown
}
