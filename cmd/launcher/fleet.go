package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"time"

	"github.com/spf13/cobra"

	"rig.internal/launcher/internal/fleet"
	"rig.internal/launcher/internal/quota"
	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/internal/setup"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

var errFleetWithFiles = errors.New("--fleet takes no FILE; to read both, pipe `launcher events --fleet` in, and name - as a file")

// ledgerFlag is --fleet, which chooses the events that a command reads.
type ledgerFlag struct {
	app     *app
	isFleet bool
	// copied has the fleet's events. It stays open, as it has no name by which to outlive the command.
	copied *os.File
}

func addFleetFlag(app *app, cmd *cobra.Command) *ledgerFlag {
	flag := &ledgerFlag{app: app}
	cmd.Flags().BoolVar(&flag.isFleet, "fleet", false, "read every pod's events of the last 35 days, from $"+fleet.Variable)
	return flag
}

// ledger returns the machine's own, or a copy of the fleet's events from a time on. The
// copy is whole before a command prints anything, so a store that fails gives no short report.
func (f *ledgerFlag) ledger(ctx context.Context, machine *setup.Machine, since time.Time) (ledger usage.Ledger, err error) {
	switch {
	case !f.isFleet:
		return machine.State.Ledger(), nil
	case machine.Fleet == nil:
		return ledger, fleet.ErrNone
	}
	if f.copied, err = os.CreateTemp("", "launcher-fleet-"); err == nil {
		err = os.Remove(f.copied.Name())
	}
	if err != nil {
		return ledger, failed(fmt.Errorf("--fleet: %w; set TMPDIR to a directory that can be written", err))
	}
	out := bufio.NewWriter(f.copied)
	unread := machine.Fleet.Export(ctx, out, since, f.app.warnOf)
	if err := out.Flush(); err != nil {
		return ledger, failed(fmt.Errorf("--fleet: %w; set TMPDIR to a directory with room", err))
	}
	_, err = f.copied.Seek(0, io.SeekStart)
	return usage.Ledger{Path: fmt.Sprint("/dev/fd/", f.copied.Fd())}, failed(errors.Join(unread, err))
}

type readingsByAccount = map[share.Account][]provider.QuotaWindow

// withReadings adds to the machine's readings the fleet's, which has those of runs in flight too.
func (f *ledgerFlag) withReadings(ctx context.Context, machine *setup.Machine, own readingsByAccount) (readingsByAccount, error) {
	if !f.isFleet {
		return own, nil
	}
	shared, err := machine.Fleet.Readings(ctx, f.app.warnOf)
	all := readingsByAccount{}
	maps.Copy(all, own)
	for name, readings := range shared {
		account := share.Account{Name: name}
		all[account] = quota.Newest(all[account], readings, time.Now())
	}
	return all, failed(err)
}
