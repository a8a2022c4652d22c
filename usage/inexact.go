package usage

import "slices"

// InexactCause is a reason why an attempt's counts or cost may be too low.
type InexactCause string

// The causes. A release may add more.
const (
	// StoppedInCall: the attempt ended while a request was, or may have been, under way.
	StoppedInCall InexactCause = "stopped_in_call"
	// BrokenResponse: a response broke off.
	BrokenResponse InexactCause = "broken_response"
	// NoUsage: a response came with no usable counts.
	NoUsage InexactCause = "no_usage"
	// UnrecordedCalls: something called a model, or may have, that no record counts.
	UnrecordedCalls InexactCause = "unrecorded_calls"
	// NestedCLI: a tool started another agent's CLI.
	NestedCLI InexactCause = "nested_cli"
	// RecordsMissing: the CLI's records, or the run's journal, are absent, damaged or incomplete.
	RecordsMissing InexactCause = "records_missing"
	// UnknownRateTier: the counts are whole, but not which rate some of them take.
	UnknownRateTier InexactCause = "unknown_rate_tier"
)

// MarkInexact makes the attempt inexact for these causes, besides any that it has.
func (a *Attempt) MarkInexact(causes ...InexactCause) {
	if len(causes) > 0 {
		a.Inexact = true
		a.InexactCauses = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.InexactCauses, causes))))
	}
}
