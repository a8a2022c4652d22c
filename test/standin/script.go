package standin

import (
	"cmp"
	"time"

	"rig.internal/launcher/pricing"
)

// Step is the answer to one model request. Each protocol renders it in its own
// terms, so one script serves every provider.
type Step struct {
	Text     string
	Parts    []string // more text after Text, each part a block or message of its own
	Thinking string
	Shell    string    // a command for the client's shell tool
	Tool     *ToolCall // any other tool
	Subagent *Subagent

	Fault Fault
	// Error is sent as it is, for an answer that no Fault gives.
	Error *Error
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
	WeekUsed    float64 // the weekly window's, beside it
	Overage     bool    // the window is used up, and paid overage serves the request

	NoUsage bool   // the response has no counts, though the tally has them
	Model   string // the model that answers, if not the one asked for
	ID      string // the response's id, so that two can share one
	NoID    bool
	// StopReason is in the protocol's own words: stop_reason, finish_reason, or
	// the reason of an incomplete response.
	StopReason string
	// Header is added to the response's headers. An empty value removes one.
	Header map[string]string
	// Edit changes the whole response. A stream's events are made from the result.
	Edit func(response Object)
	// EditEvent changes each event of a stream.
	EditEvent func(event Object)

	// Delay and Hold come before the first byte. A hold lasts until its channel
	// is closed or the client goes.
	Delay time.Duration
	Hold  <-chan struct{}
	// MidDelay and MidHold come in mid-response, as do BreakOff and Cut: inside a
	// stream's first block of content, or half way through an unstreamed body.
	MidDelay time.Duration
	MidHold  <-chan struct{}
	// Late moves a stream's middle to after its content, before the final counts.
	Late bool

	// Forever repeats this step for every later request.
	Forever bool
}

// Error is an answer with any status and body. One that starts with "<" is sent as a web page.
type Error struct {
	Status int
	Body   string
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
	NoCapacity      Fault = "no-capacity" // to Codex, an overload that comes inside a stream
	ServerError     Fault = "server-error"
	Drop            Fault = "drop"      // the connection closes with no answer
	BreakOff        Fault = "break-off" // a stream ends in an error event in mid-response; an unstreamed body is cut
	Cut             Fault = "cut"       // the connection closes in mid-response
	Stall           Fault = "stall"     // silence until the client goes
	UnknownModel    Fault = "unknown-model"
	ContextOverflow Fault = "context-overflow"
	Refusal         Fault = "refusal"
	RejectHistory   Fault = "reject-history" // a session's earlier turns are refused
)

// texts returns the step's text in its parts.
func (s Step) texts() []string {
	if s.Text == "" {
		return s.Parts
	}
	return append([]string{s.Text}, s.Parts...)
}

// reset is when the five-hour window resets, or a quota ends.
func (s Step) reset() time.Time { return cmp.Or(s.ResetAt, time.Now().Add(time.Hour)) }

// WeekReset is when the weekly window resets.
func (s Step) WeekReset() time.Time { return s.reset().Add(72 * time.Hour) }

// breaks says whether the response begins and never ends.
func (s Step) breaks() bool { return s.Fault == BreakOff || s.Fault == Cut }

// Reply is a step that ends the turn with text.
func Reply(text string) Step { return Step{Text: text} }

// Shell is a step that runs a command.
func Shell(command string) Step { return Step{Shell: command} }

// Fail is a step that fails this request and every later one.
func Fail(fault Fault) Step { return Step{Fault: fault, Forever: true} }
