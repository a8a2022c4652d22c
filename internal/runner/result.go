package runner

import (
	"errors"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/usage"
)

const resultType = "RESULT"

// Result is how a run ended.
type Result struct {
	Type      string      `json:"type"`
	Text      string      `json:"text"`
	Error     string      `json:"error"`
	Retryable bool        `json:"retryable"`
	RetryAt   *time.Time  `json:"retryAt"`
	Warnings  []string    `json:"warnings"`
	Event     usage.Event `json:"event"`
}

// ErrOtherPrompt is the answer to a known run id with a different prompt.
var ErrOtherPrompt = errors.New("this runId belongs to a run with another prompt; use a new runId")

// StoredRun is a run that was asked for with Request.Once.
type StoredRun struct {
	Prompt string  `json:"prompt"` // its chain.PromptHash
	Result *Result `json:"result"` // nil while some launcher runs it
}

// Matches says whether a request's prompt is this run's.
func (s StoredRun) Matches(prompt string) bool { return s.Prompt == chain.PromptHash(prompt) }

// Stored returns the run with that id, if one is in flight or ended within a day.
func (r *Runner) Stored(runID string) (StoredRun, bool) {
	// The lock is looked at first: a run stores its result before it lets go.
	running := r.State.IsLocked(runLock(runID))
	stored, found := r.storedRun(runID).Get()
	return stored, found && (running || stored.Result != nil)
}

func (r *Runner) storedRun(runID string) state.Document[StoredRun] {
	return state.Document[StoredRun]{Dir: r.State, Kind: state.Results, Key: runID}
}

func runLock(runID string) string { return "run " + runID }
