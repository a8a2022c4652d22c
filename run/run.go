// Package run does one run, from its request to its TOKEN_USAGE event, by the
// path that `launcher run` and `launcher serve` take: the fallback chain, the
// ledger, cooldowns, tasks, masking and delivery to the conductor.
//
// The package installs no signal handler and adopts no orphans. To stop a run,
// end its context: it is then recorded as canceled.
package run

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/provider"
)

// Options say where a Runner gets its config and its environment. The zero
// value takes both as `launcher run` does with no flags.
type Options struct {
	// ConfigFile is the character. If empty, it is $CHARACTER_FILE, else
	// /config/character.json; with neither, each Request names its model.
	ConfigFile string
	// Config is an "llm" block built in Go, in place of a file, and is checked as
	// one is. Do not change it afterwards.
	Config *chain.Config
	// Providers are added to the built-in ones, for a config to name.
	Providers []provider.Provider
	// Environ holds the NAME=value entries that select the state directory, the
	// conductor and the credentials. If nil, it is the process's own.
	Environ []string
	// Logger gets the events and the warnings. If nil, nothing is logged.
	Logger *zap.Logger
}

// Runner does runs on one config. It is safe for concurrent use, also with
// other launchers on the same state directory. Get one from New.
type Runner setup.Setup // so that the launcher's own commands can make one from their parts

// The errors of a Request with Once whose RunID is known, and has no result to give.
var (
	ErrOtherPrompt = journal.ErrOtherPrompt
	ErrResultLost  = journal.ErrResultLost
)

// New reads the environment and the config. It writes nothing.
func New(options Options) (*Runner, error) {
	if options.Config != nil && options.ConfigFile != "" {
		return nil, errors.New("there is both a Config and a ConfigFile; give one of them")
	}
	environ := slices.Clone(options.Environ)
	if environ == nil {
		environ = os.Environ()
	}
	machine, err := setup.NewMachine(environ, cmp.Or(options.Logger, zap.NewNop()), options.Providers...)
	if err != nil {
		return nil, err
	}
	var loaded *setup.Setup
	if options.Config != nil {
		loaded, err = machine.With(options.Config)
	} else {
		loaded, err = machine.Load(options.ConfigFile)
	}
	return (*Runner)(loaded), err
}

// Run does a run. Whatever becomes of it, it ends in one event, which is in the
// ledger when Run returns: a run that failed is a Result too. An error means
// that nothing ran.
func (r *Runner) Run(ctx context.Context, request Request) (Result, error) {
	prepared, err := r.Prepare(request)
	if err != nil {
		return Result{}, err
	}
	return prepared.Run(ctx)
}
