// Package setup joins the parts that a run and the commands both need: a
// Machine is an environment's providers and stores, a Setup is a config on a
// machine, and a Chain is the hops that a setup gives for one set of choices.
package setup

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/conductor"
	"rig.internal/launcher/internal/config"
	"rig.internal/launcher/internal/fleet"
	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/internal/trace"
	"rig.internal/launcher/provider"
)

// Machine is what every run in one environment shares. It is safe for concurrent use.
type Machine struct {
	Catalog   chain.Catalog
	State     state.Dir
	Journal   *journal.Store
	Records   *record.Store
	Traces    *trace.Exporter // nil if tracing is off
	Quota     quota.Tracker
	Fleet     *fleet.Store // nil if there is none
	Conductor *conductor.Client
	Log       *zap.Logger

	environ []string
	// fleetURL is not in environ, so that no child can be given it.
	fleetURL    string
	fleetWarned atomic.Pointer[time.Time]
	parent      parent // zero unless another launcher's tool started this one
}

// NewMachine reads an environment of NAME=value entries. It writes nothing. An
// error means that the environment, or an added provider, is wrong.
func NewMachine(environ []string, log *zap.Logger, added ...provider.Provider) (*Machine, error) {
	m := &Machine{environ: environ, Log: log}
	err := m.inherit()
	if err != nil {
		return nil, err
	}
	m.fleetURL, m.environ = m.Getenv(fleet.Variable), without(m.environ, fleet.Variable)
	if m.Catalog, err = Catalog(m.environ, added...); err != nil {
		return nil, err
	}
	if m.State, err = state.Open(m.ExpandHome(state.Locate(m.Getenv))); err != nil {
		return nil, err
	}
	if m.Fleet, err = fleet.Open(m.fleetURL, m.State); err != nil {
		return nil, err
	}
	delivery, err := conductor.ConfigFrom(m.Getenv)
	if err != nil {
		return nil, err
	}
	m.Conductor = conductor.New(delivery, m.State.Outbox(), log)
	if m.Records, err = record.NewStore(m.State, m.Getenv(record.DaysVariable)); err != nil {
		return nil, err
	}
	if m.Traces, err = m.newExporter(); err != nil {
		return nil, err
	}
	m.Journal = &journal.Store{Dir: m.State, Ledger: m.State.Ledger(), Outbox: m.Conductor, Records: m.Records, Traces: m.Traces, Catalog: m.Catalog, Log: log}
	m.Quota = quota.NewTracker(m.State)
	return m, nil
}

// Getenv returns a variable of the machine's environment.
func (m *Machine) Getenv(name string) string { return Lookup(m.environ, name) }

// ExpandHome replaces a path's leading "~" by the environment's HOME.
func (m *Machine) ExpandHome(path string) string { return config.ExpandHome(path, m.Getenv("HOME")) }

// Lookup returns a variable's value, trimmed, as one from a Secret often ends in a newline.
func Lookup(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// Flushed is what a Flush did and left.
type Flushed struct {
	// Closed counts the runs of dead launchers that it closed, and Unclosed those that it could not.
	Closed   int `json:"closed"`
	Unclosed int `json:"unclosed"`
	conductor.Backlog
}

// Flush closes the runs of dead launchers and delivers what is pending. With
// force it does not wait for an event's backoff to end.
func (m *Machine) Flush(ctx context.Context, force bool) (Flushed, error) {
	flushed := Flushed{Closed: m.Journal.Recover(ctx, journal.Recovery{Post: true})}
	_, dead, err := m.State.Runs()
	flushed.Unclosed = len(dead)
	flushed.Backlog = m.Conductor.Deliver(ctx, conductor.DeliverOptions{Force: force, Held: m.State.HasJournal})
	m.Traces.Await()
	m.Expire()
	return flushed, errors.Join(err, flushed.Err)
}

// Expire removes from the state directory what has outlived its use, at most once an hour.
func (m *Machine) Expire() {
	if m.State.Expire() {
		m.Records.Prune()
	}
}
