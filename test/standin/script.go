package standin

import (
	"time"

	"rig.internal/launcher/pricing"
)

// Step is the answer to one model request. Each protocol renders it in its own
// terms, so one script serves every provider.
type Step struct {
	Text     string
	Thinking string
	Shell    string    // a command for the client's shell tool
	Tool     *ToolCall // any other tool
	Subagent *Subagent

	Fault Fault
	// ResetAt is the end of a quota; zero means an hour from now.
	ResetAt    time.Time
	RetryAfter time.Duration // sent as Retry-After with a fault

	// Tokens overrides the default counts, which are non-zero and differ from
	// kind to kind and from request to request.
	Tokens *pricing.Tokens
	// FillContext reports a prompt so large that a CLI compacts before its next call.
	FillContext bool
	Truncated   bool    // the reply stops at the token limit
	QuotaUsed   float64 // the five-hour window's used ratio, if not 0
	Overage     bool    // the window is used up, and paid overage serves the request

	// Hold delays the answer until it is closed or the client goes.
	Hold <-chan struct{}
	// Forever repeats this step for every later request.
	Forever bool
}

// ToolCall is a call of a named tool.
type ToolCall struct {
	Name  string
	Input string // JSON, or deliberately not
}

// Subagent starts a sub-agent, whose requests are answered by ScriptSubagents.
type Subagent struct {
	Prompt     string
	Model      string // empty inherits
	Background bool
	Fork       bool // it starts with the parent's history
}

// Fault is a way for the API to fail.
type Fault string

// The faults.
const (
	Unauthorized    Fault = "unauthorized"
	Quota           Fault = "quota"       // the subscription's limit
	ModelQuota      Fault = "model-quota" // one model's limit
	NoCredit        Fault = "no-credit"
	RateLimit       Fault = "rate-limit"
	Overloaded      Fault = "overloaded"
	ServerError     Fault = "server-error"
	Drop            Fault = "drop"      // the connection closes with no answer
	BreakOff        Fault = "break-off" // Messages only: the stream ends in an error before its final counts
	Stall           Fault = "stall"     // silence until the client goes
	UnknownModel    Fault = "unknown-model"
	ContextOverflow Fault = "context-overflow"
	Refusal         Fault = "refusal"
	RejectHistory   Fault = "reject-history" // a session's earlier turns are refused
)

// Reply is a step that ends the turn with text.
func Reply(text string) Step { return Step{Text: text} }

// Shell is a step that runs a command.
func Shell(command string) Step { return Step{Shell: command} }

// Fail is a step that fails this request and every later one.
func Fail(fault Fault) Step { return Step{Fault: fault, Forever: true} }
