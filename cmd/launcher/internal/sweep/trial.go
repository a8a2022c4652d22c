package sweep

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// trial is one repeat of one task on one arm, as far as it has come.
type trial struct {
	Format int    `json:"format"`
	Task   string `json:"task"`
	Arm    string `json:"arm"`
	Repeat int    `json:"repeat"`
	Runs   []*try `json:"runs"`
	// HasDiff says that the result is in the trial's directory, and its clone no longer needed.
	HasDiff bool     `json:"hasDiff"`
	LeftOut string   `json:"leftOut,omitempty"` // what the diff lacks
	Check   *checked `json:"check,omitempty"`
	Reviews []*try   `json:"reviews,omitempty"`

	task task
	arm  *player
	dir  string
	// unfinished is why this invocation could not finish it.
	unfinished error
}

// try is one run of an arm or the judge. It is stored before the run starts.
type try struct {
	RunID string `json:"runId"`
	Clone string `json:"clone"`
	// Capped says that its maxBudgetUsd was what the sweep had left, and not its own.
	Capped bool `json:"capped,omitempty"`
	Ended  bool `json:"ended"`
	// Counts says that it is graded, or is a review. If it has ended and does not, Error says why.
	Counts bool         `json:"counts"`
	Error  string       `json:"error,omitempty"`
	Review *review      `json:"review,omitempty"`
	Event  *usage.Event `json:"event,omitempty"`
}

func (t *try) cost() pricing.USD {
	if t.Event == nil {
		return 0
	}
	return t.Event.CostUSD
}

// showsTheModel says whether a run's end was the model's own doing: it finished, refused, or ran into a limit.
func (t *try) showsTheModel() bool {
	switch provider.Reason(t.Event.Reason) {
	case provider.MaxTurns, provider.Refusal, provider.ContextOverflow:
		return true
	case provider.Timeout, provider.Deadline:
		return t.Event.OutputTokens > 0 // otherwise the API never answered
	case provider.Budget:
		return !t.Capped
	}
	return t.Event.Outcome == usage.Completed
}

func counted(tries []*try) []*try {
	return slices.DeleteFunc(slices.Clone(tries), func(t *try) bool { return !t.Counts })
}

// result is the run that is graded, or nil.
func (t *trial) result() *try {
	if runs := counted(t.Runs); len(runs) > 0 {
		return runs[0]
	}
	return nil
}

func (t *trial) String() string { return fmt.Sprintf("%s on %s, repeat %d", t.Task, t.Arm, t.Repeat) }

func (t *trial) save() error { return writeJSON(filepath.Join(t.dir, trialFile), t) }

func (s *Sweep) reviewsDue(t *trial) int {
	if s.judge == nil || t.Check != nil && !t.HasDiff {
		return 0
	}
	return max(0, s.manifest.Judge.Repeats-len(counted(t.Reviews)))
}

func (s *Sweep) isDone(t *trial) bool { return t.Check != nil && s.reviewsDue(t) == 0 }

// loadTrials lists the trials in a shuffled order that is the sweep's for good. A task's arms stay
// together, so that they meet the same load, and a sweep that stops early leaves whole pairs.
func (s *Sweep) loadTrials() error {
	m := s.manifest
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(m.ID))))
	for repeat := 1; repeat <= m.Repeats; repeat++ {
		for _, i := range random.Perm(len(m.Tasks)) {
			for _, j := range random.Perm(len(s.arms)) {
				t := &trial{Format: format, Task: m.Tasks[i].Name, Arm: s.arms[j].Name, Repeat: repeat, task: m.Tasks[i], arm: s.arms[j]}
				t.dir = filepath.Join(s.options.Out, runsDir, t.Task, t.Arm, strconv.Itoa(repeat))
				if err := t.load(m.Verified); err != nil {
					return err
				}
				s.trials = append(s.trials, t)
			}
		}
	}
	return nil
}

func (t *trial) load(hasBegun bool) error {
	if !hasBegun {
		return nil
	}
	path, expected := filepath.Join(t.dir, trialFile), t.String()
	stored := trial{task: t.task, arm: t.arm, dir: t.dir} // the file itself must say whose it is
	if found, err := readJSON(path, &stored); err != nil || !found {
		return err
	}
	*t = stored
	isSound := t.Format == format && t.String() == expected &&
		!slices.ContainsFunc(t.Runs, func(run *try) bool { return run == nil || run.Counts && run.Event == nil }) &&
		!slices.ContainsFunc(t.Reviews, func(run *try) bool { return run == nil || run.Counts && (run.Review == nil || run.Event == nil) }) &&
		!slices.ContainsFunc(slices.Concat(t.Runs, t.Reviews), func(run *try) bool { return run.cost() < 0 }) &&
		(t.result() != nil || !t.HasDiff && t.Check == nil)
	if !isSound {
		return fmt.Errorf("%s is not the record of %s; restore it, or remove its directory to pay for that work again", path, expected)
	}
	return nil
}
