package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"rig.internal/launcher/internal/quota/share"
)

// The layers of a window's chart, by colour: six consumers, the other runs, and in grey what is unexplained.
const (
	otherLayer       = mostSeries - 1
	unexplainedLayer = mostSeries

	quotaBottom = 270.0
)

//go:embed quota.css
var quotaCSS string

func (q *Quota) writeHTML(p page) {
	p.open("Quota", quotaCSS)
	p.tag("<header><h1>Quota</h1><p>%s%s, as of %s (UTC)</p></header>\n",
		plural(int64(len(q.windows)), "window"), q.options.Where.clause(), q.options.Now.UTC().Format("2006-01-02 15:04"))
	if len(q.windows) == 0 {
		p.tag(`<p class="empty">%s</p>`, noReadings)
	}
	layers := q.layers()
	for _, w := range q.windows {
		p.tag(`<section><h2>%s</h2><dl class="tiles">`, w.title)
		for _, f := range w.facts(q.options.Now) {
			p.tile(f.name, f.value, f.detail)
		}
		p.raw("</dl>\n")
		q.draw(p, w, layers)
		p.table(q.table(w, mostPageRows))
		if len(w.Rows) > mostPageRows {
			p.tag(`<p class="hint">These are the first %d of %s; --output json has them all.</p>`, mostPageRows, plural(int64(len(w.Rows)), "row"))
		}
		p.raw("</section>\n")
	}
	p.notes(q.notes)
	argv := slices.Concat([]string{"launcher", "quota"}, q.options.Files, q.options.Where.flags(), []string{"--by", strings.Join(namesOf(q.keys), ",")})
	p.tag(`<p class="hint">%s</p><pre><code>%s</code></pre>`, quotaLegend, shellescape.QuoteCommand(argv))
	p.close()
}

// layers gives the largest consumers a colour, which is the same in every window.
func (q *Quota) layers() map[int]int {
	used := map[int]float64{}
	for _, w := range q.windows {
		for _, row := range w.Rows {
			if row.Ratio != nil {
				used[row.tag] += *row.Ratio * max(w.period.Length.Hours(), 1)
			}
		}
	}
	ranked := slices.SortedFunc(maps.Keys(used), func(a, b int) int { return cmp.Or(cmp.Compare(used[b], used[a]), cmp.Compare(a, b)) })
	layers := map[int]int{}
	for layer, tag := range ranked[:min(len(ranked), otherLayer)] {
		layers[tag] = layer
	}
	return layers
}

// stack is each layer's use up to a time.
type stack struct {
	at     time.Time
	ratios [unexplainedLayer + 1]float64
}

func (s stack) below(layer int) (sum float64) {
	for _, ratio := range s.ratios[:layer] {
		sum += ratio
	}
	return sum
}

// stacks also names the layers that have any use.
func (q *Quota) stacks(w *quotaWindow, layers map[int]int) (stacks []stack, names []string) {
	names = make([]string, unexplainedLayer+1)
	top := stack{at: w.period.Start}
	stacks = append(stacks, top)
	for _, step := range w.steps {
		top.at = step.To
		top.ratios[unexplainedLayer] += step.Unexplained
		for _, s := range step.Shares {
			layer, hasOwn := layers[s.Spend.Tag]
			if !hasOwn {
				layer = otherLayer
			}
			top.ratios[layer] += s.Ratio
		}
		stacks = append(stacks, top)
	}
	for tag, layer := range layers {
		names[layer] = strings.Join(showAll(q.keys, q.consumers[tag]), " · ")
	}
	names[otherLayer], names[unexplainedLayer] = "other runs", "unexplained"
	if w.UnexplainedRatio == nil {
		names[unexplainedLayer] = "not yet split"
	}
	for layer, ratio := range top.ratios {
		if ratio < 1e-9 {
			names[layer] = ""
		}
	}
	return stacks, names
}

// plot places times and ratios in a window's chart.
type plot struct {
	from, to time.Time
	up       axis
}

func (c plot) x(at time.Time) float64 {
	return plotLeft + (plotRight-plotLeft)*min(max(float64(at.Sub(c.from))/float64(c.to.Sub(c.from)), 0), 1)
}

func (c plot) y(ratio float64) float64 {
	return quotaBottom - c.up.at(ratio)*(quotaBottom-plotTop-10)
}

func (c plot) point(at time.Time, ratio float64) string {
	return fmt.Sprintf("%.1f,%.1f ", c.x(at), c.y(ratio))
}

