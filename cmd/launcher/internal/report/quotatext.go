package report

import (
	"fmt"
	"math"
	"strings"
	"time"

	"rig.internal/launcher/cmd/launcher/internal/table"
	"rig.internal/launcher/internal/text/plaintext"
)

const (
	momentLayout = "Mon Jan 2 15:04"
	quotaLegend  = "Shares are estimates: each window's movement, split by list price at rates fitted to its readings. " +
		"Runs left is how many more such runs fit, if nothing else ran. Times are UTC."
	noReadings = "No window has a reading. A run on a subscription brings them."
)

// fact is one of a window's headline figures.
type fact struct{ name, value, detail string }

func (w *quotaWindow) facts(now time.Time) []fact {
	used := fact{"Used", percent(w.UsedRatio), "read " + ago(now.Sub(w.ReadAt))}
	burn := fact{"Burn rate", "unknown", "too few readings"}
	runsOut := fact{"Runs out", "unknown", "too few readings"}
	resets := fact{"Resets", "unknown", "no reading says"}
	if w.RatioPerHour != nil {
		burn.value, burn.detail = finePercent(w.RatioPerHour)+" an hour", "recent mean"
		if w.period.Length > day {
			burn.value = finePercent(new(*w.RatioPerHour*24)) + " a day"
		}
		runsOut.value, runsOut.detail = "not before the reset", "at this rate"
	}
	switch {
	case w.RunsOutAt != nil && w.UsedRatio >= 1:
		runsOut.value, runsOut.detail = "already", "since "+w.RunsOutAt.Format(momentLayout)
	case w.RunsOutAt != nil:
		runsOut.value, runsOut.detail = "in "+span(w.RunsOutAt.Sub(now)), w.RunsOutAt.Format(momentLayout)
	}
	if w.ResetsAt != nil {
		resets.value, resets.detail = "in "+span(w.ResetsAt.Sub(now)), w.ResetsAt.Format(momentLayout)
	}
	return []fact{used, burn, runsOut, resets}
}

// table has the first rows, up to most, and then what belongs to no row.
func (q *Quota) table(w *quotaWindow, most int) table.Table {
	t := tabulate(q.keys, []figure[*quotaRow]{
		{title: "share", of: func(r *quotaRow) string { return finePercent(r.Ratio) }},
		{title: "runs", of: func(r *quotaRow) string { return grouped(r.Runs) }},
		{title: "list price", of: func(r *quotaRow) string { return dollars(r.Cost) }},
		{title: "per run", of: func(r *quotaRow) string { return finePercent(r.RatioPerRun) }},
		{title: "runs left", of: func(r *quotaRow) string {
			if r.RunsLeft == nil {
				return noValue
			}
			return grouped(*r.RunsLeft)
		}},
	}, w.Rows[:min(most, len(w.Rows))], func(r *quotaRow) []string { return showAll(q.keys, q.consumers[r.tag]) })
	line := func(name string, ratio *float64) []string {
		cells := make([]string, len(t.Header))
		cells[0], cells[len(q.keys)] = name, finePercent(ratio)
		return cells
	}
	if w.LeftOutRatio != nil {
		t.Rows = append(t.Rows, line("(left out by --where)", w.LeftOutRatio))
	}
	t.Rows, t.Total = append(t.Rows, line("(unexplained)", w.UnexplainedRatio)), line("total", &w.UsedRatio)
	return t
}

func (q *Quota) writeText(out *strings.Builder) {
	for _, w := range q.windows {
		out.WriteString(plaintext.Printable(w.title) + "\n")
		for _, f := range w.facts(q.options.Now) {
			fmt.Fprintf(out, "  %-9s  %s (%s)\n", strings.ToLower(f.name), f.value, f.detail)
		}
		out.WriteString("\n")
		q.table(w, math.MaxInt).WriteText(out)
		out.WriteString("\n")
	}
	if len(q.windows) > 0 {
		out.WriteString(quotaLegend + "\n")
	} else {
		out.WriteString(noReadings + "\n")
	}
	for _, note := range q.notes {
		out.WriteString("note: " + plaintext.Printable(note) + "\n")
	}
}

// finePercent keeps two digits of a small share, such as one run's of a week.
func finePercent(ratio *float64) string {
	switch {
	case ratio == nil:
		return noValue
	case *ratio < 1e-9:
		return "0%"
	case *ratio < 1e-5:
		return "<0.001%"
	case *ratio < 0.01:
		return fmt.Sprintf("%.2g%%", *ratio*100)
	}
	return fmt.Sprintf("%.1f%%", *ratio*100)
}

// span gives a length of time in its two largest units.
func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return "under a minute"
	case d < time.Hour:
		return fmt.Sprintf("%dm", int64(d/time.Minute))
	case d < day:
		return fmt.Sprintf("%dh %dm", int64(d/time.Hour), int64(d%time.Hour/time.Minute))
	}
	return fmt.Sprintf("%dd %dh", int64(d/day), int64(d%day/time.Hour))
}

func ago(age time.Duration) string { return span(age) + " ago" }
