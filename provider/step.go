package provider

import (
	"time"

	"rig.internal/launcher/usage"
)

// StepKind is what a Step is.
type StepKind string

// The kinds of step.
const (
	CallStep       StepKind = "call" // one request to a model
	ToolStep       StepKind = "tool"
	AgentStep      StepKind = "agent" // a sub-agent
	CompactionStep StepKind = "compaction"
	// UnattributedStep is usage that the CLI's totals show, and no other step explains.
	UnattributedStep StepKind = "unattributed"
)

// Step is one thing that an attempt did.
type Step struct {
	ID     string // the launcher's own, and unique in the attempt
	Parent string // the ID of the sub-agent that took it; empty in the main loop
	Kind   StepKind
	Start  time.Time
	End    time.Time // zero while it is open
	Failed bool

	// Usage is what the step itself spent, if that is known. An attempt's
	// closed steps add up to its Result.Calls.
	Usage usage.Call

	Tool ToolCall // of a ToolStep; not yet masked
}

// StepObserver is an Observer that hears of each step as it opens and again as
// it closes. A provider that reports steps to it leaves out ToolCalled.
type StepObserver interface {
	Step(Step)
}
