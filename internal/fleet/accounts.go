package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/state"
)

// The modes of the account script.
const (
	ifNewer     = "newer"
	ifUnchanged = "swap"
	always      = "force"
)

var errConflict = errors.New("another pod changed it first")

// agreement is, by account and model, each cooldown as of its last merge.
type agreement map[string]map[string]version

func (s *Store) agreement() state.Document[agreement] {
	return state.Document[agreement]{Dir: s.dir, Kind: state.Limits, Key: "fleet cooldowns"}
}

// exchange changes an account in the store, and returns it as it is then, with errConflict too.
func (c *connection) exchange(ctx context.Context, account, mode string, changed changes) (snapshot, error) {
	reply, at, err := c.call(ctx, accountScript(), slices.Concat(changes{accountKey + account, accountsKey, account, mode}, changed)...)
	switch {
	case err != nil:
		return snapshot{}, err
	case len(reply) == 0:
		return snapshot{}, errReply
	case reply[0] == "conflict":
		err = errConflict
	}
	return readSnapshot(account, reply[1:], at), err
}

// sync gives the pod and the store each what the other knows of an account.
func (c *connection) sync(ctx context.Context, account string) (snapshot, error) {
	remote, err := c.exchange(ctx, account, ifNewer, nil)
	if err != nil {
		return remote, err
	}
	owed, err := c.absorb(ctx, remote)
	if err == nil && len(owed) > 0 {
		remote, err = c.exchange(ctx, account, ifNewer, owed)
	}
	return remote, err
}

func (s *Store) warnOfUnsound(remote snapshot, warn func(string)) {
	if remote.unsound > 0 {
		warn(fmt.Sprintf("the fleet's store %s: fields of %s%s that cannot be true are left out: %d; delete that key", s, accountKey, remote.account, remote.unsound))
	}
}

// absorb brings the state directory up to a snapshot, and returns what the store lacks.
func (s *Store) absorb(ctx context.Context, remote snapshot) (changes, error) {
	owed, err := s.absorbCooldowns(ctx, remote)
	if err != nil {
		return nil, err
	}
	readings, err := s.local.Readings(ctx, remote.account)
	if err != nil && !errors.Is(err, state.ErrDamaged) {
		return nil, err
	}
	for _, reading := range newerReadings(readings, remote.readings, remote.pod) {
		owed.addReading(reading, remote.clock)
	}
	if news := newerReadings(remote.readings, readings, remote.pod); len(news) > 0 {
		return owed, s.local.AddReadings(ctx, remote.account, news)
	}
	return owed, nil
}

func (s *Store) absorbCooldowns(ctx context.Context, remote snapshot) (changes, error) {
	account := remote.account
	known, _, agreedErr := s.agreement().Get()
	local, localErr := s.local.Cooldowns(ctx)
	m := mergeCooldowns(local, known[account], remote)
	isSame := maps.Equal(m.agreed, known[account]) && maps.Equal(inForce(m.local, account, remote.pod), inForce(local, account, remote.pod))
	if agreedErr == nil && localErr == nil && isSame {
		return m.owed, nil
	}
	// The cooldowns are written first. Whoever reads the agreement first then never takes an old cooldown for a new one.
	var innerErr error
	err := s.agreement().Update(ctx, func(known agreement) agreement {
		_, damage := s.local.Cooldowns(ctx)
		if damage != nil { // what a damaged file has lost, nobody has lifted
			known = nil
		}
		innerErr = s.local.UpdateCooldowns(ctx, func(local chain.Cooldowns) chain.Cooldowns {
			m = mergeCooldowns(local, known[account], remote)
			return m.local
		})
		if innerErr != nil {
			return known
		}
		updated := agreement{}
		maps.Copy(updated, known)
		updated[account] = m.agreed
		maps.DeleteFunc(updated, func(_ string, versions map[string]version) bool { return len(versions) == 0 })
		return updated
	})
	return m.owed, errors.Join(err, innerErr)
}

// put changes an account's cooldowns, by model, in the store and then here.
func (c *connection) put(ctx context.Context, account, mode string, versions map[string]version, at clock) error {
	var changed changes
	for model, v := range versions {
		changed.addCooldown(model, v, at)
	}
	remote, err := c.exchange(ctx, account, mode, changed)
	if err != nil && !errors.Is(err, errConflict) {
		return err
	}
	if _, failure := c.absorb(ctx, remote); failure != nil {
		return failure
	}
	return err
}

// allAccounts names those that the store knows, and those that the pod has shared.
func (c *connection) allAccounts(ctx context.Context) ([]string, error) {
	names, _, err := c.call(ctx, accountsScript(), accountsKey)
	if err != nil {
		return nil, err
	}
	own, _ := c.local.SharedAccounts() // a run starts a damaged file anew
	known, _, _ := c.agreement().Get()
	names = slices.DeleteFunc(append(names, keysOf(own, known)...), func(name string) bool { return name == "" || !isName(name) })
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (c *connection) syncEach(ctx context.Context, accounts []string, warn func(string)) (refused error) {
	for _, account := range accounts {
		remote, err := c.sync(ctx, account)
		if err != nil && !isOfOneKey(err) {
			return err
		}
		refused = cmp.Or(refused, err)
		c.warnOfUnsound(remote, warn)
	}
	return refused
}

// catchUp brings accounts in step first, as a long backlog of events can wait.
func (c *connection) catchUp(ctx context.Context, accounts []string, warn func(string)) error {
	err := c.syncEach(ctx, accounts, warn)
	if err != nil && !isOfOneKey(err) {
		return err
	}
	return cmp.Or(c.sendEvents(ctx, warn), err)
}
