package setup

import (
	"cmp"
	"context"
	"strings"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/provider"
)

// HopStatus is whether a hop could run here and now.
type HopStatus struct {
	Hop chain.Hop
	// Readiness has any obstacle that a run would meet: the plan's, the
	// provider's or its doubt, a cooldown or a daily budget.
	Readiness provider.Readiness
	Quota     quota.Status
}

// Inspect checks each hop. It spends no tokens.
func (c *Chain) Inspect(ctx context.Context) []HopStatus {
	statuses := make([]HopStatus, len(c.Plan.Hops))
	for i, hop := range c.Plan.Hops {
		status := HopStatus{Hop: hop, Readiness: c.Check(ctx, hop)}
		status.Hop.Account = status.Readiness.Account
		var err error
		if status.Quota, err = c.machine.Quota.StatusOf(ctx, status.Hop); err != nil {
			status.Readiness.Warnings = append(status.Readiness.Warnings, "its cooldown or quota is unknown: "+err.Error())
		}
		if obstacle := c.obstacleOf(ctx, status); obstacle != nil {
			status.Readiness.Obstacle = &provider.Failure{Reason: obstacle.Reason, Message: c.Secrets.Text(obstacle.Message), ResetAt: obstacle.ResetAt}
		}
		statuses[i] = status
	}
	return statuses
}

func (c *Chain) obstacleOf(ctx context.Context, status HopStatus) *provider.Failure {
	switch hop := status.Hop; {
	case hop.Skip != nil:
		return hop.Skip
	case status.Readiness.Obstacle != nil:
		return status.Readiness.Obstacle
	case status.Readiness.Doubt != nil:
		return status.Readiness.Doubt
	case !status.Quota.CooldownUntil.IsZero():
		return chain.CoolingDown(status.Quota.CooldownUntil)
	case hop.Settings.DailyBudgetUSD > 0:
		spend, unknown := c.machine.SpendToday(ctx)
		return cmp.Or(unknown, hop.OverDailyBudget(spend.ByHop[hop.Name], time.Now()))
	}
	return nil
}

// AgentID names the agent in its events.
func (m *Machine) AgentID() string { return strings.ToValidUTF8(m.Getenv("AGENT_ID"), "?") }

// SpendToday returns the agent's spend, or else the obstacle for any hop that has a daily budget.
func (m *Machine) SpendToday(ctx context.Context) (quota.Spend, *provider.Failure) {
	spend, err := m.Quota.SpendToday(ctx, m.AgentID())
	if err != nil {
		return spend, provider.Failf(provider.Unavailable, "its dailyBudgetUsd cannot be checked (%v); make that file readable", err)
	}
	return spend, nil
}
