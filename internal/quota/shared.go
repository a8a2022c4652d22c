package quota

import "strings"

// SharedHop is a hop on an account that other machines may be on too.
type SharedHop struct{ Account, Model string }

// SharedHops returns those that have run here: the one of that name, or all for "".
func (t Tracker) SharedHops(name string) (hops []SharedHop, err error) {
	accounts, _, err := t.accounts().Get()
	for hop, on := range accounts {
		if on.Shared && (name == "" || strings.EqualFold(hop, name)) {
			hops = append(hops, SharedHop{Account: on.Account, Model: on.Model})
		}
	}
	return hops, err
}

// SharedAccounts returns the accounts of the SharedHops, as a set.
func (t Tracker) SharedAccounts() (map[string]bool, error) {
	hops, err := t.SharedHops("")
	accounts := map[string]bool{}
	for _, hop := range hops {
		accounts[hop.Account] = true
	}
	return accounts, err
}
