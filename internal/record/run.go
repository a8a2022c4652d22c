// Package record keeps the steps of each run, for a person to look at later.
// Unlike the journal it is no part of a run's account: if it fails, or is off,
// the event is the same.
package record

import (
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// State says how far a run is.
type State string

// The states.
const (
	Running State = "running"
	// Orphaned is a run whose launcher has died, and that no other has closed yet.
	Orphaned State = "orphaned"
	Ended    State = "ended"
)

// Run is all that is known of one run. Every text in it is masked.
type Run struct {
	RunID string `json:"runId"`
	State State  `json:"state"`
	// Event is nil until the run has ended. From then on the steps add up to it.
	Event    *usage.Event `json:"event"`
	Text     string       `json:"text"`
	Error    string       `json:"error"`
	Warnings []string     `json:"warnings"`
	Workdir  string       `json:"workdir"`
	Start    time.Time    `json:"start"`
	// Attempts has the skips too, in the order of the event's hops.
	Attempts []Attempt `json:"attempts"`
	// Notes say what the record lacks, and why.
	Notes []string `json:"notes,omitempty"`
	// SoFar is the event as far as a run in flight has come, which says whose work it is.
	SoFar *usage.Event `json:"-"`
}

// Attempt is one try of a hop.
type Attempt struct {
	Hop      string        `json:"hop"`
	Provider string        `json:"provider"`
	Model    string        `json:"model"`
	Effort   string        `json:"effort"`
	Outcome  usage.Outcome `json:"outcome"` // empty while it runs
	Reason   string        `json:"reason"`
	Error    string        `json:"error"`
	Start    time.Time     `json:"start,omitzero"`
	End      time.Time     `json:"end,omitzero"`
	// Transcript is the path of the CLI's own file.
	Transcript string `json:"transcript"`
	// Brief is what it was told of earlier work, and BriefTokens an estimate of its size.
	Brief       string `json:"brief,omitzero"`
	BriefTokens int    `json:"briefTokens,omitzero"`
	// Steps are in the order in which they began.
	Steps []Step `json:"steps"`
}

// Step is a model call, a tool call, a sub-agent, a compaction, or usage that no other step explains.
type Step struct {
	ID     string            `json:"id"`     // unique in the run
	Parent string            `json:"parent"` // the sub-agent's step; empty in the main loop
	Kind   provider.StepKind `json:"kind"`
	Start  time.Time         `json:"start"`
	End    time.Time         `json:"end,omitzero"` // zero if it is open, or its launcher died first
	// OK is nil if its end is not known.
	OK *bool `json:"ok,omitzero"`
	// Count is set on a step that stands for that many, whose detail was thinned.
	Count int `json:"count,omitzero"`

	Model  string `json:"model,omitzero"`
	Effort string `json:"effort,omitzero"`
	// Spend is nil where no tokens were spent.
	*Spend
	Words string `json:"words,omitzero"`

	Tool   string `json:"tool,omitzero"`
	Input  string `json:"input,omitzero"`
	Output string `json:"output,omitzero"` // its tail
}

// Spend is what a step used, at list prices.
type Spend struct {
	InputTokens         int64       `json:"inputTokens"`
	OutputTokens        int64       `json:"outputTokens"`
	CacheReadTokens     int64       `json:"cacheReadTokens"`
	CacheCreationTokens int64       `json:"cacheCreationTokens"`
	CostUSD             pricing.USD `json:"costUsd"`
}

// SpendOf is the spend of one row of usage.
func SpendOf(row usage.ModelUsage) Spend {
	return Spend{row.InputTokens, row.OutputTokens, row.CacheReadTokens, row.CacheCreationTokens, row.CostUSD}
}

// Spent is the step's spend, which may be none.
func (s Step) Spent() Spend {
	if s.Spend == nil {
		return Spend{}
	}
	return *s.Spend
}

// Failed says that the step is known to have failed.
func (s Step) Failed() bool { return s.OK != nil && !*s.OK }

// Plus returns the sum of two spends.
func (s Spend) Plus(other Spend) Spend { return s.add(other, 1) }

func (s Spend) add(other Spend, sign int64) Spend {
	s.InputTokens += sign * other.InputTokens
	s.OutputTokens += sign * other.OutputTokens
	s.CacheReadTokens += sign * other.CacheReadTokens
	s.CacheCreationTokens += sign * other.CacheCreationTokens
	s.CostUSD += pricing.USD(sign) * other.CostUSD
	return s
}

// Ending is how a run ended, with its texts masked.
type Ending struct {
	Event    usage.Event `json:"event"`
	Text     string      `json:"text"`
	Error    string      `json:"error"`
	Warnings []string    `json:"warnings"`
}