func (q *Quota) draw(p page, w *quotaWindow, layers map[int]int) {
	now := slices.MaxFunc([]time.Time{q.options.Now, w.ReadAt}, time.Time.Compare)
	ends := []time.Time{now.Add(time.Minute), w.period.ResetsAt, *cmp.Or(w.RunsOutAt, &now)}
	c := plot{from: w.period.Start, to: slices.MaxFunc(ends, time.Time.Compare), up: linearAxis(max(w.UsedRatio, 1))}
	stacks, names := q.stacks(w, layers)
	symbols := `<li class="key"><i class="solid"></i>readings</li>`
	hasForecast := w.RatioPerHour != nil && w.UsedRatio < 1
	if hasForecast {
		symbols += `<li class="key"><i class="dashed"></i>forecast</li>`
	}
	if w.RunsOutAt != nil {
		symbols += `<li class="key"><i class="out"></i>out of quota</li>`
	}
	p.legend(names, symbols)
	p.chart(quotaBottom+26, "Use of "+w.title+" over time; the table below has the numbers", func() {
		c.frame(p)
		for layer, name := range names {
			if name != "" {
				c.layer(p, stacks, layer, name)
			}
		}
		c.readings(p, w.period.Points)
		p.tag(`<line class="now" x1="%.1f" x2="%.1[1]f" y1="%.1f" y2="%.1f"/>`, c.x(now), c.y(c.up.high), quotaBottom)
		p.tag(`<text class="tick" x="%.1f" y="%.0f">now</text>`, c.x(now), plotTop+2)
		if w.RunsOutAt != nil {
			p.tag(`<rect class="out" x="%.1f" y="%.1f" width="%.1f" height="%.1f"><title>out of quota from %s</title></rect>`,
				c.x(*w.RunsOutAt), c.y(1), plotRight-c.x(*w.RunsOutAt), quotaBottom-c.y(1), w.RunsOutAt.Format(momentLayout))
		}
		if hasForecast {
			end := *cmp.Or(w.RunsOutAt, &c.to)
			reached := min(w.UsedRatio+*w.RatioPerHour*end.Sub(now).Hours(), 1)
			p.tag(`<polyline class="forecast" points="%s"/>`, c.point(w.ReadAt, w.UsedRatio)+c.point(now, w.UsedRatio)+c.point(end, reached))
		}
	})
}

func (c plot) frame(p page) {
	const mostTicks = 10
	for _, tick := range c.up.ticks {
		p.gridLine(c.y(tick), percent(tick))
	}
	p.tag(`<line class="limit" x1="%.0f" x2="%.0f" y1="%.1f" y2="%.1[3]f"/>`, plotLeft, plotRight, c.y(1))
	length := c.to.Sub(c.from)
	every, layout := (length/mostTicks).Truncate(day)+day, "Mon Jan 2"
	for _, finer := range []time.Duration{6 * time.Hour, time.Hour, 30 * time.Minute, 5 * time.Minute} {
		if length <= mostTicks*finer {
			every, layout = finer, "15:04"
		}
	}
	for at := c.from.UTC().Truncate(min(every, day)); !at.After(c.to); at = at.Add(every) {
		if x := c.x(at); !at.Before(c.from) && x < chartWidth-52 {
			p.tag(`<text class="tick" x="%.1f" y="%.0f">%s</text>`, x, quotaBottom+20, at.Format(layout))
		}
	}
}

func (c plot) layer(p page, stacks []stack, layer int, name string) {
	var outline strings.Builder
	for _, s := range stacks {
		outline.WriteString(c.point(s.at, s.below(layer+1)))
	}
	for _, s := range slices.Backward(stacks) {
		outline.WriteString(c.point(s.at, s.below(layer)))
	}
	p.tag(`<polygon class="s%d" points="%s"><title>%s · %s</title></polygon>`, layer, outline.String(), name, finePercent(&stacks[len(stacks)-1].ratios[layer]))
}

// readings draws at most one in each unit of the chart's width.
func (c plot) readings(p page, points []share.Point) {
	var line strings.Builder
	drawn := 0.0
	for i, point := range points {
		if x := c.x(point.At); x >= drawn+1 || i == len(points)-1 {
			line.WriteString(c.point(point.At, point.Ratio))
			drawn = x
		}
	}
	p.tag(`<polyline class="readings" points="%s"/>`, line.String())
}
