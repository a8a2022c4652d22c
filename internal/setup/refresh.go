package setup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/provider"
)

// refreshLimit bounds a whole RefreshQuota.
const refreshLimit = 30 * time.Second

// Refreshed is what came of asking for one hop's quota.
type Refreshed struct {
	Hop, Account string
	// Problem says why its account has no new reading. It is empty if it has one, through whichever hop.
	Problem string
}

// candidate is a hop whose account may be asked.
type candidate struct {
	chain     *Chain
	hop       chain.Hop
	readiness provider.Readiness
	problem   string
}

// way is the same for hops of an account that would ask in the same way.
func (c *candidate) way() [2]string { return [2]string{c.hop.Family(), c.readiness.Credential} }

// RefreshQuota asks each account of the config, profiles included, for its quota,
// and stores the readings. It calls no model. An error means that the config is wrong.
func (s *Setup) RefreshQuota(ctx context.Context) ([]Refreshed, error) {
	candidates, err := s.candidates()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, refreshLimit, fmt.Errorf("its CLI gave no answer in %s; check the network", refreshLimit))
	defer cancel()
	var work sync.WaitGroup
	for _, c := range candidates {
		work.Go(func() { c.check(ctx) })
	}
	work.Wait()

	byAccount, accountOf := map[string][]*candidate{}, map[string]string{}
	for _, c := range candidates {
		// Readings are found by hop, and a profile may put a hop of the same name on another account.
		if account, isTaken := accountOf[c.hop.Name]; isTaken && account != c.hop.Account {
			c.hop.Name = c.chain.Plan.Profile + "/" + c.hop.Name
		}
		accountOf[c.hop.Name] = c.hop.Account
		byAccount[c.hop.Account] = append(byAccount[c.hop.Account], c)
	}
	for _, hops := range byAccount {
		work.Go(func() { refreshAccount(ctx, hops) })
	}
	work.Wait()

	link := s.machine.Fleet.Link(s.machine.WarnOfFleet)
	defer link.Close()
	var all []Refreshed
	for _, c := range candidates {
		if c.problem == "" && !c.readiness.AccountIsLocal {
			link.Join(c.hop.Account) // which sends the new readings
		}
		if refreshed := (Refreshed{Hop: c.hop.Name, Account: c.hop.Account, Problem: c.problem}); !slices.Contains(all, refreshed) {
			all = append(all, refreshed)
		}
	}
	return all, nil
}

func (s *Setup) candidates() (all []*candidate, err error) {
	for _, flags := range s.everyChain() {
		c, err := s.Resolve(Choices{Choices: chain.Choices{Flags: flags, ModelOptional: true}})
		if err != nil {
			return nil, err
		}
		for _, hop := range c.Plan.Hops {
			all = append(all, &candidate{chain: c, hop: hop})
		}
	}
	return all, nil
}

// everyChain selects the config's chains or, with no config, each provider that can ask.
func (s *Setup) everyChain() (chains []chain.Overrides) {
	if s.bare {
		for _, p := range s.machine.Catalog.Providers {
			if _, asks := p.(provider.QuotaAsker); asks {
				chains = append(chains, chain.Overrides{Provider: p.Traits().Name})
			}
		}
		return chains
	}
	chains = []chain.Overrides{{}}
	for _, profile := range slices.Sorted(maps.Keys(s.character.LLM.Profiles)) {
		chains = append(chains, chain.Overrides{Profile: profile})
	}
	return chains
}

// refreshAccount asks through each hop until one answers.
func refreshAccount(ctx context.Context, hops []*candidate) {
	problems := map[[2]string]string{}
	for _, c := range hops {
		if problems[c.way()] != "" {
			continue
		}
		err := c.refresh(ctx)
		if err == nil {
			return
		}
		problems[c.way()] = c.chain.Secrets.Text(err.Error())
	}
	for _, c := range hops {
		c.problem = problems[c.way()]
	}
}

func (c *candidate) check(ctx context.Context) {
	c.readiness = c.chain.Check(ctx, c.hop)
	c.hop.Account = c.readiness.Account
}

func (c *candidate) refresh(ctx context.Context) error {
	asker, asks := c.hop.Provider.(provider.QuotaAsker)
	if !asks {
		return fmt.Errorf("the provider %s cannot ask for a quota without a model call", c.hop.Settings.Provider)
	}
	readings, err := asker.AskQuota(ctx, c.chain.Request(c.hop, chain.Opening{}))
	if err != nil {
		return err
	}
	if readings = quota.Sound(readings, time.Now()); len(readings) == 0 {
		return errors.New("its account reports no quota window")
	}
	store := c.chain.machine.Quota
	if err := errors.Join(store.NoteAccount(ctx, c.hop, !c.readiness.AccountIsLocal), store.AddReadings(ctx, c.hop.Account, readings)); err != nil {
		return fmt.Errorf("its readings cannot be stored: %w", err)
	}
	return nil
}
