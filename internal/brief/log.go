// Package brief tells an agent what was done before it took over, in plain text
// and with no model call. A Collector boils steps down to a bounded Log, and
// Compose spends a budget on the parts of it that a successor needs most.
package brief

import (
	"slices"
	"time"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/provider"
)

// Bounds on a note.
const (
	maxNameBytes   = 100
	maxShortBytes  = 600 // a tool's input, and earlier words
	maxOutputBytes = 2000
	maxLongBytes   = provider.MaxStepText // an instruction, a summary and the latest words
)

// Note is one thing that was said or done, and all its repeats.
type Note struct {
	Kind provider.StepKind `json:"kind"`
	At   time.Time         `json:"at"` // of the latest repeat, as are State and Output
	Tool string            `json:"tool,omitzero"`
	// Text is the words, or a tool's input.
	Text   string `json:"text,omitzero"`
	State  State  `json:"state,omitzero"`
	Output string `json:"output,omitzero"`
	// Repeats counts the times before the latest, and RepeatsOK those of them that succeeded.
	Repeats   int `json:"repeats,omitzero"`
	RepeatsOK int `json:"repeatsOk,omitzero"`
	// Step is set on a tool call as it opens and as it closes, to join the two.
	Step string `json:"step,omitzero"`
}

// State is how a tool call ended.
type State string

// The states. A call that has none is known only to have been made.
const (
	OK     State = "ok"
	Failed State = "failed"
	Open   State = "open"
)

// NoteOf returns what a step adds to a Log, if anything. It is not yet masked.
func NoteOf(step provider.Step) (note Note, matters bool) {
	note = Note{Kind: step.Kind, At: step.Start.UTC(), Text: step.Words}
	if step.Kind != provider.ToolStep {
		isAside := step.Kind != provider.AgentStep && step.Parent != "" // a sub-agent's own talk; its answer is its AgentStep's
		return note, step.Words != "" && !isAside && (!step.End.IsZero() || step.Kind == provider.PromptStep)
	}
	note.Step, note.Tool, note.Text, note.Output = step.ID, step.Tool.Name, step.Tool.Input, step.Output
	switch {
	case step.End.IsZero() || step.Unfinished:
		note.State = Open
	case step.Failed:
		note.State = Failed
	default:
		note.State = OK
	}
	return note, true
}

// Masked returns the note with its secrets hidden, and cut to what a brief can use.
func (n Note) Masked(mask plaintext.Masker) Note {
	n.Text = mask.Excerpt(n.Text, maxLongBytes)
	if n.Kind == provider.ToolStep {
		n.Tool, n.Text = mask.Line(n.Tool, maxNameBytes), gist(n.Text, maxShortBytes)
	}
	if n.Output != "" {
		n.Output = mask.Ending(n.Output, maxOutputBytes)
	}
	return n
}

// Log is the masked notes of some work, oldest first.
type Log struct {
	Notes []Note `json:"notes,omitempty"`
	// Dropped counts the steps that it had no room for.
	Dropped int `json:"dropped,omitzero"`
	// Began is the time of its first step, which may be gone.
	Began time.Time `json:"began,omitzero"`
}

// FollowedBy returns the log of both.
func (l Log) FollowedBy(next Log) Log {
	if len(l.Notes) == 0 {
		return next
	}
	c := Collector{dropped: l.Dropped + next.Dropped, began: l.Began}
	for _, note := range slices.Concat(l.Notes, next.Notes) {
		c.Add(note)
	}
	return c.Log(nil)
}

// Ended is the time of the latest note.
func (l Log) Ended() time.Time {
	if len(l.Notes) == 0 {
		return time.Time{}
	}
	return l.Notes[len(l.Notes)-1].At
}

// Since returns what came after a time.
func (l Log) Since(known time.Time) Log {
	if known.IsZero() {
		return l
	}
	return Log{Notes: slices.DeleteFunc(slices.Clone(l.Notes), func(note Note) bool { return !note.At.After(known) }), Began: known}
}
