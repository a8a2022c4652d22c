package main

import (
	"fmt"
	"slices"
	"strings"
)

// series is one figure from each run.
type series []float64

func (s series) quantile(q float64) float64 {
	sorted, at := slices.Sorted(slices.Values(s)), q*float64(len(s)-1)
	below := int(at)
	above := min(below+1, len(s)-1)
	return sorted[below] + (sorted[above]-sorted[below])*(at-float64(below))
}

func (s series) median() float64 { return s.quantile(0.5) }

// show gives the median and, if there are several runs, the quartiles.
func (s series) show(unit string) string {
	text := number(s.median()) + " " + unit
	if len(s) > 1 {
		text += fmt.Sprintf(" (%s–%s)", number(s.quantile(0.25)), number(s.quantile(0.75)))
	}
	return text
}

func number(n float64) string {
	switch {
	case n >= 100:
		return fmt.Sprintf("%.0f", n)
	case n >= 1:
		return fmt.Sprintf("%.1f", n)
	}
	return fmt.Sprintf("%.3f", n)
}

// target judges the launcher's median by the other side's.
type target func(ours, theirs float64) (ratio, verdict string)

func asFast(times float64) target {
	return func(ours, theirs float64) (string, string) {
		return fmt.Sprintf("%.1f times as fast", theirs/ours), verdict(fmt.Sprintf("at least %g", times), theirs/ours >= times)
	}
}

func atMost(share float64) target {
	return func(ours, theirs float64) (string, string) {
		return fmt.Sprintf("%.2f", ours/theirs), verdict(fmt.Sprintf("at most %.2f", share), ours/theirs <= share)
	}
}

func atMostPercent(percent float64) target {
	return func(ours, theirs float64) (string, string) {
		return fmt.Sprintf("%.1f%%", 100*ours/theirs), verdict(fmt.Sprintf("at most %g%%", percent), 100*ours/theirs <= percent)
	}
}

func slowerBy(ms float64) target {
	return func(ours, theirs float64) (string, string) {
		return fmt.Sprintf("%.0f ms more", ours-theirs), verdict(fmt.Sprintf("at most %g ms more", ms), ours-theirs <= ms)
	}
}

func noTarget(ours, theirs float64) (ratio, verdict string) {
	ratio, _ = asFast(1)(ours, theirs)
	return ratio, ""
}

func verdict(goal string, met bool) string {
	if met {
		return goal + ": met"
	}
	return goal + ": **missed**"
}

type row struct{ what, launcher, beside, ratio, verdict string }

func alone(what, unit string, ours series) row { return row{what: what, launcher: ours.show(unit)} }

func under(what, unit string, ours series, limit float64) row {
	r := alone(what, unit, ours)
	r.verdict = verdict(fmt.Sprintf("under %g", limit), ours.median() < limit)
	return r
}

func compare(what, unit string, ours series, other string, theirs series, judge target) row {
	r := alone(what, unit, ours)
	r.beside = other + ": " + theirs.show(unit)
	r.ratio, r.verdict = judge(ours.median(), theirs.median())
	return r
}

func table(rows []row) string {
	var text strings.Builder
	text.WriteString("| | Launcher | Beside | Ratio | Target |\n|---|---|---|---|---|\n")
	for _, r := range rows {
		fmt.Fprintf(&text, "| %s | %s | %s | %s | %s |\n", r.what, r.launcher, r.beside, r.ratio, r.verdict)
	}
	return text.String()
}
