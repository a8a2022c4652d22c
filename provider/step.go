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
	// PromptStep is what the user said. Only a SessionReader gives it, with its Words whole.
	PromptStep StepKind = "prompt"
	// UnattributedStep is usage that the CLI's totals show, and no other step explains.
	UnattributedStep StepKind = "unattributed"
)

// MaxStepText is well over what is shown of a step's text, so that a secret at that cut is still whole.
const MaxStepText = 8 << 10

// Step is one thing that an attempt did.
type Step struct {
	ID     string // the launcher's own, and unique in the attempt
	Parent string // the ID of the sub-agent that took it; empty in the main loop
	Kind   StepKind
	Start  time.Time
	End    time.Time // zero while it is open
	Failed bool
	// Unfinished says that it was closed only as the attempt or its turn ended, so that how it went is unknown.
	Unfinished bool

	// Usage is what the step itself spent, if that is known. An attempt's
	// closed steps add up to its Result.Calls.
	// An AgentStep spends nothing itself, and has only its sub-agent's Model.
	Usage  usage.Call
	Effort string // of a call or a sub-agent, if it is known

	// These texts are not yet masked, and each has about MaxStepText bytes at most.
	Words  string   // what a call said; a sub-agent's answer; a compaction's summary
	Tool   ToolCall // of a ToolStep; of an AgentStep, its type and its task
	Output string   // the end of a tool's result
}

// StepObserver is an Observer that hears of each step once as it closes, of most
// also as they open, and of an open sub-agent again when its model is known.
// A provider that reports steps to it leaves out ToolCalled.
type StepObserver interface {
	Step(Step)
}

// TranscriptObserver is an Observer that hears where the CLI keeps its own file of the attempt.
type TranscriptObserver interface {
	Transcript(path string)
}
