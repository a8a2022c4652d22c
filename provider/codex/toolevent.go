package codex

import (
	"slices"

	"rig.internal/launcher/provider/internal/intake"
	"rig.internal/launcher/provider/internal/skim"
)

// toolEvent is what a tool did.
type toolEvent struct {
	ID, Type, Kind, Status, Agent string

	Action searchAction `json:"action"`

	started int64 // in Unix milliseconds
	// These point into the line.
	command, output, exitCode []byte
}

// toolEventOf reads an item_completed line in one pass, as such lines are the bulk of a rollout.
func toolEventOf(line []byte) (e toolEvent) {
	r := skim.New(line).Into("payload")
	for name := range r.Members {
		switch string(name) {
		case "item":
			e.skimItem(r)
		case "started_at_ms":
			e.started = r.Count()
		}
	}
	return e
}

func (e *toolEvent) skimItem(r *skim.Reader) {
	for name := range r.Members {
		switch string(name) {
		case "id":
			e.ID = r.Text()
		case "type":
			e.Type = r.Text()
		case "kind":
			e.Kind = r.Text()
		case "status":
			e.Status = r.Text()
		case "agent_thread_id":
			e.Agent = r.Text()
		case "action":
			var action searchAction
			intake.Decode(r.Value(), &action)
			e.Action = action
		case "command":
			for range r.Elements {
				e.command = r.Value()
			}
		case "aggregated_output":
			e.output = r.Value()
		case "exit_code":
			e.exitCode = r.Value()
		}
	}
}

func (e toolEvent) failed() bool { return e.Status == "failed" || e.Status == "declined" }

// script is what follows `sh -c` in the event's command.
func (e toolEvent) script() string { return skim.New(e.command).Head(headSize) }

type searchAction struct {
	Type  string `json:"type"`
	Query string `json:"query"`
}

// hasFee leaves out what only reads a page that a search has found.
func (a searchAction) hasFee() bool {
	return !slices.Contains([]string{"open_page", "find_in_page", "openPage", "findInPage"}, a.Type)
}
