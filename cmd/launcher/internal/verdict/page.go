package verdict

import (
	_ "embed"
	"math"
	"strconv"
	"strings"

	"rig.internal/launcher/cmd/launcher/internal/report"
)

//go:embed page.css
var pageCSS string

// A plot's frame, in the SVG's own units.
const plotWidth, plotInset = 500.0, 24.0

// scale is an axis that is symmetric about "no difference", and is the same for every comparison.
type scale struct {
	// offset is a value's distance from no difference.
	offset func(float64) float64
	ticks  []float64
	label  func(float64) string
	// What lies to the left and to the right.
	less, more string
}

// x holds a value that is off the scale at its edge.
func (s scale) x(value float64) float64 {
	share := s.offset(value) / s.offset(s.ticks[len(s.ticks)-1])
	return plotWidth/2 + min(max(share, -1.06), 1.06)*(plotWidth/2-plotInset)
}

func (r *Result) scales() (rate, cost scale) {
	widest, dearest := r.Margin, 1.0
	for _, c := range r.Comparisons {
		if c.RateEstimate != nil {
			widest = max(widest, -c.RateDifference[0], c.RateDifference[1])
		}
		if c.CostRatio != nil {
			dearest = max(dearest, 1/c.CostRatio[0], c.CostRatio[1])
		}
	}
	step := max(math.Ceil(widest*10), 1) / 20
	rate = scale{func(v float64) float64 { return v }, []float64{-2 * step, -step, 0, step, 2 * step}, points, "worse", "better"}
	factor := 10.0
	for _, smaller := range []float64{4, 3, 2, 1.5, 1.25} {
		if smaller*smaller >= dearest {
			factor = smaller
		}
	}
	label := func(v float64) string { return strconv.FormatFloat(math.Round(v*100)/100, 'f', -1, 64) + "×" }
	cost = scale{math.Log, []float64{1 / factor / factor, 1 / factor, 1, factor, factor * factor}, label, "cheaper", "dearer"}
	return rate, cost
}

func (r *Result) writePage(out *strings.Builder) {
	p := report.OpenPage(out, "Verdict", pageCSS)
	p.Tag("<header><h1>Verdict</h1><p>%s</p></header>\n", r.Scope)
	rate, cost := r.scales()
	for _, c := range r.Comparisons {
		p.Tag(`<section class="comparison %s"><h2>%s against %s <mark>%[1]s</mark></h2>`, string(c.Verdict), c.Arm, c.Baseline)
		p.Tag(`<p class="sentence">%s</p><div class="plots">`, c.Sentence)
		if c.RateEstimate != nil {
			rate.plot(p, "Pass rate", c.shownRate(" points"), *c.RateEstimate, c.RateDifference, r.Margin)
		}
		if c.CostRatio != nil {
			cost.plot(p, "Cost", c.shownCost(), *c.CostEstimate, *c.CostRatio, 0)
		}
		p.Tag("</div></section>\n")
	}
	p.Tag(`<section id="arms"><h2>Arms</h2>`)
	p.Table(r.armsTable())
	p.Tag(`<p class="hint">%s The shaded band is the margin of %s.</p></section>`, r.method(), r.marginWords())
	p.Close(r.Notes)
}

func (s scale) plot(p report.Page, name, figures string, estimate float64, interval Interval, margin float64) {
	const top, middle, bottom = 4, 36, 56
	p.Tag(`<figure><figcaption>%s <b>%s</b></figcaption>`, name, figures)
	p.Tag(`<svg viewBox="0 0 %.0f 78" role="img" aria-label="%s: %s">`, plotWidth, name, figures)
	if margin > 0 {
		p.Tag(`<rect class="margin" x="%.1f" y="%d" width="%.1f" height="%d"/>`, s.x(-margin), top, plotWidth/2-s.x(-margin), bottom-top)
	}
	for _, tick := range s.ticks {
		p.Tag(`<path class="grid" d="M%.1f %dV%d"/><text class="tick" x="%[1]f" y="74">%[4]s</text>`, s.x(tick), top, bottom, s.label(tick))
	}
	p.Tag(`<path class="same" d="M%.0f %dV%d"/>`, plotWidth/2, top, bottom)
	p.Tag(`<text class="side" x="%.0f" y="16">← %s</text>`, plotInset+6, s.less)
	p.Tag(`<text class="side end" x="%.0f" y="16">%s →</text>`, plotWidth-plotInset-6, s.more)
	p.Tag(`<path class="interval" d="M%.1f %dv12m0 -6H%.1fm0 -6v12"/>`, s.x(interval[0]), middle-6, s.x(interval[1]))
	p.Tag(`<circle cx="%.1f" cy="%d" r="4"/></svg></figure>`, s.x(estimate), middle)
}
