package run

import (
	"encoding/json"
	"time"

	"rig.internal/launcher/usage"
)

// Result is how a run ended. Event.Outcome says whether it completed.
type Result struct {
	Type string `json:"type"` // always "RESULT"
	// Text is the agent's reply.
	Text string `json:"text"`
	// Structured is the reply as a value that has met the replySchema, if there is one.
	Structured json.RawMessage `json:"structured,omitzero"`
	// Error says why each hop did not serve. It is empty if the run completed.
	Error string `json:"error"`
	// Retryable says that some hop is only out for now, and RetryAt, if known, until when.
	Retryable bool        `json:"retryable"`
	RetryAt   *time.Time  `json:"retryAt"`
	Warnings  []string    `json:"warnings"`
	Event     usage.Event `json:"event"`
}
