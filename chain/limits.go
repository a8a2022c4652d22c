package chain

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Budget is the run's maxBudgetUsd, or 0 if it has none.
func (p *Plan) Budget() pricing.USD { return p.budget }

// WithDeadline returns a context that ends with the plan's deadline. Walk sets
// it too; a caller that waits for something first starts the clock with this.
func (p *Plan) WithDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if p.deadline == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, p.deadline, provider.Failf(provider.Deadline, "the run reached its deadlineMs of %s", p.deadline))
}

// withLimits returns a context that ends when an attempt has run, or been idle,
// for too long. alive is the attempt's sign of life.
func withLimits(parent context.Context, settings provider.Settings) (ctx context.Context, alive func(busy bool), release func()) {
	ctx, cancel := context.WithCancelCause(parent)
	timeout, idle := time.Duration(settings.TimeoutMs)*time.Millisecond, time.Duration(settings.IdleStallMs)*time.Millisecond

	const busy = -1
	began := time.Now()
	var idleSince atomic.Int64 // as a time.Duration after began, or busy
	go func() {
		var timedOut, mayBeIdle <-chan time.Time
		if timeout > 0 {
			timedOut = time.After(timeout)
		}
		for {
			if idle > 0 {
				left := idle
				if since := idleSince.Load(); since != busy {
					left -= time.Since(began) - time.Duration(since)
				}
				if left <= 0 {
					cancel(provider.Failf(provider.Stalled, "nothing happened for %s (idleStallMs)", idle))
					return
				}
				mayBeIdle = time.After(left)
			}
			select {
			case <-mayBeIdle:
			case <-timedOut:
				cancel(provider.Failf(provider.Timeout, "the attempt ran for %s (timeoutMs)", timeout))
				return
			case <-ctx.Done():
				return
			}
		}
	}()

	alive = func(isBusy bool) {
		if isBusy {
			idleSince.Store(busy)
		} else {
			idleSince.Store(int64(time.Since(began)))
		}
	}
	return ctx, alive, func() { cancel(nil) }
}

// limitReached says why no further hop may start, or returns nil.
func (w *walk) limitReached(ctx context.Context) *provider.Failure {
	if failure := provider.Interruption(ctx); failure != nil {
		return failure
	}
	if w.plan.budget > 0 && w.charged >= w.plan.budget {
		return provider.Failf(provider.Budget, "the run has cost %s, and maxBudgetUsd is %s", w.charged, w.plan.budget)
	}
	return nil
}

// overBudget returns the test for what is left of the budget; nil if there is none.
func (w *walk) overBudget(record usage.Attempt) func([]usage.Call) bool {
	if w.plan.budget == 0 {
		return nil
	}
	left := w.plan.budget - w.charged
	return func(calls []usage.Call) bool { return w.charge(record, calls) >= left }
}

// charge is what the run's budget takes an attempt's calls to cost. A model with no
// price counts as the one asked for, or a gateway's alias would switch the budget off.
func (w *walk) charge(launched usage.Attempt, calls []usage.Call) pricing.USD {
	calls = slices.Clone(calls)
	for i, call := range calls {
		if model, _ := w.plan.prices.Lookup(usage.ModelID(call.Model), w.started); !model.Priced {
			calls[i].Model = launched.Model
		}
	}
	return usage.Attempt{Usage: price(launched, calls, w.plan.prices, w.started)}.Cost()
}

// hopDay is a hop on one UTC day.
type hopDay struct{ hop, day string }

func dayOf(hop Hop, now time.Time) hopDay { return hopDay{hop.Name, now.UTC().Format(time.DateOnly)} }
