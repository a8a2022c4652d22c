// Package runner takes one run from its request to its sinks: the ledger, the
// log and the conductor. It wires the providers to the chain and the state
// directory. The run command, the run API and the dry-run all go through it.
package runner

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/conductor"
	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/provider"
)

// defaultConfig is where the chart mounts the character.
const defaultConfig = "/config/character.json"

// Runner does runs in one environment. It is safe for concurrent use.
type Runner struct {
	Catalog   chain.Catalog
	State     state.Dir
	Conductor *conductor.Client

	environ []string
	log     *zap.Logger
}

// New returns a Runner for an environment of NAME=value entries. It writes
// nothing. An error means that the environment is wrong.
func New(environ []string, log *zap.Logger) (*Runner, error) {
	r := &Runner{environ: environ, log: log}
	var err error
	if r.Catalog, err = Catalog(r.Getenv("LAUNCHER_PRICING_FILE")); err != nil {
		return nil, err
	}
	if r.State, err = state.Open(state.Locate(r.Getenv)); err != nil {
		return nil, err
	}
	delivery, err := conductor.ConfigFrom(r.Getenv)
	if err != nil {
		return nil, err
	}
	r.Conductor = conductor.New(delivery, r.State.Outbox(), log)
	return r, nil
}

// Getenv returns a variable of the runner's environment.
func (r *Runner) Getenv(name string) string { return lookup(r.environ, name) }

// lookup trims a value, as one from a Secret often ends in a newline.
func lookup(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// ConfigPath returns the config file to use, given the --config flag, or "".
func (r *Runner) ConfigPath(flag string) string {
	if path := cmp.Or(flag, r.Getenv("CHARACTER_FILE")); path != "" {
		return path
	}
	if _, err := os.Stat(defaultConfig); err == nil {
		return defaultConfig
	}
	return ""
}

// LoadCharacter reads the config that the --config flag, or its absence, selects.
func (r *Runner) LoadCharacter(flag string) (*config.Character, error) {
	if path := r.ConfigPath(flag); path != "" {
		return config.Load(path, r.Catalog)
	}
	// With no file, this is someone's own machine and not an agent's pod.
	cautious := chain.Layer{Settings: provider.Settings{PermissionMode: "acceptEdits"}, Lines: map[string]int{"permissionMode": 0}}
	return &config.Character{LLM: &chain.Config{Layer: cautious}}, nil
}
