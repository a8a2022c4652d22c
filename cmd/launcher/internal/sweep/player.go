package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/run"
)

const judgeName = "judge"

// player is an arm or the judge.
type player struct {
	setting
	at      config.Placed
	request run.Request // what all its runs share
	chain   *setup.Chain
	hop     chain.Hop
	dry     run.DryRunHop
	// setback is set once it is no use to try it again in this invocation.
	setback atomic.Pointer[setback]
}

func (s *Sweep) players() []*player {
	if s.judge == nil {
		return s.arms
	}
	return append(slices.Clip(s.arms), s.judge)
}

// cast resolves the arms and the judge, and refuses those that would not make a fair or a safe sweep.
func (s *Sweep) cast() error {
	warnings := (*setup.Setup)(s.runner).Warnings()
	for _, arm := range s.file.Arms {
		p, err := s.newPlayer(arm.Name.Text, arm.Name, arm.SweepOverrides, chain.Role{})
		if err != nil {
			return err
		}
		for _, other := range s.arms {
			if other.chain.Plan.Hash() == p.chain.Plan.Hash() {
				warnings = append(warnings, fmt.Sprintf("%s and %s both run %s with the same settings", other.Name, p.Name, p.describe()))
			}
		}
		s.arms = append(s.arms, p)
	}
	if judge := s.file.Judge; judge != nil {
		p, err := s.newPlayer(judgeName, judge.Criteria, judge.SweepOverrides, chain.Role{ReadOnly: true, ReplySchema: json.RawMessage(verdictSchema)})
		if err != nil {
			return err
		}
		s.judge = p
	}
	unequal, err := compareRights(s.arms)
	for _, p := range s.players() {
		warnings = append(warnings, p.chain.Plan.Warnings...)
	}
	s.warn(append(warnings, unequal...))
	return err
}

func (s *Sweep) newPlayer(name string, at config.Placed, asked config.SweepOverrides, role chain.Role) (*player, error) {
	p := &player{at: at, request: run.Request{
		Provider: asked.Provider, Model: asked.Model, Effort: asked.Effort, Profile: asked.Profile, ReadOnly: &role.ReadOnly, ReplySchema: role.ReplySchema,
		NoFallback: true, Once: true, Category: "sweep", Experiment: "sweep", Arm: name, // a stated arm keeps a run out of the config's experiment
	}}
	dry, err := s.runner.DryRun(p.request)
	if err == nil {
		p.chain, err = (*setup.Setup)(s.runner).Resolve(setup.Choices{Choices: chain.Choices{Flags: asked.Overrides, Role: role, NoFallback: true}})
	}
	if blamed, ok := errors.AsType[*chain.ConfigError](err); ok && asked.ByFlag[blamed.Field].Text != "" {
		return nil, asked.ByFlag[blamed.Field].Errorf("%s", blamed.Problem)
	}
	if err != nil {
		return nil, at.Errorf("%s cannot be set up: %v", name, err)
	}
	p.hop, p.dry = p.chain.Plan.Hops[0], dry.Hops[0]
	p.setting = setting{Name: name, Profile: dry.Profile, Provider: p.dry.Provider, Model: p.dry.Model, Effort: p.dry.Effort, Rights: p.rights()}
	if variable := p.gitHubLeak(); variable != "" {
		return nil, at.Errorf("%s would get a GitHub token as %s, with which it could find the answer or push; take that out of the config", name, variable)
	}
	if model, _ := s.machine.Catalog.Prices.Lookup(p.Model, time.Now()); !model.Priced && s.options.MaxBudgetUSD > 0 {
		return nil, at.Errorf("%s has no price, so --max-budget-usd could not limit %s; give it one in $LAUNCHER_PRICING_FILE", p.Model, name)
	}
	return p, nil
}
