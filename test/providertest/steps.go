package providertest

import (
	"fmt"
	"strings"

	"rig.internal/launcher/provider"
)

// StepObserver is an Observer that keeps the steps that have closed, in that order.
type StepObserver struct {
	Observer
	Closed []provider.Step
}

// Step keeps a step that has closed.
func (o *StepObserver) Step(step provider.Step) {
	if !step.End.IsZero() {
		o.Closed = append(o.Closed, step)
	}
}

// Outline gives each closed step as its kind, its state and those of its texts that it has.
func (o *StepObserver) Outline() (lines []string) {
	for _, step := range o.Closed {
		parts := []string{string(step.Kind)}
		for _, part := range []struct {
			shown bool
			text  string
		}{
			{step.Parent != "", "in " + step.Parent}, {step.Failed, "failed"}, {step.Unfinished, "unfinished"}, {step.Effort != "", step.Effort},
			{step.Tool != provider.ToolCall{}, fmt.Sprintf("%s(%s)", step.Tool.Name, step.Tool.Input)},
			{step.Words != "", "said " + step.Words}, {step.Output != "", "> " + step.Output},
		} {
			if part.shown {
				parts = append(parts, part.text)
			}
		}
		lines = append(lines, strings.Join(parts, " "))
	}
	return lines
}
