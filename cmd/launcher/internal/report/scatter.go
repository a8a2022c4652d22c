package report

import (
	"math"
	"slices"
	"strings"

	"rig.internal/launcher/cmd/launcher/internal/table"
)

const (
	scatterBottom = 320.0
	pointRadius   = 6.0
	// A label's size is a guess, as the page has no script to measure it.
	letterWidth, labelHeight = 6.8, 14.0
)

// point is one cell on the chart of cost against outcome.
type point struct {
	*cell
	series          int
	label           string
	x, y, low, high float64
}

type box struct{ left, top, right, bottom float64 }

func (b box) overlap(other box) float64 {
	return max(0, min(b.right, other.right)-max(b.left, other.left)) * max(0, min(b.bottom, other.bottom)-max(b.top, other.top))
}

func rateY(rate float64) float64 { return scatterBottom - rate*(scatterBottom-plotTop) }

// draw colours a point by its first key and labels it with the others. A model
// has the colour here that it has among the models of the spend chart.
func (j *join) draw(p page, cells []*cell, models []string) {
	low, high := math.Inf(1), 0.0
	for _, c := range cells {
		low, high = min(low, c.costPerSuccess().Float()), max(high, c.costPerSuccess().Float())
	}
	across := costAxis(low, high)
	x := func(cost float64) float64 { return plotLeft + across.at(cost)*(plotRight-plotLeft) }
	points, series := j.points(cells, x, models)
	if len(j.keys) == 1 {
		series = nil // the labels say it
	}
	p.legend(series, `<li class="key"><i class="hollow"></i>thin</li><li class="key"><i class="whisker"></i>95% interval</li>`)
	p.chart(scatterBottom+46, "Cost per success against the rate of success; the table below has the numbers", func() {
		for _, rate := range []float64{0, 0.25, 0.5, 0.75, 1} {
			p.gridLine(rateY(rate), percent(rate))
		}
		for _, tick := range across.ticks {
			p.tag(`<text class="tick" x="%.1f" y="%.0f">%s</text>`, x(tick), scatterBottom+20, dollarTick(tick))
		}
		title := "cost per success"
		if across.logarithmic {
			title += " (log scale)"
		}
		p.tag(`<text class="tick" x="%.0f" y="%.0f">%s · up and to the left is better</text>`, (plotLeft+plotRight)/2, scatterBottom+40, title)
		p.tag(`<text class="tick" transform="translate(14 %.0f) rotate(-90)">%s</text>`, rateY(0.5), shorten(j.success, 40))
		j.drawPoints(p, points)
	})
}

// points returns the series' names by colour too, with "" for a colour that is not used.
func (j *join) points(cells []*cell, x func(float64) float64, models []string) (points []point, series []string) {
	series = make([]string, mostSeries)
	for _, c := range cells {
		if i := slices.Index(models, c.values[0]); i >= 0 && i < mostSeries {
			series[i] = c.values[0]
		}
	}
	for _, c := range cells {
		names := showAll(j.keys, c.values)
		colour := slices.Index(series, names[0])
		if free := freeColour(series, len(models)); colour < 0 && free >= 0 {
			colour, series[free] = free, names[0]
		}
		if colour < 0 {
			colour = mostSeries
		} else if len(names) > 1 {
			names = names[1:]
		}
		rate, low, high := c.rate()
		points = append(points, point{
			cell: c, series: colour, label: shorten(strings.Join(names, " · "), 44),
			x: x(c.costPerSuccess().Float()), y: rateY(rate), low: rateY(low), high: rateY(high),
		})
	}
	return points, series
}

// freeColour prefers one that the spend chart did not use. It is -1 if none is left.
func freeColour(series []string, used int) int {
	for n := range series {
		if i := (used + n) % len(series); series[i] == "" {
			return i
		}
	}
	return -1
}

func (j *join) drawPoints(p page, points []point) {
	var taken []box
	for _, at := range points {
		p.tag(`<path class="interval s%d" d="M%.1f %.1fh8m-4 0V%.1fm-4 0h8"/>`, at.series, at.x-4, at.high, at.low)
		taken = append(taken, box{at.x - pointRadius, at.y - pointRadius, at.x + pointRadius, at.y + pointRadius}, box{at.x - 0.5, at.high, at.x + 0.5, at.low})
	}
	for _, at := range points {
		p.tag(`<circle class="s%d %s" cx="%.1f" cy="%.1f" r="%.0f"><title>%s: %s per success, %s (%s) of %s</title></circle>`,
			at.series, at.shownThin(), at.x, at.y, pointRadius,
			j.nameOf(at.cell), dollars(*at.costPerSuccess()), at.shownRate(), at.shownInterval(), grouped(at.judged))
	}
	for _, at := range points {
		place, legible := placeLabel(at, taken)
		if !legible {
			continue // its colour, its tooltip and the table still name it
		}
		taken = append(taken, place)
		if place.left > at.x {
			p.tag(`<text class="name s%d" x="%.1f" y="%.1f">%s</text>`, at.series, place.left, place.bottom-3, at.label)
		} else {
			p.tag(`<text class="name end s%d" x="%.1f" y="%.1f">%s</text>`, at.series, place.right, place.bottom-3, at.label)
		}
	}
}

// placeLabel picks the spot beside a point that covers the least.
func placeLabel(at point, taken []box) (best box, legible bool) {
	const gap = pointRadius + 4
	length := letterWidth * float64(table.Width(at.label))
	frame := box{plotLeft, 0, chartWidth, scatterBottom}
	least := math.Inf(1)
	for _, rise := range []float64{0, -labelHeight, labelHeight} {
		for _, left := range []float64{at.x + gap, at.x - gap - length} {
			spot := box{left, at.y + rise - labelHeight/2, left + length, at.y + rise + labelHeight/2}
			covered := 10 * (length*labelHeight - spot.overlap(frame))
			for _, other := range taken {
				covered += spot.overlap(other)
			}
			if covered < least-1 {
				best, least = spot, covered
			}
		}
	}
	return best, least < 5*labelHeight
}
