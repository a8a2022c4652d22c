package chain

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// walk is one run's way along a plan.
type walk struct {
	plan    *Plan
	job     Job // its Work and Resume change as attempts end
	host    Host
	started time.Time
	// promptHash is the job's, which may be megabytes long.
	promptHash string

	attempts []usage.Attempt
	warnings []string
	last     lastAttempt
	// spentOn is by day, or a run that waits for a daily budget would wait for ever.
	spentOn map[hopDay]pricing.USD
	charged pricing.USD // against the run's budget
	// toolsBefore counts the tool calls that the present pass began with.
	toolsBefore int
	// setbacks are the failures and skips of the present pass.
	setbacks []setback
	// ending is what ended the run from outside any attempt.
	ending *provider.Failure
	// held says that the run ended only so that work is not handed over.
	held bool
}

// lastAttempt is the latest attempt that was started.
type lastAttempt struct {
	provider.Result
	family  string
	resumed bool
	// structured is its reply if that met the schema, and miss why it did not.
	structured json.RawMessage
	miss       error
}

// setback is a hop that did not serve.
type setback struct {
	hop Hop
	provider.Failure
}

// Walk tries the plan's hops in turn until one completes the job, or something
// ends the run. To give ctx's end a reason, make a *provider.Failure its cause.
func (p *Plan) Walk(ctx context.Context, job Job, host Host) Outcome {
	w := &walk{
		plan: p, job: job, host: host, started: cmp.Or(job.Started, time.Now()), promptHash: PromptHash(job.Prompt),
		warnings: slices.Clone(p.Warnings), spentOn: map[hopDay]pricing.USD{},
	}
	if len(p.Hops) == 0 || host == nil {
		w.ending = provider.Failf(provider.Unavailable, "a walk needs a host, and a plan from NewPlan")
		return w.conclude(p.Requested())
	}
	ctx, cancel := p.WithDeadline(ctx)
	defer cancel()

	route := p.route(job)
	for pass := 0; ; pass++ {
		w.pass(ctx, route)
		if !job.Wait || !w.retryable() || !w.sleep(ctx, pass) {
			return w.conclude(p.Requested())
		}
	}
}

// pass tries each hop once.
func (w *walk) pass(ctx context.Context, route []Hop) {
	w.setbacks, w.toolsBefore = nil, w.job.Work.Tools.Total
	for i, hop := range route {
		checked, failure := w.try(ctx, hop, route[i+1:])
		if failure == nil {
			w.setbacks = nil
			return
		}
		if w.ending != nil {
			return
		}
		w.setbacks = append(w.setbacks, setback{checked, *failure})
		if !w.plan.fallsBackOn(failure.Reason) {
			return
		}
		if goesOn := i+1 < len(route) || w.job.Wait; goesOn && w.holdsWork() {
			w.held = true
			w.warnings = append(w.warnings, heldNote)
			return
		}
	}
}

// holdsWork says that tools have run, and no other attempt may take over from them.
func (w *walk) holdsWork() bool {
	return w.plan.stopOnPartialWork && w.job.Work.Tools.Total > w.toolsBefore
}

// try gives a hop its turn, and returns it with its account.
func (w *walk) try(ctx context.Context, hop Hop, rest []Hop) (Hop, *provider.Failure) {
	if w.ending = w.limitReached(ctx); w.ending != nil {
		return hop, w.ending
	}
	launch, obstacle := w.admit(ctx, hop, w.host.Check)
	if w.ending = provider.Interruption(ctx); w.ending != nil {
		return hop, w.ending
	}
	if obstacle == nil {
		obstacle = w.claimProbe(launch)
	}
	if obstacle != nil {
		w.skip(launch, obstacle)
		return launch.Hop, obstacle
	}
	isLast := !w.hasFallback(ctx, rest)
	if isLast {
		launch.Hop = launch.Hop.asLast()
	}
	w.warnings = append(w.warnings, w.plan.handover(w.job, launch.Hop, launch.Opening)...)
	return launch.Hop, w.serve(ctx, launch, isLast)
}

func (w *walk) skip(launch Launch, obstacle *provider.Failure) {
	record := launch.Record
	record.Billing = cmp.Or(launch.Hop.Settings.Billing, launch.Readiness.Billing, usage.UnknownBilling)
	record.Outcome, record.Reason = usage.Skipped, string(obstacle.Reason)
	w.attempts = append(w.attempts, record)
	w.host.Ended(record, obstacle, w.job.Work)
}

// attempt runs a hop under its limits, and books what it did.
func (w *walk) attempt(ctx context.Context, launch Launch) *provider.Failure {
	hop, began := launch.Hop, time.Now()
	wasCooling := !w.host.Cooldowns().Until(hop.Account, hop.Settings.Model, began).IsZero()
	ctx, alive, release := withLimits(ctx, hop.Settings)
	launch.Alive, launch.OverBudget = alive, w.overBudget(launch.Record)
	result, tools := w.host.Attempt(ctx, launch)
	release()

	if result.Failure != nil && result.Failure.Reason == provider.SessionLost {
		result.Session = ""
	}
	structured, miss := hop.holdToSchema(&result)
	result.Billing = cmp.Or(result.Billing, hop.Settings.Billing, launch.Readiness.Billing)
	record := Settle(launch.Record, result, w.plan.prices, w.started)
	record.DurationMs = time.Since(began).Milliseconds()
	family := hop.Family()
	w.attempts = append(w.attempts, record)
	if record.Billing != usage.SelfHosted {
		w.charged += w.charge(launch.Record, result.Calls)
	}
	w.spentOn[dayOf(hop, time.Now())] += record.Cost()
	resumed := launch.Opening.Resume != ""
	if launch.Opening.FollowsUp {
		resumed = w.last.resumed
	}
	w.last = lastAttempt{Result: result, family: family, resumed: resumed && result.Session != "", structured: structured, miss: miss}
	w.warnings = slices.Concat(w.warnings, w.plan.HopWarnings(hop, record.Billing, w.started), launch.Readiness.Warnings, result.Warnings)
	w.warnings = append(w.warnings, w.plan.modelChange(hop, record, w.started)...)
	launch.Thread.Session = result.Session
	w.job.Work = w.job.Work.After(family, launch.Thread, tools)

	failure := w.noteQuota(launch, result, wasCooling)
	w.host.Ended(record, failure, w.job.Work)
	return failure
}
