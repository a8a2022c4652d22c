package server

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"rig.internal/launcher/internal/runner"
)

// keptEvents is how far a client may fall behind before it misses live events.
const keptEvents = 256

// flight is a run in this process. Clients watch it; none can hold it up.
type flight struct {
	id     string
	stored runner.StoredRun // Result is set once done is closed, unless err is
	err    error
	// foreign says that another launcher has the run, and this one only waits for it.
	foreign bool

	ctx    context.Context
	cancel context.CancelCauseFunc
	done   chan struct{}

	mu      sync.Mutex
	events  []runner.LiveEvent // the latest
	total   int
	changed chan struct{} // closed and replaced at each event
}

func newFlight(id, promptHash string) *flight {
	f := &flight{id: id, stored: runner.StoredRun{Prompt: promptHash}, done: make(chan struct{}), changed: make(chan struct{})}
	f.ctx, f.cancel = context.WithCancelCause(context.Background())
	return f
}

// endedFlight stands for a run that has its result.
func endedFlight(id string, stored runner.StoredRun) *flight {
	f := newFlight(id, stored.Prompt)
	f.end(*stored.Result, nil)
	return f
}

func (f *flight) publish(event runner.LiveEvent) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.events) == keptEvents {
		f.events = f.events[1:]
	}
	f.events = append(f.events, event)
	f.total++
	close(f.changed)
	f.changed = make(chan struct{})
}

// since returns the events after the first seen, the new count, and a channel
// that is closed by the next one.
func (f *flight) since(seen int) (events []runner.LiveEvent, total int, changed <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.events[max(0, len(f.events)-(f.total-seen)):]), f.total, f.changed
}

func (f *flight) end(result runner.Result, err error) {
	f.stored.Result, f.err = &result, err
	close(f.done)
	f.cancel(nil)
}

func (f *flight) hasEnded() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}

// flights admits runs, and finds them by id.
type flights struct {
	running sync.WaitGroup
	// answering is read-locked by each request that waits for a result.
	answering sync.RWMutex

	mu     sync.Mutex
	byID   map[string]*flight
	active int // flights that count against the limit
	limit  int
	closed bool
}

func newFlights(limit int) *flights {
	return &flights{byID: map[string]*flight{}, limit: limit}
}

func (all *flights) find(id string) *flight {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byID[id]
}

// admit returns the flight that has f's id: an earlier one, or f, which the
// caller must then fly and land.
func (all *flights) admit(f *flight) (*flight, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	switch {
	case all.byID[f.id] != nil:
		return all.byID[f.id], nil
	case all.closed:
		return nil, refuse(http.StatusServiceUnavailable, "%v; send the request again to the next one", errShutdown)
	case !f.foreign && all.active >= all.limit:
		return nil, refuse(http.StatusTooManyRequests, "as many runs are in flight as --max-runs allows (%d); try again later", all.limit)
	case !f.foreign:
		all.active++
	}
	all.byID[f.id] = f
	all.running.Add(1)
	return f, nil
}

// land ends a flight, and forgets it after keep. Its place is free before its
// clients hear of the result, so that their next request finds room.
func (all *flights) land(f *flight, result runner.Result, err error, keep time.Duration) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if !f.foreign {
		all.active--
	}
	if keep == 0 {
		delete(all.byID, f.id)
	} else {
		time.AfterFunc(keep, func() { all.forget(f.id) })
	}
	f.end(result, err)
	all.running.Done()
}

func (all *flights) forget(id string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byID, id)
}

// close refuses new runs from now on, and counts those in flight.
func (all *flights) close() int {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.closed = true
	for _, f := range all.byID {
		if f.foreign {
			f.cancel(errShutdown)
		}
	}
	return all.active
}

func (all *flights) isClosed() bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.closed
}

func (all *flights) cancelAll(cause error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, f := range all.byID {
		f.cancel(cause)
	}
}

// expectAnswer notes a request that waits for a result, until it calls answered.
func (all *flights) expectAnswer() (answered func()) {
	if !all.answering.TryRLock() { // the drain is past waiting for newcomers
		return func() {}
	}
	return all.answering.RUnlock
}

// awaitAnswers gives the waiting requests that long to be sent their results.
func (all *flights) awaitAnswers(limit time.Duration) {
	answered := make(chan struct{})
	go func() {
		all.answering.Lock()
		close(answered)
		all.answering.Unlock()
	}()
	select {
	case <-answered:
	case <-time.After(limit):
	}
}
