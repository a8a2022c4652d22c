package provider

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Reason is the one cause of an attempt that failed or was skipped.
type Reason string

// Reasons after which a run moves to its next hop.
const (
	Unavailable      Reason = "unavailable"
	NoCredential     Reason = "no_credential"
	Cooldown         Reason = "cooldown"
	DailyBudget      Reason = "daily_budget"
	Reserved         Reason = "reserved"
	Auth             Reason = "auth"
	Quota            Reason = "quota"
	RateLimit        Reason = "rate_limit"
	Overloaded       Reason = "overloaded"
	Network          Reason = "network"
	ModelUnavailable Reason = "model_unavailable"
	ContextOverflow  Reason = "context_overflow"
	SessionLost      Reason = "session_lost"
	Timeout          Reason = "timeout"
	Stalled          Reason = "stalled"
	Crashed          Reason = "crashed"
	BadReply         Reason = "bad_reply"
)

// Reasons that end a run.
const (
	Refusal  Reason = "refusal"
	MaxTurns Reason = "max_turns"
	Budget   Reason = "budget"
	Deadline Reason = "deadline"
	Canceled Reason = "canceled"
)

// Failure is why an attempt did not complete.
type Failure struct {
	Reason  Reason
	Message string // the cause and, where there is one, the fix
	// ResetAt is when a quota or rate limit lifts; zero if unknown.
	ResetAt time.Time
	// ModelOnly says that the quota is this model's, not the whole account's.
	ModelOnly bool
	// Unretried says that the error is transient and the CLI gave up at once.
	// The chain then resumes the session, up to maxRetries times.
	Unretried bool
}

// Failf returns a Failure with a formatted message.
func Failf(reason Reason, format string, args ...any) *Failure {
	return &Failure{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (f *Failure) Error() string { return string(f.Reason) + ": " + f.Message }

// Interruption says why ctx ended: the Failure that is its cause, else
// Canceled. It is nil while ctx is live.
func Interruption(ctx context.Context) *Failure {
	cause := context.Cause(ctx)
	if cause == nil {
		return nil
	}
	if failure, ok := errors.AsType[*Failure](cause); ok {
		return failure
	}
	return Failf(Canceled, "%v", cause)
}
