package sweep

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"rig.internal/launcher/internal/disk"
	"rig.internal/launcher/internal/proc"
	"rig.internal/launcher/internal/setup"
)

// Run does what is left of a sweep that has begun, as far as it can, and reports on all of it.
func (s *Sweep) Run(ctx context.Context) (*Report, error) {
	s.purse = newPurse(s.options.MaxBudgetUSD)
	if err := s.settle(ctx); err != nil {
		return nil, err
	}
	s.tidy(ctx)
	due := slices.DeleteFunc(slices.Clone(s.trials), s.isDone)
	var done atomic.Int64
	done.Store(int64(len(s.trials) - len(due)))

	var group errgroup.Group
	group.SetLimit(s.options.Parallel)
	for _, t := range due {
		group.Go(func() error {
			if t.unfinished = s.advance(ctx, t); t.unfinished == nil {
				s.log.Info(fmt.Sprintf("%s: %s (%d of %d done, %s spent)", t, t.grade(), done.Add(1), len(s.trials), s.purse.total()))
			}
			return nil
		})
	}
	_ = group.Wait() // each trial keeps its own error
	s.tidy(context.WithoutCancel(ctx))
	report := s.report(ctx.Err() != nil)
	return report, writeJSON(filepath.Join(s.options.Out, reportFile), report)
}

func (t *trial) grade() string {
	passes, all := t.votes()
	switch {
	case t.passed():
		return "passed"
	case t.Check.Passed:
		return fmt.Sprintf("failed, with %d of the judge's %d votes", passes, all)
	}
	return "failed the check, " + t.Check.Ending
}

// advance takes a trial from wherever it is to its end. Each step is stored before the next.
func (s *Sweep) advance(ctx context.Context, t *trial) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if !t.HasDiff && t.Check == nil {
		if err := s.produce(ctx, t); err != nil || t.Check != nil {
			return err
		}
	}
	diff, err := os.ReadFile(filepath.Join(t.dir, diffFile))
	if err != nil {
		return err
	}
	if t.Check == nil {
		result, err := s.check(ctx, t.task, t.task.Base.Commit, diff, filepath.Join(t.dir, outputFile))
		if err != nil {
			return err
		}
		t.Check = &result
		if err := t.save(); err != nil {
			return err
		}
	}
	for range s.reviewsDue(t) {
		if err := s.obtain(ctx, job{trial: t, player: s.judge, prompt: s.judgePrompt(t.task, diff), diff: diff}); err != nil {
			return err
		}
	}
	return nil
}

// produce has the arm do the task, unless it has, and keeps the diff.
func (s *Sweep) produce(ctx context.Context, t *trial) error {
	if earlier := t.result(); earlier != nil && (filepath.Base(filepath.Dir(earlier.Clone)) != filepath.Base(s.scratch()) || !setup.IsDir(earlier.Clone)) {
		earlier.Counts, earlier.Error = false, "its clone was gone before its diff was kept"
	}
	if t.result() == nil {
		if err := s.obtain(ctx, job{trial: t, player: t.arm, prompt: t.task.Prompt}); err != nil {
			return err
		}
	}
	gitDir, err := s.newDir()
	if err != nil {
		return err
	}
	defer s.remove(gitDir)
	clone := t.result().Clone
	diff, leftOut, err := s.repo.diff(ctx, clone, gitDir, t.task.Base.Commit)
	switch {
	case errors.Is(err, errTooLarge):
		t.Check, t.LeftOut = &checked{Ending: err.Error()}, "all of it"
	case err != nil:
		return fmt.Errorf("cannot take the diff of %s: %w", clone, err)
	default:
		if err := disk.Replace(filepath.Join(t.dir, diffFile), diff, true); err != nil {
			return err
		}
		t.HasDiff, t.LeftOut = true, s.mask(leftOut)
		if text := string(diff); slices.ContainsFunc(s.players(), func(p *player) bool { return p.chain.Secrets.Known(text) != text }) {
			s.log.Warn(fmt.Sprintf("%s: %s holds a secret of the config or the environment; do not share it", t, filepath.Join(t.dir, diffFile)))
		}
	}
	if err := t.save(); err != nil {
		return err
	}
	s.remove(clone)
	return nil
}

// tidy ends the checks that a killed invocation left, and removes each clone but those with a result that is not yet kept.
func (s *Sweep) tidy(ctx context.Context) {
	if err := proc.Sweep(ctx, s.marker()); err != nil {
		s.log.Warn("cannot end every process of an earlier invocation: " + err.Error())
	}
	needed := map[string]bool{}
	for _, t := range s.trials {
		if result := t.result(); result != nil && !t.HasDiff && t.Check == nil {
			needed[result.Clone] = true
		}
	}
	entries, _ := os.ReadDir(s.scratch()) // there is none before the first clone
	for _, entry := range entries {
		if path := filepath.Join(s.scratch(), entry.Name()); !needed[path] {
			s.remove(path)
		}
	}
	_ = os.Remove(s.scratch()) // if it is empty
}
