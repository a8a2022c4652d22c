package setup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
)

// Login is a hop to log in by device code.
type Login struct {
	Hop   chain.Hop
	chain *Chain
}

// The ways in which a login can be asked for wrongly.
var (
	ErrNoSuchHop = errors.New("is neither a hop of this config nor a provider")
	ErrNoLogin   = errors.New("has no device login")
)

// FindLogin takes the hop of that name, else the first on that provider, else
// one with the provider's defaults. It needs no config and no model.
func (s *Setup) FindLogin(name string) (Login, error) {
	p, isProvider := s.machine.Catalog.Find(name)
	choices := Choices{Choices: chain.Choices{ModelOptional: true}}
	if s.bare {
		if !isProvider {
			return Login{}, fmt.Errorf("%.100q %w", name, ErrNoSuchHop)
		}
		choices.Flags.Provider = name
	}
	c, err := s.Resolve(choices)
	if err != nil {
		return Login{}, err
	}
	hops := c.Plan.Hops
	if i := slices.IndexFunc(hops, func(hop chain.Hop) bool { return strings.EqualFold(hop.Name, name) }); i >= 0 {
		return Login{hops[i], c}, nil
	}
	if !isProvider {
		return Login{}, fmt.Errorf("%.100q %w", name, ErrNoSuchHop)
	}
	traits := p.Traits()
	if i := slices.IndexFunc(hops, func(hop chain.Hop) bool { return hop.Settings.Provider == traits.Name }); i >= 0 {
		return Login{hops[i], c}, nil
	}
	return Login{chain.Hop{Name: traits.Name, Provider: p, Settings: traits.Defaults}, c}, nil
}

// Run does the login; see provider.Authenticator.
func (l Login) Run(ctx context.Context, replace bool, show func(provider.DeviceCode)) error {
	authenticator, logsIn := l.Hop.Provider.(provider.Authenticator)
	if !logsIn {
		return fmt.Errorf("%s %w; `launcher doctor` says which credential it needs", l.Hop.Name, ErrNoLogin)
	}
	request := l.chain.Request(l.Hop, chain.Opening{})
	request.Cache = l.chain.machine.State.Cache()
	return authenticator.Login(ctx, request, replace, show)
}
