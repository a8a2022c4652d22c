package run

import (
	"sync"
	"time"

	"go.uber.org/zap"

	"rig.internal/launcher/internal/conductor"
	"rig.internal/launcher/internal/eventlog"
	"rig.internal/launcher/internal/journal"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// The types of live event.
const (
	CLIStarted         = "CLI_STARTED"
	CLIProgress        = "CLI_PROGRESS"
	CLICompleted       = "CLI_COMPLETED"
	ProviderFallback   = "PROVIDER_FALLBACK"
	ProviderExhausted  = "PROVIDER_EXHAUSTED" // no hop is left
	AgentQuotaReported = "AGENT_QUOTA_REPORTED"
)

// progressInterval is the least time between two CLI_PROGRESS to the conductor.
const progressInterval = 55 * time.Second

// LiveEvent is news of a run in flight. Each type sets only the fields that it has.
type LiveEvent struct {
	Type        string    `json:"type"`
	RunID       string    `json:"runId"`
	Timestamp   time.Time `json:"timestamp"`
	AgentID     string    `json:"agentId"`
	Repo        string    `json:"repo"`
	IssueNumber int       `json:"issueNumber"`

	Hop      string `json:"hop,omitzero"`
	Provider string `json:"provider,omitzero"`
	Model    string `json:"model,omitzero"`
	Effort   string `json:"effort,omitzero"`

	SessionID  string      `json:"sessionId,omitzero"`
	Turns      int         `json:"turns,omitzero"`
	Text       string      `json:"text,omitzero"`      // the start of the agent's latest words
	Tool       string      `json:"tool,omitzero"`      // the one that is running
	ToolInput  string      `json:"toolInput,omitzero"` // the start of its input
	ToolResult *ToolResult `json:"toolResult,omitzero"`

	Outcome    usage.Outcome `json:"outcome,omitzero"`
	Reason     string        `json:"reason,omitzero"`
	Error      string        `json:"error,omitzero"`
	DurationMs int64         `json:"durationMs,omitzero"`
	CostUSD    *pricing.USD  `json:"costUsd,omitzero"` // an attempt's, or in progress the run's so far; absent if unpriced

	From    string                 `json:"from,omitzero"`
	To      string                 `json:"to,omitzero"`
	RetryAt time.Time              `json:"retryAt,omitzero"`
	Waiting bool                   `json:"waiting,omitzero"` // the run sleeps until RetryAt
	Windows []provider.QuotaWindow `json:"windows,omitzero"`
}

// ToolResult is how a tool call of an API provider ended.
type ToolResult struct {
	Name       string `json:"name"`
	OK         bool   `json:"ok"`
	DurationMs int64  `json:"durationMs"`
}

func liveEvent(eventType string, attempt usage.Attempt) LiveEvent {
	return LiveEvent{Type: eventType, Hop: attempt.Name, Provider: attempt.Provider, Model: attempt.Model, Effort: attempt.Effort}
}

// emitter sends a run's live events to its caller, the log and the conductor.
// It is safe for concurrent use.
type emitter struct {
	identity  journal.Identity
	listen    func(LiveEvent) // may be nil
	log       *zap.Logger
	conductor *conductor.Client

	mu           sync.Mutex
	lastProgress time.Time // that went to the conductor
}

func (e *emitter) emit(event LiveEvent) {
	id := e.identity
	event.RunID, event.AgentID, event.Repo, event.IssueNumber = id.RunID, id.AgentID, id.Repo, id.IssueNumber
	event.Timestamp = time.Now().UTC().Truncate(time.Millisecond)

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.listen != nil {
		e.listen(event)
	}
	switch {
	case event.Type != CLIProgress:
		eventlog.Write(e.log, event.Type, event)
	case time.Since(e.lastProgress) < progressInterval:
		return
	default:
		e.lastProgress = time.Now()
	}
	event.ToolInput = "" // what the agent runs stays on its machine
	e.conductor.Live(event.Type, event)
}
