package fleet

import (
	"context"
	"errors"
	"maps"
	"slices"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
)

// ErrNone is the error of a command that needs a store, and has none.
var ErrNone = errors.New("--fleet needs " + Variable + ", the redis:// or rediss:// URL of the fleet's store")

// use lends a connection to a command, which waits for the store as a run does not.
func (s *Store) use(do func(*connection) error) error {
	if s == nil {
		return nil
	}
	c := s.connect()
	defer c.close()
	return s.explain(do(c))
}

// Ping says why the store cannot be used, or returns nil. It writes nothing.
func (s *Store) Ping(ctx context.Context) error {
	return s.use(func(c *connection) error { return c.add(ctx, "", nil) })
}

// CatchUp sends the events that the store lacks, and brings the pod's own accounts in step.
func (s *Store) CatchUp(ctx context.Context, warn func(string)) error {
	return s.use(func(c *connection) error {
		own, err := s.local.SharedAccounts()
		return errors.Join(err, c.catchUp(ctx, slices.Sorted(maps.Keys(own)), warn))
	})
}

// Refresh brings the pod's own accounts in step, and waits no longer than a run would.
func (s *Store) Refresh(warn func(string)) {
	if s == nil {
		return
	}
	link := s.Link(warn)
	defer link.Close()
	own, _ := s.local.SharedAccounts() // whoever reads the accounts next reports this error
	for account := range own {
		link.Join(account)
	}
}

// SyncAll brings every account of the fleet in step. warn hears of what it leaves out.
func (s *Store) SyncAll(ctx context.Context, warn func(string)) error {
	return s.use(func(c *connection) error {
		accounts, err := c.allAccounts(ctx)
		return errors.Join(err, c.syncEach(ctx, accounts, warn))
	})
}

// Readings returns the latest readings of every account in the store.
func (s *Store) Readings(ctx context.Context, warn func(string)) (map[string][]provider.QuotaWindow, error) {
	readings := map[string][]provider.QuotaWindow{}
	return readings, s.use(func(c *connection) error {
		accounts, err := c.allAccounts(ctx)
		for _, account := range accounts {
			remote, err := c.exchange(ctx, account, ifNewer, nil)
			if isOfOneKey(err) {
				warn(s.explain(err).Error() + "; its readings are left out")
			} else if err != nil {
				return err
			}
			s.warnOfUnsound(remote, warn)
			readings[account] = remote.readings
		}
		return err
	})
}

// Foreign returns a test for cooldowns that came from the store, on accounts that no hop here is on.
func (s *Store) Foreign() func(chain.Cooldown) bool {
	if s == nil {
		return func(chain.Cooldown) bool { return false }
	}
	own, _ := s.local.SharedAccounts() // whoever reads the cooldowns reports these errors
	known, _, _ := s.agreement().Get()
	return func(cooldown chain.Cooldown) bool { return known[cooldown.Account] != nil && !own[cooldown.Account] }
}

// Lift tells the fleet of a `cooldown clear` on a hop, or on all for "", that the
// state directory has had. It also outdates cooldowns that other pods have yet to send.
func (s *Store) Lift(ctx context.Context, hop string) error {
	return s.use(func(c *connection) error {
		lifted, err := s.liftedBy(ctx, hop)
		for account, versions := range lifted {
			if err := c.put(ctx, account, always, versions, clock{}); err != nil {
				return err
			}
		}
		return err
	})
}

func (s *Store) liftedBy(ctx context.Context, hop string) (agreement, error) {
	known, _, _ := s.agreement().Get() // a damaged one is made anew
	local, localErr := s.local.Cooldowns(ctx)
	hops, err := s.local.SharedHops(hop)
	lifted := agreement{}
	lift := func(account, model string) {
		if lifted[account] == nil {
			lifted[account] = map[string]version{}
		}
		lifted[account][model] = version{Stamp: known[account][model].Stamp}
	}
	for _, on := range hops {
		lift(on.Account, "")
		lift(on.Account, pricing.Normalize(on.Model))
	}
	for account, versions := range known {
		for model, v := range versions {
			isGone := !slices.ContainsFunc(local, func(c chain.Cooldown) bool { return c.Account == account && c.Model == model })
			if isGone && localErr == nil && !v.Cooldown.Until.IsZero() {
				lift(account, model)
			}
		}
	}
	return lifted, errors.Join(err, localErr)
}
