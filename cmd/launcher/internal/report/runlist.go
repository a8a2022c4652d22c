package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/cmd/launcher/internal/table"
	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// RunList is what `launcher runs` prints.
type RunList struct {
	Runs []listedRun `json:"runs"`
	More bool        `json:"more"` // earlier runs are left out
}

type listedRun struct {
	RunID      string        `json:"runId"`
	EventID    string        `json:"eventId"`
	State      record.State  `json:"state"`
	Outcome    usage.Outcome `json:"outcome"`
	Reason     string        `json:"reason"`
	AgentID    string        `json:"agentId"`
	Task       string        `json:"task"`
	Hop        string        `json:"hop"`
	Model      string        `json:"model"`
	Effort     string        `json:"effort"`
	Cost       pricing.USD   `json:"costUsd"`
	Priced     bool          `json:"priced"`
	Exact      bool          `json:"exact"`
	Start      time.Time     `json:"start"`
	DurationMs int64         `json:"durationMs"`
}

// Add lists a run, whose event may be only as far as it has come.
func (l *RunList) Add(state record.State, start time.Time, e *usage.Event) {
	l.Runs = append(l.Runs, listedRun{
		RunID: e.RunID, EventID: e.EventID, State: state, Outcome: e.Outcome, Reason: e.Reason, AgentID: e.AgentID, Task: e.Task,
		Hop: e.Hop, Model: e.Model, Effort: e.Effort, Cost: e.CostUSD, Priced: e.Priced, Exact: e.Exact,
		Start: start.UTC().Truncate(time.Millisecond), DurationMs: e.DurationMs,
	})
}

// Text is the list as a table. It leads with the whole event id, as a run id may
// repeat, and ids that were made in the same minute start alike.
func (l *RunList) Text() string {
	if len(l.Runs) == 0 {
		return "No runs.\n"
	}
	t := table.Table{Header: []string{"id", "run id", "started (UTC)", "status", "agent", "task", "model", "time", "cost"}, Figures: 2}
	for _, run := range l.Runs {
		runID := shorten(run.RunID, 40)
		if run.RunID == run.EventID {
			runID = ""
		}
		t.Rows = append(t.Rows, []string{
			run.EventID, runID, run.Start.Format("2006-01-02 15:04"), cmp.Or(ending(run.Outcome, run.Reason), string(run.State)),
			shorten(run.AgentID, 30), shorten(run.Task, 40), shorten(run.Model, 40), duration(float64(run.DurationMs)), claimedCost(run.Cost, run.Priced, run.Exact),
		})
	}
	var out strings.Builder
	withoutEmptyColumns(t).WriteText(&out)
	if l.More {
		out.WriteString("There are earlier runs; raise --limit to see them.\n")
	}
	return out.String()
}

func ending(outcome usage.Outcome, reason string) string {
	if reason == "" {
		return string(outcome)
	}
	return string(outcome) + " (" + reason + ")"
}

// claimedCost marks a cost that is only a lower bound.
func claimedCost(cost pricing.USD, priced, exact bool) string {
	if priced && !exact && cost == 0 {
		return "unknown"
	}
	return spend{cost: cost, unpriced: !priced || !exact}.shownCost()
}

func withoutEmptyColumns(t table.Table) table.Table {
	for column := len(t.Header) - t.Figures - 1; column >= 0; column-- {
		if slices.ContainsFunc(t.Rows, func(row []string) bool { return row[column] != "" }) {
			continue
		}
		t.Header = slices.Delete(t.Header, column, column+1)
		for i, row := range t.Rows {
			t.Rows[i] = slices.Delete(row, column, column+1)
		}
	}
	return t
}
