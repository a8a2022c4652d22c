package report

import (
	_ "embed"
	"fmt"
	"html"
	"strings"

	"rig.internal/launcher/cmd/launcher/internal/table"
	"rig.internal/launcher/internal/text/plaintext"
)

// mostPageRows keeps a page of a million tasks small enough to open.
const mostPageRows = 500

//go:embed page.css
var pageCSS string

// page writes HTML. It stands in for html/template, whose use of reflection
// would keep every method of every package in the binary.
type page struct{ out *strings.Builder }

func (p page) raw(markup string) { p.out.WriteString(markup) }

// tag is Printf that escapes every string among its values.
func (p page) tag(markup string, values ...any) {
	for i, value := range values {
		if text, ok := value.(string); ok {
			values[i] = html.EscapeString(plaintext.Printable(text))
		}
	}
	fmt.Fprintf(p.out, markup, values...)
}

func (p page) table(t table.Table) {
	line := func(tag string, cells []string) {
		p.raw("<tr>")
		for i, cell := range cells {
			if t.IsFigure(i) {
				p.tag(`<%s>%s</%[1]s>`, tag, cell)
			} else {
				p.tag(`<%s class="label"><span>%s</span></%[1]s>`, tag, cell)
			}
		}
		p.raw("</tr>\n")
	}
	p.raw(`<div class="scroll" tabindex="0"><table><thead>`)
	line("th", t.Header)
	p.raw("</thead><tbody>")
	for _, row := range t.Rows {
		line("td", row)
	}
	p.raw("</tbody>")
	if t.Total != nil {
		p.raw("<tfoot>")
		line("td", t.Total)
		p.raw("</tfoot>")
	}
	p.raw("</table></div>\n")
}

// open begins a page that can load nothing and run nothing.
func (p page) open(title, moreCSS string) {
	p.tag(`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>%s</title>
`, title)
	p.raw("<style>" + pageCSS + moreCSS + "</style></head><body><main>\n")
}

func (p page) close() { p.raw("</main></body></html>\n") }

func (p page) tile(name, value, detail string) {
	p.tag("<div><dt>%s</dt><dd><b>%s</b>%s</dd></div>", name, value, detail)
}

func (r *Report) writeHTML(out *strings.Builder) error {
	p := page{out}
	p.open("Usage report", "")
	p.tag("<header><h1>Usage report</h1><p>%s</p></header>\n", r.summary())
	if r.total.runs > 0 {
		r.pageTiles(p)
		r.pageSpend(p)
		if r.outcomes != nil {
			r.pageOutcomes(p)
		}
		r.pageFallbacks(p)
		r.pageRows(p)
	}
	p.notes(r.notes())
	p.close()
	return nil
}

func (p page) notes(notes []string) {
	if len(notes) > 0 {
		p.raw(`<section id="notes"><h2>Notes</h2><ul>`)
		for _, note := range notes {
			p.tag("<li>%s</li>", note)
		}
		p.raw("</ul></section>\n")
	}
}

func (r *Report) pageTiles(p page) {
	t := &r.total
	perRun := "no run is priced"
	if t.pricedRuns > 0 {
		perRun = dollars(*per(t.pricedCost, t.pricedRuns)) + " per priced run"
	}
	p.raw(`<dl class="tiles">`)
	p.tile("At list price", t.shownCost(), perRun)
	p.tile("Metered", dollars(t.metered), "billed by the token")
	p.tile("Subscription", dollars(t.subscription), "covered by plans")
	if t.unknownBilling > 0 {
		p.tile("Unknown billing", dollars(t.unknownBilling), "payer not known")
	}
	p.tile("Failed attempts", dollars(t.failedTries), percent(t.failedTries.Float()/max(t.cost, 1).Float())+" of spend")
	p.tile("Runs", grouped(t.runs), percent(float64(t.completed)/float64(t.runs))+" completed")
	p.raw("</dl>\n")
	var caveats noteList
	unpriced, leftOut := t.runs-t.pricedRuns, r.input.leftOut()
	caveats.addIf(unpriced > 0, "%s", plural(unpriced, "unpriced run"))
	caveats.addIf(t.inexactRuns > 0, "%s", plural(t.inexactRuns, "inexact run"))
	caveats.addIf(leftOut > 0, "%s of input left out", plural(leftOut, "line"))
	if len(caveats) > 0 {
		p.tag(`<p class="caveat">Spend may be higher than shown: %s. See the <a href="#notes">notes</a>.</p>`, strings.Join(caveats, ", "))
	}
}

