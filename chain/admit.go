package chain

import (
	"context"
	"slices"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
)

// admit prepares a hop's launch, or says why it surely cannot work now. It
// changes nothing, so it also serves to look ahead.
func (w *walk) admit(ctx context.Context, hop Hop, check func(context.Context, Hop) provider.Readiness) (Launch, *provider.Failure) {
	launch := Launch{Hop: hop, Record: newRecord(hop)}
	switch {
	case hop.Skip != nil:
		return launch, hop.Skip
	case hop.Provider == nil || hop.Settings.Model == "":
		return launch, provider.Failf(provider.Unavailable, "it lacks a provider or a model")
	}
	// Which sessions a hop can resume depends on its account. Any other hop
	// that has nothing to start from is not worth a check.
	var obstacle *provider.Failure
	if _, obstacle = w.job.opening(hop); obstacle != nil && hop.Family() != w.job.Resume.Family {
		return launch, obstacle
	}

	launch.Readiness = hop.WithAccount(check(ctx, hop))
	launch.Hop.Account = launch.Readiness.Account
	if !launch.Readiness.AccountIsLocal {
		launch.Record.Account = launch.Hop.Account
	}
	if launch.Opening, obstacle = w.job.opening(launch.Hop); obstacle != nil {
		return launch, obstacle
	}
	launch.Thread = Thread{Prompt: w.promptHash, Account: launch.Hop.Account, Home: hop.home(), Profile: w.plan.Profile}
	launch.Record.CLIVersion, launch.Record.Route = launch.Readiness.CLIVersion, launch.Readiness.Route
	if launch.Readiness.Obstacle != nil {
		return launch, launch.Readiness.Obstacle
	}

	account, model, now := launch.Hop.Account, hop.Settings.Model, time.Now()
	if cooldowns := w.host.Cooldowns(); !hop.forced && cooldowns.blocks(account, model, now) {
		return launch, CoolingDown(cooldowns.Until(account, model, now))
	}
	if obstacle = w.overReserve(launch.Hop, now); obstacle != nil {
		return launch, obstacle
	}
	if hop.Settings.DailyBudgetUSD > 0 {
		return launch, hop.OverDailyBudget(w.host.SpentToday(hop.Name)+w.spentOn[dayOf(hop, now)], now)
	}
	return launch, nil
}

// hasFallback says whether any of the hops looks able to run.
func (w *walk) hasFallback(ctx context.Context, rest []Hop) bool {
	check := w.host.Check
	if screener, screens := w.host.(Screener); screens {
		check = screener.Screen
	}
	return slices.ContainsFunc(rest, func(hop Hop) bool {
		_, obstacle := w.admit(ctx, hop, check)
		return obstacle == nil
	})
}

// OverDailyBudget says why the hop is out for the day, or returns nil.
func (h Hop) OverDailyBudget(spentToday pricing.USD, now time.Time) *provider.Failure {
	if limit := h.Settings.DailyBudgetUSD; limit == 0 || spentToday < limit {
		return nil
	}
	failure := provider.Failf(provider.DailyBudget, "it has cost %s today, and dailyBudgetUsd is %s", spentToday, h.Settings.DailyBudgetUSD)
	failure.ResetAt = now.UTC().Truncate(24 * time.Hour).Add(24 * time.Hour)
	return failure
}

// claimProbe lets just one run through a cooldown whose probe is due.
func (w *walk) claimProbe(launch Launch) (obstacle *provider.Failure) {
	account, model, now := launch.Hop.Account, launch.Hop.Settings.Model, time.Now()
	if launch.Hop.forced || w.host.Cooldowns().Until(account, model, now).IsZero() {
		return nil
	}
	w.host.UpdateCooldowns(func(all Cooldowns) Cooldowns {
		if all.blocks(account, model, now) {
			obstacle = CoolingDown(all.Until(account, model, now))
			return all
		}
		return all.probed(account, model, now)
	})
	return obstacle
}

// CoolingDown is the obstacle of a hop whose cooldown ends then.
func CoolingDown(until time.Time) *provider.Failure {
	failure := provider.Failf(provider.Cooldown, "its account is out of quota until %s; `launcher cooldown clear` lifts that", until.Format(time.RFC3339))
	failure.ResetAt = until
	return failure
}

// noteQuota starts a cooldown after a quota, and lifts one that an attempt has
// disproved. It returns the attempt's failure, with the cooldown's end as its reset.
func (w *walk) noteQuota(launch Launch, result provider.Result, wasCooling bool) *provider.Failure {
	account, failure, now := launch.Hop.Account, result.Failure, time.Now()
	if wasCooling && (failure == nil || result.Turns > 0) {
		w.host.UpdateCooldowns(func(all Cooldowns) Cooldowns { return all.lifted(account, launch.Hop.Settings.Model, now) })
	}
	if failure == nil || failure.Reason != provider.Quota {
		return failure
	}
	cooldown := newCooldown(launch.Hop, account, failure, now)
	w.host.UpdateCooldowns(func(all Cooldowns) Cooldowns { return all.with(cooldown, now) })
	quota := *failure
	quota.ResetAt = cooldown.Until
	return &quota
}
