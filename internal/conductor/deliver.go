package conductor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"
)

const (
	// maxFailures in a row end a forced delivery: the fault is not one event's.
	maxFailures = 3
	// minTimeLeft keeps a delivery from starting a request that its deadline
	// would cut off, and that would then have to be repeated.
	minTimeLeft  = 250 * time.Millisecond
	maxEntrySize = 16 << 20
)

// DeliverOptions steer one Deliver.
type DeliverOptions struct {
	// Force ignores the backoff, and waits for events that another launcher is sending.
	Force bool
	// First names an event to send before the others. Only the conductor's own
	// Retry-After holds it back.
	First string
	// Held says whether an event must wait, because it could be kept, and so sent, again.
	Held func(eventID string) bool
}

// Deliver tries each pending event at most once, until ctx ends or the
// conductor fails, and returns what remains.
func (c *Client) Deliver(ctx context.Context, options DeliverOptions) Backlog {
	if !c.Configured() {
		return c.Backlog()
	}
	pass := delivery{Client: c, DeliverOptions: options}
	pass.run(ctx)
	if pass.cause != nil {
		until, err := c.outbox.backOff(pass.cause, c.now())
		c.log.Warn("an event is not delivered yet; it waits in the outbox",
			zap.Error(pass.cause), zap.Time("retryAt", until), zap.NamedError("backoffError", err))
	}
	return c.Backlog()
}

// delivery is one pass over the outbox.
type delivery struct {
	*Client
	DeliverOptions
	failures int   // in a row
	cause    error // of the last of them
}

func (d *delivery) run(ctx context.Context) {
	// Where a 2xx cannot be recorded, every pass would repeat every event.
	if err := unix.Access(d.outbox.dir, unix.W_OK); err != nil {
		if d.Backlog().Pending > 0 {
			d.log.Warn("the outbox cannot be written, so its events wait", zap.String("dir", d.outbox.dir), zap.Error(err))
		}
		return
	}
	if wait := d.runningBackoff(); wait != nil && wait.Asked {
		return
	}
	if d.First != "" {
		d.try(ctx, d.First)
	}
	if !d.mayGoOn(ctx) || d.runningBackoff() != nil {
		return
	}
	queue, err := d.outbox.queue()
	if err != nil {
		d.log.Warn("cannot list the outbox", zap.Error(err))
	}
	for _, id := range queue {
		if id != d.First && d.mayGoOn(ctx) {
			d.try(ctx, id)
		}
	}
}

// runningBackoff is the backoff that this pass must respect, if any. One that
// cannot be read holds nothing back, or it could stop delivery for good.
func (d *delivery) runningBackoff() *backoff {
	stored, err := d.outbox.backoff()
	if err != nil {
		d.log.Warn("cannot read the backoff, so events are sent at once", zap.String("file", d.outbox.backoffFile()), zap.Error(err))
	}
	if d.Force || !stored.holds(d.now()) {
		return nil
	}
	return &stored
}

func (d *delivery) mayGoOn(ctx context.Context) bool {
	if deadline, ok := ctx.Deadline(); ctx.Err() != nil || ok && time.Until(deadline) < minTimeLeft {
		return false
	}
	if d.cause == nil {
		return true
	}
	network, ok := errors.AsType[net.Error](d.cause)
	timedOut := ok && network.Timeout()
	return d.Force && d.failures < maxFailures && !timedOut && retryAfter(d.cause) == 0
}

func (d *delivery) try(ctx context.Context, id string) {
	if err := d.send(ctx, id); err != nil {
		d.log.Warn("cannot handle an event in the outbox", zap.String("file", d.outbox.pending(id)), zap.Error(err))
	}
}

// send posts one event and records the answer. Its errors are the disk's.
func (d *delivery) send(ctx context.Context, id string) error {
	if d.Held != nil && d.Held(id) {
		return nil
	}
	var lockTimeout time.Duration
	if d.Force || id == d.First {
		lockTimeout = requestTimeout
	}
	file, err := claim(ctx, d.outbox.pending(id), lockTimeout)
	if file == nil {
		return err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxEntrySize))
	if err != nil {
		return err
	}
	event, err := parseEntry(data)
	if errors.Is(err, errNewerFormat) {
		return err
	}
	if err != nil {
		return d.setAside(id, fmt.Errorf("the stored event is damaged: %w", err))
	}
	return d.record(id, d.postUsage(ctx, id, event))
}

func (d *delivery) record(id string, outcome error) error {
	if outcome == nil {
		d.failures, d.cause = 0, nil
		defer d.outbox.clearBackoff()
		return d.outbox.delivered(id)
	}
	if answer, ok := errors.AsType[*statusError](outcome); ok && answer.final() {
		return d.setAside(id, answer)
	}
	d.failures, d.cause = d.failures+1, outcome
	d.outbox.toBack(id, d.now())
	return nil
}
