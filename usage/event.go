package usage

import (
	"time"

	"rig.internal/launcher/pricing"
)

// The type and schema version that every Event carries.
const (
	EventType     = "TOKEN_USAGE"
	SchemaVersion = 1
)

// Outcome is how a run or an attempt ended.
type Outcome string

// The outcomes.
const (
	Completed   Outcome = "completed"
	Failed      Outcome = "failed"
	Stopped     Outcome = "stopped"     // by a turn limit, budget or deadline
	Canceled    Outcome = "canceled"    // by a signal or the API
	Interrupted Outcome = "interrupted" // its launcher died, and a later one closed it
	Skipped     Outcome = "skipped"     // attempts only: never started
)

// Billing says who pays for an attempt's tokens.
type Billing string

// The kinds of billing.
const (
	Subscription   Billing = "subscription" // the cost is an API equivalent
	Metered        Billing = "metered"
	SelfHosted     Billing = "self-hosted"
	UnknownBilling Billing = "unknown"
)

// Event is the one record of a run: what was asked for, what ran and what it
// cost. It never holds a prompt, a reply or a secret.
type Event struct {
	Type          string    `json:"type"`
	SchemaVersion int       `json:"schemaVersion"`
	EventID       string    `json:"eventId"`
	RunID         string    `json:"runId"`
	Task          string    `json:"task"`
	Timestamp     time.Time `json:"timestamp"` // when the run ended

	AgentID     string            `json:"agentId"`
	Repo        string            `json:"repo"`
	IssueNumber int               `json:"issueNumber"`
	Category    string            `json:"category"`
	Profile     string            `json:"profile"`
	RunLabels   map[string]string `json:"runLabels"`
	ConfigHash  string            `json:"configHash"`
	Round       int               `json:"round,omitzero"`
	ParentRunID string            `json:"parentRunId,omitzero"` // the run whose tool started this one
	// Arm is the side of the Experiment that the work was assigned to, whatever ran in the end.
	Experiment string `json:"experiment,omitzero"`
	Arm        string `json:"arm,omitzero"`

	// The last hop that ran, as its provider applied it; empty if none ran.
	Hop      string `json:"hop"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Effort   string `json:"effort"`
	// LongContext says that its model was given with "[1m]".
	LongContext bool `json:"longContext,omitzero"`

	RequestedProvider string `json:"requestedProvider"`
	RequestedModel    string `json:"requestedModel"`
	RequestedEffort   string `json:"requestedEffort"`

	Fallback       bool    `json:"fallback"`
	FallbackReason string  `json:"fallbackReason"`
	Substituted    bool    `json:"substituted"`
	Outcome        Outcome `json:"outcome"`
	Reason         string  `json:"reason"`

	InputTokens         int64       `json:"inputTokens"`
	OutputTokens        int64       `json:"outputTokens"`
	CacheReadTokens     int64       `json:"cacheReadTokens"`
	CacheCreationTokens int64       `json:"cacheCreationTokens"`
	CostUSD             pricing.USD `json:"costUsd"`
	PricingVersion      string      `json:"pricingVersion"`
	Priced              bool        `json:"priced"`
	Exact               bool        `json:"exact"`
	Billing             Billing     `json:"billing"`

	Turns      int       `json:"turns"`
	DurationMs int64     `json:"durationMs"`
	SessionID  string    `json:"sessionId"`
	Resumed    bool      `json:"resumed"`
	Hops       []Attempt `json:"hops"`
}

// Attempt is one try of one hop, or the record of skipping it.
type Attempt struct {
	Name        string `json:"name"`
	Provider    string `json:"provider"`
	CLIVersion  string `json:"cliVersion"`
	Model       string `json:"model"`
	Effort      string `json:"effort"`
	LongContext bool   `json:"longContext,omitzero"`
	// Route is the host and port that its requests went to, unless that is the vendor's own.
	Route string `json:"route,omitempty"`
	// Account is whose quota it spent, by a name that is the same on every
	// machine. It is empty if the credential does not tell.
	Account string      `json:"account,omitempty"`
	Quota   []WindowUse `json:"quota,omitempty"`
	// SessionID is the session that it ran in, if it has one.
	SessionID string `json:"sessionId,omitempty"`
	// RequestedEffort is set when the applied effort differs from it.
	RequestedEffort string         `json:"requestedEffort,omitempty"`
	Outcome         Outcome        `json:"outcome"`
	Reason          string         `json:"reason"`
	Billing         Billing        `json:"billing"`
	Inexact         bool           `json:"inexact,omitzero"`
	InexactCauses   []InexactCause `json:"inexactCauses,omitempty"`
	Turns           int            `json:"turns"`
	DurationMs      int64          `json:"durationMs"`
	Usage           []ModelUsage   `json:"usage"`
}

// Cost is what the attempt spent on all its models.
func (a Attempt) Cost() pricing.USD {
	var cost pricing.USD
	for _, row := range a.Usage {
		cost += row.CostUSD
	}
	return cost
}

// Sum sets the event's tokens, cost, turns, Priced and Exact from its Hops.
func (e *Event) Sum() {
	var total Counts
	e.CostUSD, e.Turns, e.Priced, e.Exact = 0, 0, true, true
	for _, attempt := range e.Hops {
		e.CostUSD += attempt.Cost()
		e.Turns += attempt.Turns
		e.Exact = e.Exact && !attempt.Inexact
		for _, row := range attempt.Usage {
			total = total.add(row.Tokens())
			e.Priced = e.Priced && !row.Unpriced
		}
	}
	e.InputTokens, e.OutputTokens = total.InputTokens, total.OutputTokens
	e.CacheReadTokens, e.CacheCreationTokens = total.CacheReadTokens, total.CacheCreationTokens
}
