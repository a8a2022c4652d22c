package journal

import (
	"encoding/json"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/brief"
	"rig.internal/launcher/internal/trace"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Entry is one line of a run's journal, with only its own fields set. Read in
// order, the entries give all that a later launcher needs to close the run.
type Entry struct {
	Begun *Begun `json:"begun,omitzero"`
	// Work is the task's work so far. Only the run that holds the task writes it.
	Work       *chain.Work        `json:"work,omitzero"`
	Launched   *Launched          `json:"launched,omitzero"`
	Checkpoint *Checkpoint        `json:"checkpoint,omitzero"`
	Tool       *provider.ToolCall `json:"tool,omitzero"`
	// Note is masked.
	Note    *brief.Note `json:"note,omitzero"`
	Settled *Settled    `json:"settled,omitzero"`
	// Readings are what the open attempt has heard of its account's quota.
	Readings []provider.QuotaWindow `json:"readings,omitzero"`
	// Doubt is a cause of inexactness in the open attempt that its provider cannot know of.
	Doubt usage.InexactCause `json:"doubt,omitzero"`
	// Behind says whether the run has made entries that the disk had no room for.
	Behind *bool `json:"behind,omitzero"`
	// Ended is the result of a run that has only its commit left.
	Ended *Result `json:"ended,omitzero"`
	// Done is a step of the commit that has succeeded.
	Done step `json:"done,omitzero"`

	// The first release wrote these two in place of Done.
	Remembered bool `json:"remembered,omitzero"` // stepTask and stepResult
	Delivered  bool `json:"delivered,omitzero"`  // stepOutbox
}

// Begun is what is known of a run before it starts.
type Begun struct {
	Format    int             `json:"format"`
	Identity  Identity        `json:"identity"`
	Requested chain.Requested `json:"requested"`
	Started   time.Time       `json:"started"`
	Prompt    string          `json:"prompt"` // its chain.PromptHash
	// Once says that its result is to be kept under its run id.
	Once bool `json:"once,omitzero"`
	// Posts says that the run had a conductor, which whoever closes it may lack.
	Posts bool `json:"posts,omitzero"`
	// Trace is nil unless the run is traced.
	Trace *trace.Context `json:"trace,omitzero"`
	// LedgerOffset is the earliest place at which the run's event can be.
	LedgerOffset int64 `json:"ledgerOffset"`
}

// Identity is what names a run in its event.
type Identity struct {
	EventID     string            `json:"eventId"`
	RunID       string            `json:"runId"`
	Task        string            `json:"task,omitempty"`
	AgentID     string            `json:"agentId,omitempty"`
	Repo        string            `json:"repo,omitempty"`
	IssueNumber int               `json:"issueNumber,omitzero"`
	Category    string            `json:"category"`
	Profile     string            `json:"profile,omitempty"`
	RunLabels   map[string]string `json:"runLabels,omitempty"`
	ConfigHash  string            `json:"configHash"`
	Round       int               `json:"round,omitzero"`
	ParentRunID string            `json:"parentRunId,omitzero"`
	Experiment  string            `json:"experiment,omitzero"`
	Arm         string            `json:"arm,omitzero"`
}

// Launched is an attempt that is about to start.
type Launched struct {
	Record  usage.Attempt `json:"record"`
	Started time.Time     `json:"started"`
	Resume  string        `json:"resume,omitzero"`
	// FollowsUp is as in a chain.Opening.
	FollowsUp bool   `json:"followsUp,omitzero"`
	Marker    string `json:"marker"`
	Scratch   string `json:"scratch"`
	// Account and Home are as in a chain.Thread.
	Account string `json:"account,omitzero"`
	Home    string `json:"home,omitzero"`
	// CLIExports says that its CLI puts its tokens on spans of its own.
	CLIExports bool `json:"cliExports,omitzero"`
}

// Checkpoint is a provider's latest word on its session, and on how to recover its usage.
type Checkpoint struct {
	Session string          `json:"session,omitzero"`
	Data    json.RawMessage `json:"data,omitzero"`
}

// Settled is an attempt that ended, or a skip.
type Settled struct {
	Record usage.Attempt `json:"record"`
	// Work is set only if the run holds its task.
	Work *chain.Work `json:"work,omitzero"`
	// Session is the one that the attempt ended in. If nil, it is its checkpoint's.
	Session *string `json:"session,omitzero"`
}

// Result is how a run ended, as it is stored.
type Result struct {
	Type       string          `json:"type"`
	Text       string          `json:"text"`
	Structured json.RawMessage `json:"structured,omitzero"`
	Error      string          `json:"error"`
	Retryable  bool            `json:"retryable"`
	RetryAt    *time.Time      `json:"retryAt"`
	Warnings   []string        `json:"warnings"`
	Event      usage.Event     `json:"event"`
}
