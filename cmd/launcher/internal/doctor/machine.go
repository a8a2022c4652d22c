package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"rig.internal/launcher/internal/conductor"
	"rig.internal/launcher/internal/fleet"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/internal/state"
)

const conductorTimeout = 5 * time.Second

// Place is a directory that runs need.
type Place struct {
	Path    string `json:"path"`
	OK      bool   `json:"ok"`
	Problem string `json:"problem"`
}

func placeAt(path string, problem error) Place {
	if problem != nil {
		return Place{Path: path, Problem: problem.Error()}
	}
	return Place{Path: path, OK: true}
}

// State is the state directory.
type State struct {
	Place
	RunsInFlight int `json:"runsInFlight"`
	// DeadRuns lost their launcher, and are yet to be closed.
	DeadRuns int `json:"deadRuns"`
}

func examineState(dir state.Dir) State {
	err := tryWriting(dir.Path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("it cannot be written (%w), so runs keep no ledger, outbox or cooldown; set LAUNCHER_STATE_DIR to a writable directory", pathErr.Err)
	}
	live, dead, listErr := dir.Runs()
	return State{Place: placeAt(dir.Path, cmp.Or(err, listErr)), RunsInFlight: len(live), DeadRuns: len(dead)}
}

// tryWriting writes where a run would, or where it would create that directory.
// Permission bits alone would miss a full or read-only volume.
func tryWriting(dir string) error {
	file, err := os.CreateTemp(dir, ".launcher-doctor-")
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return tryWriting(parent)
	}
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n")
	return errors.Join(err, file.Close(), os.Remove(file.Name()))
}

// Conductor is where events go.
type Conductor struct {
	URL     string `json:"url"` // without any credential; empty if there is none
	OK      bool   `json:"ok"`  // also when there is none
	Problem string `json:"problem"`
	conductor.Backlog
	Warnings []string `json:"warnings"`
}

func examineConductor(ctx context.Context, machine *setup.Machine) Conductor {
	ctx, cancel := context.WithTimeout(ctx, conductorTimeout)
	defer cancel()
	address, warning, err := probe(ctx, machine.Conductor.URL())
	found := Conductor{URL: address, OK: err == nil, Backlog: machine.Conductor.Backlog(), Warnings: []string{}}
	if err != nil {
		found.Problem = err.Error() + "; events wait in the outbox until it does, so check CONDUCTOR_BASE_URL"
	}
	warn := func(applies bool, format string, args ...any) {
		if applies {
			found.Warnings = append(found.Warnings, fmt.Sprintf(format, args...))
		}
	}
	warn(warning != "", "%s", warning)
	warn(address != "" && machine.Getenv("AGENT_ID") == "", "AGENT_ID is not set, so events name no agent")
	warn(found.Err != nil, "the outbox cannot be read: %v", found.Err)
	warn(found.Pending > 0, "events not yet delivered: %d; `launcher flush` sends them", found.Pending)
	warn(found.SetAside > 0, "events that it refused: %d; `launcher flush` lists them", found.SetAside)
	return found
}

// Fleet is the store that the pods share.
type Fleet struct {
	URL     string `json:"url"` // without any credential
	OK      bool   `json:"ok"`
	Problem string `json:"problem"`
}

func examineFleet(ctx context.Context, store *fleet.Store) *Fleet {
	if store == nil {
		return nil
	}
	if err := store.Ping(ctx); err != nil {
		return &Fleet{URL: store.String(), Problem: err.Error() + "; this pod goes by its own state, so check " + fleet.Variable}
	}
	return &Fleet{URL: store.String(), OK: true}
}
