package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/conductor"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/usage"
)

// execution is a run in flight. It is the walk's chain.Host.
type execution struct {
	*Run
	log     *zap.Logger
	journal *state.Journal
	locks   map[string]func() // by name, with their release

	// previous is the last hop that did not serve, until another is tried.
	previous *LiveEvent
	// unsaved stands in for the stored cooldowns once those cannot be written.
	unsaved *chain.Cooldowns

	stateFailed  sync.Once
	stateWarning []string

	emitting     sync.Mutex
	listen       func(LiveEvent)
	lastProgress time.Time
}

// Execute does the run. Whatever becomes of it, its one event is in the ledger
// when Execute returns. listen, if set, hears its live events, and must not block.
//
// An error means that nothing ran and there is no event: the run is not Ready,
// or, with Request.Once, its id is another's (ErrOtherPrompt) or ctx ended
// while another launcher was running it.
func (run *Run) Execute(ctx context.Context, listen func(LiveEvent)) (Result, error) {
	if err := run.Ready(); err != nil {
		return Result{}, err
	}
	r := run.runner
	x := &execution{Run: run, log: r.log.With(zap.String("runId", run.ID())), listen: listen, locks: map[string]func(){}}
	defer x.unlock()
	x.tolerate(r.State.Create())
	if run.request.Once {
		if earlier, err := x.earlierResult(ctx); err != nil || earlier != nil {
			return *earlier, err
		}
	}

	head := x.begin()
	outcome, holdsTask := x.walk(ctx)
	result := x.resultOf(outcome, head)
	closing := closing{begun: head, journal: x.journal, result: &result}
	if holdsTask {
		closing.work = &outcome.Work
	}
	// A run that was canceled still delivers.
	delivery, cancel := context.WithTimeout(context.WithoutCancel(ctx), deliveryTime)
	defer cancel()
	x.tolerate(r.commit(delivery, closing))
	result.Warnings = append(result.Warnings, x.stateWarning...)

	x.unlock()
	r.Conductor.Deliver(delivery, conductor.DeliverOptions{First: result.Event.EventID, Held: r.State.HasJournal})
	r.Conductor.AwaitLive(delivery)
	r.State.Expire()
	return result, nil
}

// earlierResult takes the run's id, and returns the result that it already has.
func (x *execution) earlierResult(ctx context.Context) (*Result, error) {
	if !x.hold(ctx, runLock(x.ID()), "run "+x.ID()) {
		return &Result{}, context.Cause(ctx)
	}
	x.runner.Recover(ctx)
	stored, found := x.runner.storedRun(x.ID()).Get()
	if found && !stored.Matches(x.request.Prompt) {
		return &Result{}, ErrOtherPrompt
	}
	return stored.Result, nil
}

// begin puts the run on disk.
func (x *execution) begin() begun {
	r := x.runner
	head := begun{
		Format: state.Format, Identity: x.identity, Requested: x.Plan.Requested(), Started: time.Now(),
		Prompt: chain.PromptHash(x.request.Prompt), Once: x.request.Once, Posts: r.Conductor.Configured(),
		LedgerOffset: r.State.Ledger().Size(),
	}
	var err error
	x.journal, err = r.State.BeginJournal(head.Identity.EventID, entry{Begun: &head})
	x.tolerate(err)
	if head.Once {
		x.tolerate(r.storedRun(x.ID()).Put(StoredRun{Prompt: head.Prompt}))
	}
	x.logOverrides()
	return head
}

// logOverrides names the variables that change the run, as nobody typed them.
func (x *execution) logOverrides() {
	for _, key := range []string{"provider", "model", "effort", "profile"} {
		variable := "LAUNCHER_" + strings.ToUpper(key)
		applied := slices.ContainsFunc(x.Plan.Hops, func(hop chain.Hop) bool { return hop.Sources[key].Field == variable })
		if value := x.runner.Getenv(variable); applied || key == "profile" && value != "" && x.request.Profile == "" {
			x.log.Info(fmt.Sprintf("%s=%s overrides the config", variable, value))
		}
	}
}

// walk waits for the run's task and session, and then walks the chain. If ctx
// ends first, the walk starts nothing.
func (x *execution) walk(ctx context.Context) (outcome chain.Outcome, holdsTask bool) {
	ctx, cancel := x.Plan.WithDeadline(ctx)
	defer cancel()
	job, task := x.job, x.request.Task
	holdsTask = task != "" && x.hold(ctx, "task "+task, "task "+task)
	if job.Resume.ID != "" {
		x.holdSession(ctx, job.Resume.ID)
	}
	// A dead run's usage has to be read before its session grows again.
	x.runner.Recover(ctx)

	if job.Resume.ID != "" {
		record, _ := x.runner.session(job.Resume.ID).Get()
		job.Resume.Lost = record.Rejected
	}
	if holdsTask {
		job.Work, _ = x.runner.task(task).Get()
		x.tolerate(x.journal.Add(entry{Work: &job.Work}))
	}
	outcome = x.Plan.Walk(ctx, job, x)
	if outcome.Exhausted {
		x.exhausted(outcome.RetryAt, false)
	}
	return outcome, holdsTask
}

func (x *execution) resultOf(outcome chain.Outcome, head begun) Result {
	result := Result{
		Type: resultType, Text: outcome.Text, Error: x.secrets.Text(outcome.Error),
		Retryable: outcome.Retryable, Warnings: []string{}, Event: outcome.Event,
	}
	if !outcome.RetryAt.IsZero() {
		result.RetryAt = &outcome.RetryAt
	}
	for _, warning := range slices.Concat(x.warnings, outcome.Warnings) {
		warning = x.secrets.Text(warning)
		result.Warnings = append(result.Warnings, warning)
		x.log.Warn(warning)
	}
	x.runner.finishEvent(&result.Event, head, time.Now())
	return result
}

func (r *Runner) finishEvent(event *usage.Event, head begun, ended time.Time) {
	head.Identity.stamp(event)
	event.Timestamp = ended.UTC().Truncate(time.Millisecond)
	event.DurationMs = max(0, ended.Sub(head.Started).Milliseconds())
	event.PricingVersion = r.Catalog.Prices.Version()
}

// hold takes a lock for the rest of the run. It is false only if ctx ended
// first: where no lock can be made, the run goes on without.
func (x *execution) hold(ctx context.Context, name, what string) bool {
	if x.locks[name] != nil {
		return true
	}
	release, err := x.runner.State.Lock(ctx, name, func() { x.log.Info("waiting for another run to finish with " + what) })
	switch {
	case err == nil:
		x.locks[name] = release
	case ctx.Err() != nil:
		return false
	}
	x.tolerate(err)
	return true
}

func (x *execution) holdSession(ctx context.Context, id string) bool {
	return x.hold(ctx, "session "+id, "session "+id)
}

func (x *execution) unlock() {
	for name, release := range x.locks {
		release()
		delete(x.locks, name)
	}
}

// tolerate lets the run go on after a failed write, with one warning.
func (x *execution) tolerate(err error) {
	if err != nil {
		x.stateFailed.Do(func() {
			warning := fmt.Sprintf("cannot write the state directory %s (%v); make room or set LAUNCHER_STATE_DIR. The run goes on, and its event is in the log",
				x.runner.State.Path, err)
			x.stateWarning = []string{warning}
			x.log.Warn(warning)
		})
	}
}
