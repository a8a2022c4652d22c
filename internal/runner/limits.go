package runner

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/provider"
)

// hopAccount is what a hop last ran on. It lets limits be shown by hop without
// a config, and without asking a CLI.
type hopAccount struct {
	Account string `json:"account"`
	Model   string `json:"model"`
}

func (r *Runner) cooldowns() state.Document[chain.Cooldowns] {
	return state.Document[chain.Cooldowns]{Dir: r.State, Kind: state.Limits, Key: "cooldowns"}
}

func (r *Runner) accounts() state.Document[map[string]hopAccount] {
	return state.Document[map[string]hopAccount]{Dir: r.State, Kind: state.Limits, Key: "accounts"}
}

func (r *Runner) windows(account string) state.Document[[]provider.QuotaWindow] {
	return state.Document[[]provider.QuotaWindow]{Dir: r.State, Kind: state.Limits, Key: "windows " + account}
}

func (r *Runner) noteAccount(hop chain.Hop, account string) error {
	current := hopAccount{Account: account, Model: hop.Settings.Model}
	if known, _ := r.accounts().Get(); known[hop.Name] == current {
		return nil
	}
	return r.accounts().Update(func(known map[string]hopAccount) map[string]hopAccount {
		updated := map[string]hopAccount{}
		maps.Copy(updated, known)
		updated[hop.Name] = current
		return updated
	})
}

// noteWindows keeps the windows that a report leaves out.
func (r *Runner) noteWindows(account string, reported []provider.QuotaWindow) error {
	if known, _ := r.windows(account).Get(); slices.EqualFunc(known, reported, sameWindow) {
		return nil
	}
	return r.windows(account).Update(func(known []provider.QuotaWindow) []provider.QuotaWindow {
		return append(slices.DeleteFunc(known, func(old provider.QuotaWindow) bool {
			return slices.ContainsFunc(reported, func(window provider.QuotaWindow) bool { return window.Name == old.Name })
		}), reported...)
	})
}

func sameWindow(a, b provider.QuotaWindow) bool {
	return a.Name == b.Name && a.UsedRatio == b.UsedRatio && a.ResetsAt.Equal(b.ResetsAt)
}

// Cooldowns implements chain.Host.
func (x *execution) Cooldowns() chain.Cooldowns {
	if x.unsaved != nil {
		return *x.unsaved
	}
	cooldowns, _ := x.runner.cooldowns().Get()
	return cooldowns
}

// UpdateCooldowns implements chain.Host.
func (x *execution) UpdateCooldowns(change func(chain.Cooldowns) chain.Cooldowns) {
	if x.unsaved == nil {
		err := x.runner.cooldowns().Update(change)
		if err == nil {
			return
		}
		x.tolerate(err)
	}
	x.unsaved = new(change(x.Cooldowns()))
}

// HopLimits is how near a hop's account is to its limits.
type HopLimits struct {
	Hop           string    `json:"hop"`
	Model         string    `json:"model"`
	CooldownUntil time.Time `json:"cooldownUntil,omitzero"`
	// Quota has the windows that were last reported, less those that have reset since.
	Quota []provider.QuotaWindow `json:"quota"`
}

// Limits returns the limits of each hop that has run here, by name. It reads
// only the state directory.
func (r *Runner) Limits() []HopLimits {
	accounts, _ := r.accounts().Get()
	all := []HopLimits{}
	for _, hop := range slices.Sorted(maps.Keys(accounts)) {
		all = append(all, r.limitsOf(hop, accounts[hop]))
	}
	return all
}

func (r *Runner) limitsOf(hop string, on hopAccount) HopLimits {
	now := time.Now()
	cooldowns, _ := r.cooldowns().Get()
	limits := HopLimits{Hop: hop, Model: on.Model, CooldownUntil: cooldowns.Until(on.Account, on.Model, now), Quota: []provider.QuotaWindow{}}
	windows, _ := r.windows(on.Account).Get()
	for _, window := range windows {
		if window.ResetsAt.IsZero() || window.ResetsAt.After(now) {
			limits.Quota = append(limits.Quota, window)
		}
	}
	return limits
}

// ActiveCooldowns returns the cooldowns in force, each with the hops that it holds back.
func (r *Runner) ActiveCooldowns() []ActiveCooldown {
	accounts, _ := r.accounts().Get()
	cooldowns, _ := r.cooldowns().Get()
	active := []ActiveCooldown{}
	for _, cooldown := range cooldowns {
		if time.Now().Before(cooldown.Until) {
			active = append(active, ActiveCooldown{Cooldown: cooldown, Hops: hopsUnder(cooldown, accounts)})
		}
	}
	return active
}

// ActiveCooldown is a cooldown with the names of the hops that are known to be under it.
type ActiveCooldown struct {
	chain.Cooldown
	Hops []string `json:"hops"`
}

func hopsUnder(cooldown chain.Cooldown, accounts map[string]hopAccount) []string {
	hops := []string{}
	if _, known := accounts[cooldown.Hop]; !known {
		hops = append(hops, cooldown.Hop)
	}
	for _, hop := range slices.Sorted(maps.Keys(accounts)) {
		if cooldown.Covers(accounts[hop].Account, accounts[hop].Model, time.Now()) {
			hops = append(hops, hop)
		}
	}
	return hops
}

// ClearCooldowns lifts the cooldowns on a hop, or all if hop is "", and counts them.
func (r *Runner) ClearCooldowns(hop string) (cleared int, err error) {
	accounts, _ := r.accounts().Get()
	isNamed := func(name string) bool { return hop == "" || strings.EqualFold(name, hop) }
	if known := slices.Sorted(maps.Keys(accounts)); hop != "" && len(known) > 0 && !slices.ContainsFunc(known, isNamed) {
		return 0, fmt.Errorf("no hop named %q has run here; name one of %s", hop, strings.Join(known, ", "))
	}
	if len(r.ActiveCooldowns()) == 0 {
		return 0, nil
	}
	err = r.cooldowns().Update(func(all chain.Cooldowns) chain.Cooldowns {
		return slices.DeleteFunc(all, func(cooldown chain.Cooldown) bool {
			lifted := time.Now().Before(cooldown.Until) && (isNamed(cooldown.Hop) || slices.ContainsFunc(hopsUnder(cooldown, accounts), isNamed))
			if lifted {
				cleared++
			}
			return lifted
		})
	})
	return cleared, err
}
