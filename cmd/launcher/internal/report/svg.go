package report

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
)

// The charts' frame, in the SVG's own units.
const (
	chartWidth = 1000.0
	plotLeft   = 64.0
	plotRight  = chartWidth - 24
	plotTop    = 14.0

	mostPoints = 40
)

// axis maps values onto 0 to 1.
type axis struct {
	low, high   float64
	logarithmic bool
	ticks       []float64
}

// linearAxis runs from 0 to a round number at or above top.
func linearAxis(top float64) axis {
	if top <= 0 {
		top = 1
	}
	power := math.Pow(10, math.Floor(math.Log10(top/5)))
	step := 10 * power
	for _, factor := range []float64{5, 2, 1} {
		if factor*power*6 >= top {
			step = factor * power
		}
	}
	a := axis{ticks: []float64{0}}
	for i := 1.0; a.high < top; i++ {
		a.high = math.Round(i*step*1e12) / 1e12
		a.ticks = append(a.ticks, a.high)
	}
	return a
}

// costAxis turns logarithmic when the cheap values would crowd at zero.
func costAxis(low, high float64) axis {
	if low <= 0 || high < 20*low {
		return linearAxis(high * 1.05)
	}
	a := axis{low: low / 1.5, high: high * 1.5, logarithmic: true}
	factors := []float64{1, 2, 5}
	if high > 1000*low {
		factors = factors[:1]
	}
	for exponent := math.Floor(math.Log10(a.low)); exponent <= math.Log10(a.high); exponent++ {
		for _, factor := range factors {
			if tick := math.Round(factor*math.Pow(10, exponent+12)) / 1e12; tick >= a.low && tick <= a.high {
				a.ticks = append(a.ticks, tick)
			}
		}
	}
	return a
}

func (a axis) at(value float64) float64 {
	if a.logarithmic {
		return math.Log(value/a.low) / math.Log(a.high/a.low)
	}
	return (value - a.low) / (a.high - a.low)
}

func dollarTick(value float64) string {
	if value == math.Trunc(value) {
		return "$" + grouped(int64(value))
	}
	text := decimal(value)
	if strings.IndexByte(text, '.') == len(text)-2 {
		text += "0"
	}
	return "$" + text
}

func (p page) chart(height float64, description string, body func()) {
	p.tag(`<svg viewBox="0 0 %.0f %.0f" role="img" aria-label="%s">`, chartWidth, height, description)
	body()
	p.raw("</svg>\n")
}

func (p page) gridLine(y float64, label string) {
	p.tag(`<line class="grid" x1="%.0f" x2="%.0f" y1="%.1f" y2="%.1f"/>`, plotLeft, plotRight, y, y)
	p.tag(`<text class="tick end" x="%.0f" y="%.1f">%s</text>`, plotLeft-8, y+4, label)
}

// draw stacks a bar for each day. Days without runs keep their place.
func (chart dailySpend) draw(p page) {
	const bottom, widestBar, labelWidth = 250.0, 64.0, 64.0
	top := slices.MaxFunc(chart.days, func(a, b daySpend) int { return cmp.Compare(a.total.cost, b.total.cost) })
	dollarsUp := linearAxis(top.total.cost.Float())
	first := dateOf(chart.days[0].date)
	offset := func(date string) float64 { return float64(dateOf(date).Sub(first) / day) }
	span := offset(chart.days[len(chart.days)-1].date) + 1
	slot := (plotRight - plotLeft) / span
	width := min(max(slot*0.74, 1), widestBar)
	p.chart(bottom+26, "Spend by day and model; the table below has the numbers", func() {
		for _, tick := range dollarsUp.ticks {
			p.gridLine(bottom-dollarsUp.at(tick)*(bottom-plotTop), dollarTick(tick))
		}
		for _, d := range chart.days {
			x, y := plotLeft+(offset(d.date)+0.5)*slot-width/2, bottom
			for i, spent := range d.models {
				if height := dollarsUp.at(spent.cost.Float()) * (bottom - plotTop); height > 0 {
					y -= height
					p.tag(`<rect class="s%d" x="%.2f" y="%.2f" width="%.2f" height="%.2f"><title>%s · %s · %s</title></rect>`,
						i, x, y, width, height, d.date, chart.models[i], spent.shownCost())
				}
			}
		}
		layout, every := "Jan 2", math.Ceil(labelWidth/slot)
		if span > 366 {
			layout = "Jan 2006"
		}
		for n := 0.0; n < span; n += every {
			p.tag(`<text class="tick" x="%.1f" y="%.0f">%s</text>`, plotLeft+(n+0.5)*slot, bottom+20, first.AddDate(0, 0, int(n)).Format(layout))
		}
	})
}

func dateOf(text string) time.Time {
	date, _ := time.Parse(time.DateOnly, text) // the day key wrote it
	return date
}
