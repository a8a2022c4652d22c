package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"rig.internal/launcher/cmd/launcher/internal/table"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/pricing"
)

// A pull request's body is short, and Mermaid draws no more than this legibly.
const (
	mostMermaidDays   = 31
	mostMermaidPoints = 20
)

// writeMermaid writes Markdown with Mermaid blocks, as GitHub and GitLab draw them.
func (r *Report) writeMermaid(out *strings.Builder) error {
	if r.total.runs == 0 {
		out.WriteString(r.summary() + "\n")
	} else {
		r.mermaidSpend(out)
		r.mermaidFallbacks(out)
		if r.outcomes != nil {
			r.mermaidOutcomes(out)
		}
	}
	r.writeNotes(out, "- ", plaintext.Markdown)
	return nil
}

func (c caption) writeMarkdown(out *strings.Builder) {
	if out.Len() > 0 {
		out.WriteString("\n")
	}
	fmt.Fprintf(out, "### %s\n\n%s\n\n    %s\n", c.title, plaintext.Markdown(c.scope), plaintext.Printable(c.command))
}

func (r *Report) mermaidSpend(out *strings.Builder) {
	r.spendCaption().writeMarkdown(out)
	if r.total.cost == 0 {
		return
	}
	chart := r.dailySpend()
	var days, costs []string
	for _, d := range chart.days[max(0, len(chart.days)-mostMermaidDays):] {
		days, costs = append(days, d.date), append(costs, d.total.cost.Decimal())
	}
	title := "USD by day"
	if len(days) < len(chart.days) {
		title += fmt.Sprintf(", the last %d days with runs", len(days))
	}
	mermaidBars(out, title, days, costs)
	costs = nil
	for _, spent := range chart.totals {
		costs = append(costs, spent.cost.Decimal())
	}
	mermaidBars(out, "USD by model", chart.models, costs)
}

func (r *Report) mermaidFallbacks(out *strings.Builder) {
	r.fallbackCaption().writeMarkdown(out)
	var reasons, counts []string
	for _, row := range r.fallbackReasons() {
		reasons, counts = append(reasons, r.byReason.keys[0].show(row.values[0])), append(counts, strconv.FormatInt(row.runs, 10))
	}
	if len(reasons) > 0 {
		mermaidBars(out, "Runs by reason", reasons, counts)
	}
}

// mermaidBars lays the bars sideways, where names do not collide, and starts
// the axis at 0, which Mermaid would not.
func mermaidBars(out *strings.Builder, title string, names, values []string) {
	quoted, top := make([]string, len(names)), 0.0
	for i, name := range names {
		if quoted[i] = mermaidText(name); slices.Contains(quoted[:i], quoted[i]) {
			quoted[i] = mermaidText(fmt.Sprintf("(%d) %s", i+1, name)) // names cut alike would share one bar
		}
		value, _ := strconv.ParseFloat(values[i], 64)
		top = max(top, value)
	}
	fmt.Fprintf(out, "\n```mermaid\n---\nconfig:\n  xyChart:\n    height: %d\n", 130+22*len(names))
	out.WriteString("  themeVariables:\n    xyChart:\n      plotColorPalette: \"#3b7ddd\"\n---\n")
	fmt.Fprintf(out, "xychart-beta horizontal\n  title %s\n  x-axis [%s]\n  y-axis 0 --> %s\n  bar [%s]\n```\n",
		mermaidText(title), strings.Join(quoted, ", "), decimal(linearAxis(top).high), strings.Join(values, ", "))
}

func (r *Report) mermaidOutcomes(out *strings.Builder) {
	j := r.outcomes
	r.outcomesCaption().writeMarkdown(out)
	cells, _ := j.plottable(mostMermaidPoints)
	if len(cells) > 0 {
		var top pricing.USD
		for _, c := range cells {
			top = max(top, *j.costOf(c))
		}
		up, title, _ := j.qualityAxis(cells)
		span := decimal(up.low) + " to " + decimal(up.high)
		if j.quality == byRate {
			span = "0 to 100 percent"
		}
		right := linearAxis(top.Float() * 1.1).high
		fmt.Fprintf(out, "\n```mermaid\n---\nconfig:\n  quadrantChart:\n    chartWidth: 700\n---\nquadrantChart\n  x-axis %s\n  y-axis %s\n",
			mermaidText("USD "+j.costUnit()+", 0 to "+decimal(right)), mermaidText(shorten(strings.ReplaceAll(title, "=", " "), max(34-len(span), 8))+", "+span))
		for i, c := range cells {
			style := "color: #3b7ddd"
			if j.isThin(c) {
				style = "color: #ffffff, stroke-color: #3b7ddd, stroke-width: 2px"
			}
			// Mermaid reads no coordinate of 1.000.
			fmt.Fprintf(out, "  \"%d\": [%.3f, %.3f] %s\n", i+1, j.costOf(c).Float()/right, min(up.at(*j.qualityOf(c)), 0.999), style)
		}
		out.WriteString("```\n")
	}
	if len(j.cells) > 0 {
		out.WriteString("\n")
		j.numberedTable(cells).WriteMarkdown(out)
		out.WriteString("\n" + outcomesLegend() + " Thin cells are hollow; one with no number is not plotted." + cutOff(len(j.cells)) + "\n")
	}
}

// numberedTable is the chart's key. Points bear numbers where their names would cover each other, as in Mermaid.
func (j *join) numberedTable(plotted []*cell) table.Table {
	t := j.table(mostPageRows)
	t.Header = slices.Insert(t.Header, 0, "point")
	for i := range t.Rows {
		number := ""
		if at := slices.Index(plotted, j.cells[i]); at >= 0 {
			number = strconv.Itoa(at + 1)
		}
		t.Rows[i] = slices.Insert(t.Rows[i], 0, number)
	}
	return t
}

// mermaidText quotes a label. Mermaid has no escape that works in every chart,
// so punctuation that it might act on becomes its full-width twin.
func mermaidText(text string) string {
	const toFullWidth = '！' - '!'
	return `"` + strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" .,-_/+()", r) {
			return r + toFullWidth
		}
		return r
	}, shorten(plaintext.Printable(text), 36)) + `"`
}
