package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"rig.internal/launcher/cmd/launcher/internal/table"
)

const (
	scatterBottom = 320.0
	pointRadius   = 6.0
	nearRows      = 4 // how far a name may be from its point
	// A label's size is a guess, as the page has no script to measure it.
	letterWidth, labelHeight = 6.8, 14.0
)

// point is one cell on the chart of cost against outcome.
type point struct {
	*cell
	series          int
	label           string
	x, y, low, high float64
	place           box // of the label
}

type box struct{ left, top, right, bottom float64 }

func (b box) overlap(other box) float64 {
	return max(0, min(b.right, other.right)-max(b.left, other.left)) * max(0, min(b.bottom, other.bottom)-max(b.top, other.top))
}

func scatterY(share float64) float64 { return scatterBottom - share*(scatterBottom-plotTop) }

// draw colours a point by its first key and labels it with its name, or only the second key of two.
// A model has the colour here that it has among the models of the spend chart.
// If a name finds no room, the points bear their numbers in the table instead.
func (j *join) draw(p page, cells []*cell, models []string) (numbered bool) {
	low, high := math.Inf(1), 0.0
	for _, c := range cells {
		low, high = min(low, j.costOf(c).Float()), max(high, j.costOf(c).Float())
	}
	across := costAxis(low, high)
	up, quality, shown := j.qualityAxis(cells)
	x := func(cost float64) float64 { return plotLeft + across.at(cost)*(plotRight-plotLeft) }
	points, series := j.points(cells, x, up, models)
	if numbered = !placeLabels(points, nearRows); numbered {
		for i := range points {
			points[i].label = strconv.Itoa(i + 1)
		}
		placeLabels(points, mostPoints)
	}
	if len(j.keys) == 1 && !numbered {
		series = nil // the labels say it
	}
	symbols, title := `<li class="key"><i class="hollow"></i>thin</li>`, "cost "+j.costUnit()
	if across.logarithmic {
		title += " (log scale)"
	}
	if j.quality == byRate {
		symbols += `<li class="key"><i class="whisker"></i>95% interval</li>`
		title += " · up and to the left is better"
	}
	p.legend(series, symbols)
	p.chart(scatterBottom+46, "Cost "+j.costUnit()+" against "+quality+"; the table below has the numbers", func() {
		for _, tick := range up.ticks {
			p.gridLine(scatterY(up.at(tick)), shown(tick))
		}
		for _, tick := range across.ticks {
			p.tag(`<text class="tick" x="%.1f" y="%.0f">%s</text>`, x(tick), scatterBottom+20, dollarTick(tick))
		}
		p.tag(`<text class="tick" x="%.0f" y="%.0f">%s</text>`, (plotLeft+plotRight)/2, scatterBottom+40, title)
		p.tag(`<text class="tick" transform="translate(14 %.0f) rotate(-90)">%s</text>`, scatterY(0.5), shorten(quality, 40))
		j.drawPoints(p, points)
	})
	return numbered
}

// points returns the series' names by colour too, with "" for a colour that is not used.
func (j *join) points(cells []*cell, x func(float64) float64, up axis, models []string) (points []point, series []string) {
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
		y := scatterY(up.at(*j.qualityOf(c)))
		at := point{cell: c, series: colour, label: j.nameOf(c), x: x(j.costOf(c).Float()), y: y, low: y, high: y}
		if colour < 0 {
			at.series = mostSeries
		} else if len(names) == 2 && c.mixedName == "" {
			at.label = names[1]
		}
		if j.quality == byRate {
			_, low, high := c.rate()
			at.low, at.high = scatterY(low), scatterY(high)
		}
		points = append(points, at)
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
	for _, at := range points {
		if j.quality == byRate {
			p.tag(`<path class="interval s%d" d="M%.1f %.1fh8m-4 0V%.1fm-4 0h8"/>`, at.series, at.x-4, at.high, at.low)
		}
		x, y := min(max(at.x, at.place.left-2), at.place.right+2), at.place.top+labelHeight/2
		if math.Hypot(x-at.x, y-at.y) > labelHeight {
			p.tag(`<path class="leader s%d" d="M%.1f %.1fL%.1f %.1f"/>`, at.series, at.x, at.y, x, y)
		}
	}
	for _, at := range points {
		thin, quality := "", fmt.Sprintf("%s (%s) of %s", at.shownRate(), at.shownInterval(), grouped(at.judged))
		if j.isThin(at.cell) {
			thin = "thin"
		}
		if j.quality != byRate {
			quality = fmt.Sprintf("mean %s %s of %s", j.measures[j.quality], shownMean(j.qualityOf(at.cell)), grouped(at.given[j.quality]))
		}
		p.tag(`<circle class="s%d %s" cx="%.1f" cy="%.1f" r="%.0f"><title>%s: %s %s, %s</title></circle>`,
			at.series, thin, at.x, at.y, pointRadius, j.nameOf(at.cell), dollars(*j.costOf(at.cell)), j.costUnit(), quality)
	}
	for _, at := range points {
		if at.place.left > at.x {
			p.tag(`<text class="name s%d" x="%.1f" y="%.1f">%s</text>`, at.series, at.place.left, at.place.bottom-3, at.label)
		} else {
			p.tag(`<text class="name end s%d" x="%.1f" y="%.1f">%s</text>`, at.series, at.place.right, at.place.bottom-3, at.label)
		}
	}
}

// placeLabels puts each label within some rows of its point, clear of every point and label, and says whether all fit.
func placeLabels(points []point, rows int) (fit bool) {
	var taken, whiskers []box
	for _, at := range points {
		taken = append(taken, box{at.x - pointRadius, at.y - pointRadius, at.x + pointRadius, at.y + pointRadius})
		whiskers = append(whiskers, box{at.x - 0.5, at.high, at.x + 0.5, at.low})
	}
	for i := range points {
		if points[i].place, fit = placeLabel(points[i], rows, taken, whiskers); !fit {
			return false
		}
		taken = append(taken, points[i].place)
	}
	return true
}

// placeLabel picks the nearest free spot, and would go a little further to cross no whisker.
func placeLabel(at point, rows int, taken, whiskers []box) (best box, found bool) {
	const gap, column = pointRadius + 4, 3 * letterWidth
	length := letterWidth*float64(table.Width(at.label)) + gap // so that two numbers do not read as one
	least := math.Inf(1)
	for row := -rows; row <= rows; row++ {
		rise := float64(row) * labelHeight
		for shift := 0.0; shift < float64(rows)*column/2; shift += column {
			for _, left := range []float64{at.x + gap + shift, at.x - gap - shift - length} {
				spot := box{left, at.y + rise - labelHeight/2, left + length, at.y + rise + labelHeight/2}
				cost := math.Hypot(shift, rise)
				for _, whisker := range whiskers {
					cost += spot.overlap(whisker)
				}
				inFrame := spot.left >= plotLeft && spot.right <= chartWidth && spot.top >= 0 && spot.bottom <= scatterBottom+labelHeight/2
				if cost < least && inFrame && !slices.ContainsFunc(taken, func(other box) bool { return spot.overlap(other) > 0.01 }) {
					best, least, found = spot, cost, true
				}
			}
		}
	}
	return best, found
}
