package runner

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/provider"
)

// HopStatus is whether a hop could run here and now.
type HopStatus struct {
	Hop chain.Hop
	// Readiness has any obstacle that a run would meet: the plan's, the
	// provider's or its doubt, a cooldown or a daily budget.
	Readiness provider.Readiness
	Limits    HopLimits
	CanLogIn  bool // by device code
}

// Inspect checks each hop of the run's plan. It spends no tokens.
func (run *Run) Inspect(ctx context.Context) []HopStatus {
	r, cache := run.runner, ""
	if _, err := os.Stat(r.State.Path); err == nil {
		cache = r.State.Cache()
	}
	statuses := make([]HopStatus, len(run.Plan.Hops))
	for i, hop := range run.Plan.Hops {
		status := HopStatus{Hop: hop, Readiness: run.check(ctx, hop, cache)}
		status.Limits = r.limitsOf(hop.Name, hopAccount{Account: status.Readiness.Account, Model: hop.Settings.Model})
		_, status.CanLogIn = hop.Provider.(provider.Authenticator)
		if obstacle := run.obstacleOf(status); obstacle != nil {
			status.Readiness.Obstacle = &provider.Failure{Reason: obstacle.Reason, Message: run.secrets.Text(obstacle.Message), ResetAt: obstacle.ResetAt}
		}
		statuses[i] = status
	}
	return statuses
}

func (run *Run) obstacleOf(status HopStatus) *provider.Failure {
	switch hop := status.Hop; {
	case hop.Skip != nil:
		return hop.Skip
	case status.Readiness.Obstacle != nil:
		return status.Readiness.Obstacle
	case status.Readiness.Doubt != nil:
		return status.Readiness.Doubt
	case !status.Limits.CooldownUntil.IsZero():
		return chain.CoolingDown(status.Limits.CooldownUntil)
	case hop.Settings.DailyBudgetUSD > 0:
		// A ledger that cannot be read shows no spend, as it would to a run.
		spend, _ := run.runner.spendToday(run.identity.AgentID)
		return hop.OverDailyBudget(spend.ByHop[hop.Name], time.Now())
	}
	return nil
}

// NoLoginError is a hop that is unknown, or has no device login.
type NoLoginError struct{ message string }

func (e *NoLoginError) Error() string { return e.message }

// Login logs a hop in by device code; see provider.Authenticator. name is a hop
// of the plan, or a provider.
func (run *Run) Login(ctx context.Context, name string, replace bool, show func(provider.DeviceCode)) error {
	hop, found := run.FindHop(name)
	if !found {
		return &NoLoginError{fmt.Sprintf("%q is neither a hop of this config nor a provider; `launcher doctor` lists the hops", name)}
	}
	authenticator, logsIn := hop.Provider.(provider.Authenticator)
	if !logsIn {
		return &NoLoginError{fmt.Sprintf("%s has no device login; `launcher doctor` says which credential it needs", hop.Name)}
	}
	request := run.requestFor(hop, chain.Opening{})
	request.Cache = run.runner.State.Cache()
	return authenticator.Login(ctx, request, replace, show)
}

// PrepareLogin returns a Run that is only for Login, which needs no config file and no model.
func (r *Runner) PrepareLogin(character *config.Character) (run *Run, err error) {
	if character.LLM.File != "" {
		return r.Prepare(character, Request{})
	}
	run = &Run{runner: r, Plan: &chain.Plan{}}
	run.base, err = r.baseRequest(character, Request{}, run.Plan)
	return run, err
}

// FindHop returns the hop of that name, else the first on that provider, else one with the provider's defaults.
func (run *Run) FindHop(name string) (chain.Hop, bool) {
	for _, hop := range run.Plan.Hops {
		if strings.EqualFold(hop.Name, name) {
			return hop, true
		}
	}
	p, known := run.runner.Catalog.Find(name)
	if !known {
		return chain.Hop{}, false
	}
	for _, hop := range run.Plan.Hops {
		if hop.Settings.Provider == p.Traits().Name {
			return hop, true
		}
	}
	return chain.Hop{Name: p.Traits().Name, Provider: p, Settings: p.Traits().Defaults}, true
}
