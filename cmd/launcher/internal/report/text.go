package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"rig.internal/launcher/cmd/launcher/internal/table"
	"rig.internal/launcher/internal/text/plaintext"
)

// figure is one column of a table for people.
type figure[T any] struct {
	title string
	of    func(T) string
	// hidden leaves out a column of warnings that has none.
	hidden bool
}

func tabulate[T any](keys []key, figures []figure[T], items []T, valuesOf func(T) []string) table.Table {
	figures = slices.DeleteFunc(figures, func(f figure[T]) bool { return f.hidden })
	t := table.Table{Header: namesOf(keys), Figures: len(figures)}
	for _, f := range figures {
		t.Header = append(t.Header, f.title)
	}
	for _, item := range items {
		cells := valuesOf(item)
		for _, f := range figures {
			cells = append(cells, f.of(item))
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

// usageTable has the first rows, up to most, and the total of them all.
func (r *Report) usageTable(most int) table.Table {
	keys, total := r.rows.keys, &r.total
	rows := append(slices.Clone(r.rows.rows[:min(most, len(r.rows.rows))]), total)
	t := tabulate(keys, []figure[*row]{
		{title: "runs", of: func(r *row) string { return grouped(r.runs) }},
		{title: "done", of: func(r *row) string { return grouped(r.completed) }},
		{title: "fallbacks", of: func(r *row) string { return grouped(r.fallbacks) }},
		{title: "unpriced", of: func(r *row) string { return grouped(r.runs - r.pricedRuns) }, hidden: total.runs == total.pricedRuns},
		{title: "inexact", of: func(r *row) string { return grouped(r.inexactRuns) }, hidden: total.inexactRuns == 0},
		{title: "tokens", of: func(r *row) string { return compact(r.tokens.Total()) }},
		{title: "cost", of: func(r *row) string { return r.shownCost() }},
		{title: "metered", of: func(r *row) string { return dollars(r.metered) }},
		{title: "subscription", of: func(r *row) string { return dollars(r.subscription) }},
		{title: "unknown billing", of: func(r *row) string { return dollars(r.unknownBilling) }, hidden: total.unknownBilling == 0},
		{title: "failed", of: func(r *row) string { return dollars(r.failedTries) }},
		{title: "per run", of: func(r *row) string { return dollarsIfAny(per(r.pricedCost, r.pricedRuns)) }},
		{title: "turns", of: func(r *row) string { return decimal(median(r.turns)) }},
		{title: "time", of: func(r *row) string { return duration(median(r.durationsMs)) }},
	}, rows, func(r *row) []string {
		if r == total {
			return append([]string{"total"}, make([]string, len(keys)-1)...)
		}
		return showAll(keys, r.values)
	})
	t.Rows, t.Total = t.Rows[:len(rows)-1], t.Rows[len(rows)-1]
	return t
}

// shownCost marks a cost that lacks some tokens' price as a lower bound.
func (s spend) shownCost() string {
	switch {
	case s.unpriced && s.cost == 0:
		return "unpriced"
	case s.unpriced:
		return "≥" + strings.TrimPrefix(dollars(s.cost), "<")
	}
	return dollars(s.cost)
}

func (r *Report) usageLegend() string {
	legend := "Subscription is the list price of tokens that a plan paid for; failed is spend on failed attempts. Turns and time are medians."
	if r.rows.split {
		legend += " A run counts under each model that it used, and once in the total."
	}
	if hasAttemptKey(r.rows.keys) {
		legend += " A run counts under each account or route that it used, with those attempts, and once in the total."
	}
	return legend
}

func (j *join) table(most int) table.Table {
	none := func(has func(*cell) bool) bool { return !slices.ContainsFunc(j.cells, has) }
	unjudged := j.success == ""
	figures := []figure[*cell]{
		{title: "work", of: func(c *cell) string { return grouped(c.count) }},
		{title: "runs", of: func(c *cell) string { return grouped(c.runs) }},
		{title: j.success, of: func(c *cell) string { return grouped(c.successes) + "/" + grouped(c.judged) }, hidden: unjudged},
		{title: "rate", of: (*cell).shownRate, hidden: unjudged},
		{title: "95% interval", of: (*cell).shownInterval, hidden: unjudged},
		{title: "unpriced", of: func(c *cell) string { return grouped(c.judged - c.priced) }, hidden: none(func(c *cell) bool { return c.judged > c.priced })},
		{title: "inexact", of: func(c *cell) string { return grouped(c.inexact) }, hidden: none(func(c *cell) bool { return c.inexact > 0 })},
		{title: "cost", of: func(c *cell) string { return c.shownCost() }},
		{title: "per success", of: func(c *cell) string { return dollarsIfAny(c.costPerSuccess()) }, hidden: unjudged},
		{
			title: "week per success", of: func(c *cell) string { return finePercent(c.weekPerSuccess()) },
			hidden: none(func(c *cell) bool { return c.weekPerSuccess() != nil }),
		},
	}
	for i, name := range j.measures {
		figures = append(figures, figure[*cell]{title: "mean " + name, of: func(c *cell) string { return shownMean(c.mean(i)) }})
	}
	figures = append(figures, figure[*cell]{title: "sample", of: (*cell).shownThin, hidden: unjudged || none((*cell).thin)})
	return tabulate(j.keys, figures, j.cells[:min(most, len(j.cells))], func(c *cell) []string { return showAll(j.keys, c.values) })
}

func (c *cell) shownRate() string {
	if c.judged == 0 {
		return noValue
	}
	rate, _, _ := c.rate()
	return percent(rate)
}

func (c *cell) shownInterval() string {
	if c.judged == 0 {
		return noValue
	}
	_, low, high := c.rate()
	return fmt.Sprintf("%.0f–%.0f%%", low*100, high*100)
}

func (c *cell) shownThin() string {
	if c.thin() {
		return "thin"
	}
	return ""
}

func shownMean(mean *float64) string {
	switch {
	case mean == nil:
		return noValue
	case *mean != 0 && math.Abs(*mean) < 0.1:
		return fmt.Sprintf("%.2g", *mean)
	}
	return fmt.Sprintf("%.2f", *mean)
}

func outcomesLegend() string {
	return fmt.Sprintf("Cost per success is the cost of all judged and priced work, failures too, over its successes. Thin is fewer than %d judged.", thinBelow)
}

// markup is what differs between the two formats that are prose and tables.
type markup struct {
	heading, bullet string
	escape          func(string) string
	table           func(table.Table, *strings.Builder)
}

func (r *Report) writeText(out *strings.Builder) error {
	r.writeTables(out, markup{bullet: "note: ", escape: plaintext.Printable, table: table.Table.WriteText})
	return nil
}

func (r *Report) writeMarkdown(out *strings.Builder) error {
	out.WriteString("### Usage\n\n")
	r.writeTables(out, markup{heading: "### ", bullet: "- ", escape: plaintext.Markdown, table: table.Table.WriteMarkdown})
	return nil
}

func (r *Report) writeTables(out *strings.Builder, m markup) {
	out.WriteString(m.escape(r.summary()) + "\n")
	if r.total.runs > 0 {
		out.WriteString("\n")
		m.table(r.usageTable(math.MaxInt), out)
		out.WriteString("\n" + r.usageLegend() + "\n")
	}
	if j := r.outcomes; j != nil && len(j.cells) > 0 {
		out.WriteString("\n" + m.heading + "Cost against outcome\n\n")
		m.table(j.table(math.MaxInt), out)
		out.WriteString("\n" + outcomesLegend() + "\n")
	}
	r.writeNotes(out, m.bullet, m.escape)
}

func (r *Report) writeNotes(out *strings.Builder, bullet string, escape func(string) string) {
	for i, note := range r.notes() {
		if i == 0 {
			out.WriteString("\n")
		}
		out.WriteString(bullet + escape(note) + "\n")
	}
}
