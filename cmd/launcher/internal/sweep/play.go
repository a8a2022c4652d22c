package sweep

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/run"
	"rig.internal/launcher/usage"
)

// maxTries is how often one invocation tries a run that keeps failing.
const maxTries = 3

// setback is a failure that says nothing of the model.
type setback struct {
	player string
	reason provider.Reason
	detail string
	// isForNow says that it passes by itself, by retryAt if that is known.
	isForNow bool
	retryAt  *time.Time
}

func (s *setback) Error() string {
	text := s.player + ": " + s.detail
	if s.retryAt != nil {
		text += "; try again after " + s.retryAt.UTC().Format(time.RFC3339)
	}
	return text
}

// lasts says that the player's next run would meet it too.
func (s *setback) lasts() bool {
	lacks := []provider.Reason{provider.Auth, provider.NoCredential, provider.Unavailable, provider.ModelUnavailable}
	return isQuota(s.reason) || slices.Contains(lacks, s.reason)
}

func isQuota(reason provider.Reason) bool {
	return slices.Contains([]provider.Reason{provider.Quota, provider.Cooldown, provider.Reserved, provider.DailyBudget}, reason)
}

// job is a run that a trial needs.
type job struct {
	trial  *trial
	player *player
	prompt string
	diff   []byte // that its clone starts with
}

// triesOf returns where a trial keeps a player's runs.
func (s *Sweep) triesOf(t *trial, p *player) *[]*try {
	if p == s.judge {
		return &t.Reviews
	}
	return &t.Runs
}

// obtain tries a job until a run counts.
func (s *Sweep) obtain(ctx context.Context, j job) error {
	for tries := 1; ; tries++ {
		if lasting := j.player.setback.Load(); lasting != nil {
			return lasting
		}
		err := s.play(ctx, j)
		failure, isSetback := errors.AsType[*setback](err)
		switch {
		case !isSetback || tries == maxTries && !failure.lasts():
			return err
		case failure.lasts():
			j.player.setback.CompareAndSwap(nil, failure)
		default:
			s.log.Warn(fmt.Sprintf("%s: not judged, and tried again: %s", j.trial, failure))
		}
	}
}

// play does one run, in a fresh clone.
func (s *Sweep) play(parent context.Context, j job) error {
	ctx, stop := context.WithCancel(parent)
	defer stop()
	grant, err := s.purse.admit(j.player, j.player != s.judge, stop)
	if err != nil {
		return err
	}
	next := &try{RunID: s.marker() + "-" + newID()}
	defer s.purse.book(grant, j.player, next)
	result, err := s.start(ctx, j, grant, next)
	if err == nil {
		err = s.end(j.trial, j.player, next, result)
	}
	if next.Clone != "" && (!next.Counts || j.player == s.judge) {
		s.remove(next.Clone)
	}
	switch {
	case next.Counts:
		return err
	case parent.Err() != nil:
		return context.Cause(parent)
	case ctx.Err() != nil, next.Capped && provider.Reason(result.Event.Reason) == provider.Budget:
		return errBudget
	case err != nil:
		return err
	}
	return &setback{player: j.player.Name, reason: provider.Reason(result.Event.Reason), detail: next.Error, isForNow: result.Retryable, retryAt: result.RetryAt}
}

func (s *Sweep) start(ctx context.Context, j job, grant *grant, next *try) (result run.Result, err error) {
	t := j.trial
	if next.Clone, err = s.newClone(ctx, t.task.Base.Commit, j.diff); err != nil {
		return result, err
	}
	request := j.player.request
	request.Prompt, request.Workdir, request.RunID = j.prompt, next.Clone, next.RunID
	request.Experiment, request.RunLabels = s.manifest.Name, map[string]string{"sweep": s.manifest.Name, "case": t.Task}
	if j.player == s.judge {
		request.Experiment += "/" + judgeName
		if err := s.repo.restoreInstructions(ctx, next.Clone); err != nil {
			return result, fmt.Errorf("cannot give the judge the base's instruction files: %w", err)
		}
	}
	if own := j.player.chain.Plan.Budget(); grant.limit > 0 && (own == 0 || grant.limit < own) {
		next.Capped, request.MaxBudgetUSD = true, &grant.limit
	}
	request.OnEvent = func(event run.LiveEvent) {
		if event.Type == run.CLIProgress && event.CostUSD != nil {
			s.purse.note(grant, *event.CostUSD)
		}
	}
	prepared, err := s.runner.Prepare(request)
	if err != nil {
		return result, err
	}
	tries := s.triesOf(t, j.player)
	*tries = append(*tries, next)
	if err := t.save(); err != nil {
		*tries = (*tries)[:len(*tries)-1]
		return result, err
	}
	if j.player != s.judge {
		s.log.Info(fmt.Sprintf("%s: started as %s", t, next.RunID))
	}
	return prepared.Run(ctx)
}

// end stores how a run ended, and its record.
func (s *Sweep) end(t *trial, p *player, ended *try, result run.Result) error {
	const longestError = 1000
	event := result.Event
	ended.Ended, ended.Event, ended.Error = true, &event, plaintext.ShortLine(result.Error, longestError)
	if p == s.judge {
		ended.Review = s.readReview(result)
		ended.Counts = ended.Review != nil
	} else {
		ended.Counts = ended.showsTheModel()
	}
	if !ended.Counts && ended.Error == "" {
		ended.Error = "the run was " + string(event.Outcome) + ", and left no result"
	}
	record, err := s.machine.Records.Read(event.EventID, &event)
	if err == nil {
		err = writeJSON(filepath.Join(t.dir, ended.RunID+".json"), record)
	}
	if err != nil {
		s.log.Warn(fmt.Sprintf("%s: the record of run %s is not kept: %v", t, ended.RunID, err))
	}
	return t.save()
}

// settle learns what became of the runs that an earlier invocation did not see to their end, and books all that has been spent.
func (s *Sweep) settle(ctx context.Context) error {
	for _, t := range s.trials {
		for _, p := range []*player{t.arm, s.judge} {
			for _, earlier := range *s.triesOf(t, p) {
				if err := s.settleTry(ctx, t, p, earlier); err != nil {
					return fmt.Errorf("%s: cannot tell what became of run %s: %w", t, earlier.RunID, err)
				}
				s.purse.book(nil, p, earlier)
			}
		}
	}
	return nil
}

func (s *Sweep) settleTry(ctx context.Context, t *trial, p *player, open *try) error {
	if open.Ended {
		return nil
	}
	stored, _, err := s.machine.Journal.LatestStored(ctx, open.RunID)
	switch {
	case err != nil && !errors.Is(err, run.ErrResultLost):
		return err
	case stored.Result != nil:
		return s.end(t, p, open, run.Result(*stored.Result))
	}
	// A result is stored for a day, and an event for good.
	var found *usage.Event
	_, err = s.machine.State.Ledger().ReadFrom(0, func(line usage.Entry) error {
		if !bytes.Contains(line.Line, []byte(open.RunID)) {
			return nil
		}
		if event, err := line.Decode(); err == nil && event.RunID == open.RunID {
			found = &event
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case found != nil:
		return s.end(t, p, open, run.Result{Event: *found})
	}
	open.Ended, open.Error = true, "it left no event: it had not begun, or ran with another state directory"
	return t.save()
}