func (p page) section(id string, c caption, body func()) {
	p.tag(`<section id="%s"><h2>%s</h2><p class="scope">%s</p>`, id, c.title, c.scope)
	body()
	p.tag("<pre><code>%s</code></pre></section>\n", c.command)
}

// legend names the colours in order. symbols is markup for further items.
func (p page) legend(names []string, symbols string) {
	p.raw(`<ul class="legend">`)
	for i, name := range names {
		if name != "" {
			p.tag(`<li><i class="s%d"></i>%s</li>`, i, shorten(name, 60))
		}
	}
	p.raw(symbols + "</ul>")
}

func (r *Report) pageSpend(p page) {
	p.section("spend", r.spendCaption(), func() {
		chart := r.dailySpend()
		if r.total.cost == 0 {
			p.raw(`<p class="empty">No priced spend.</p>`)
		} else {
			p.legend(chart.models, "")
			chart.draw(p)
		}
		if len(chart.days) > 7 {
			p.tag("<details><summary>The numbers, for %s</summary>", plural(int64(len(chart.days)), "day"))
			defer p.raw("</details>")
		}
		p.table(chart.table(r.total.spend))
	})
}

func (r *Report) pageFallbacks(p page) {
	p.section("fallbacks", r.fallbackCaption(), func() {
		rows := r.fallbackReasons()
		if len(rows) == 0 {
			p.raw(`<p class="empty">No run fell back.</p>`)
			return
		}
		p.raw(`<div class="scroll" tabindex="0"><table><thead><tr><th class="label">reason</th><th class="bar"></th>`)
		p.raw(`<th>runs</th><th>share</th><th>done</th><th>cost</th><th>failed attempts</th></tr></thead><tbody>`)
		for _, row := range rows {
			p.tag(`<tr><td class="label">%s</td><td class="bar"><i style="width:%.1f%%"></i></td><td>%s</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>`,
				r.byReason.keys[0].show(row.values[0]), 100*float64(row.runs)/float64(rows[0].runs), grouped(row.runs),
				percent(float64(row.runs)/float64(r.total.fallbacks)), grouped(row.completed), row.shownCost(), dollars(row.failedTries))
		}
		p.raw("</tbody></table></div>")
	})
}

func (r *Report) pageOutcomes(p page) {
	j := r.outcomes
	p.section("outcomes", r.outcomesCaption(), func() {
		if len(j.cells) == 0 {
			p.raw(`<p class="empty">No row of the outcomes matches a run.</p>`)
			return
		}
		cells, others := j.plottable(mostPoints)
		figures := j.table(mostPageRows)
		if len(cells) > 0 && j.draw(p, cells, r.dailySpend().models) {
			figures = j.numberedTable(cells)
		}
		if others.count > 0 {
			p.tag(`<p class="hint">Not plotted, for want of a priced success, of a value or of room: %s.</p>`, others.String())
		}
		p.table(figures)
		p.tag(`<p class="hint">%s%s</p>`, outcomesLegend(), cutOff(len(j.cells)))
	})
}

func (r *Report) pageRows(p page) {
	by := namesOf(r.rows.keys)
	heading := caption{"Usage by " + strings.Join(by, ", "), r.dates() + " · " + plural(r.total.runs, "run"), r.command("--by", strings.Join(by, ","))}
	p.section("rows", heading, func() {
		p.table(r.usageTable(mostPageRows))
		p.tag(`<p class="hint">%s%s</p>`, r.usageLegend(), cutOff(len(r.rows.rows)))
	})
}

func cutOff(rows int) string {
	if rows <= mostPageRows {
		return ""
	}
	return fmt.Sprintf(" These are the first %d of %s; --output csv has them all.", mostPageRows, plural(int64(rows), "row"))
}
