package runner

import (
	"time"

	"go.uber.org/zap"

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

// EventLog names the logger of events, which a terminal shows in its own way.
const EventLog = "event"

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
	Text       string      `json:"text,omitzero"` // the start of the agent's latest words
	Tool       string      `json:"tool,omitzero"`
	ToolResult *ToolResult `json:"toolResult,omitzero"`

	Outcome    usage.Outcome `json:"outcome,omitzero"`
	Reason     string        `json:"reason,omitzero"`
	Error      string        `json:"error,omitzero"`
	DurationMs int64         `json:"durationMs,omitzero"`
	CostUSD    *pricing.USD  `json:"costUsd,omitzero"` // absent if unpriced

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

// emit sends a live event to the run's caller, the log and the conductor.
func (x *execution) emit(event LiveEvent) {
	id := x.identity
	event.RunID, event.AgentID, event.Repo, event.IssueNumber = id.RunID, id.AgentID, id.Repo, id.IssueNumber
	event.Timestamp = time.Now().UTC().Truncate(time.Millisecond)

	x.emitting.Lock()
	defer x.emitting.Unlock()
	if x.listen != nil {
		x.listen(event)
	}
	if event.Type == CLIProgress {
		if time.Since(x.lastProgress) < progressInterval {
			return
		}
		x.lastProgress = time.Now()
	} else {
		x.runner.log.Named(EventLog).Info(event.Type, zap.Inline(inlined{event}))
	}
	x.runner.Conductor.Live(event.Type, event)
}
