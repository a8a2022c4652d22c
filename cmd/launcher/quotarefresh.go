package main

import (
	"context"
	"errors"
)

// refreshQuota stores new readings, and warns of each hop that has none.
func (a *app) refreshQuota(configFlag string) error {
	loaded, err := a.load(configFlag)
	if err != nil {
		return err
	}
	// A signal must leave time to remove the copy of a login that a CLI was lent.
	ctx, release := catchSignals()
	defer release()
	hops, err := loaded.RefreshQuota(ctx)
	if stop, aborted := errors.AsType[signalError](context.Cause(ctx)); aborted {
		return exitError{code: exitSignal + int(stop.signal), err: errors.New("the refresh was aborted")}
	}
	for _, hop := range hops {
		if hop.Problem != "" {
			a.log.Warn("no new reading for " + hop.Hop + ": " + hop.Problem)
		}
	}
	return err
}
