package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	// mostLanes is how many of a hop's sub-agents have a lane of their own. The others share one.
	mostLanes = 12
	mostTicks = 6
)

// The kinds of mark, in the order of page.css's colours.
const (
	callMark = iota
	compactionMark
	toolMark
	agentMark
	failedMark
	_
	_
	sumMark
)

func (s *step) mark() int {
	switch {
	case !s.isSingle():
		return sumMark
	case s.Failed():
		return failedMark
	case s.Kind == provider.CompactionStep:
		return compactionMark
	case s.Kind == provider.ToolStep:
		return toolMark
	case s.Kind == provider.AgentStep:
		return agentMark
	}
	return callMark
}

func (s *step) colour() string { return fmt.Sprint("s", s.mark()) }

// lane is the steps of one hop's main loop, or of a sub-agent.
type lane struct {
	name, detail string
	start, end   time.Time
	isAgent      bool
	steps        []*step
}

func (d *digest) lanes() (lanes []*lane) {
	for i, attempt := range d.Attempts {
		main := &lane{name: attempt.Hop, detail: modelAt(attempt.Model, attempt.Effort), start: attempt.Start, end: cmp.Or(attempt.End, d.end)}
		if attempt.Outcome == usage.Skipped {
			main.detail, main.start = d.hopOutcome(attempt), time.Time{}
		}
		lanes = append(lanes, main)
		shared, of := &lane{isAgent: true}, map[*step]*lane{nil: main}
		for _, agent := range d.agents {
			switch {
			case agent.attempt != i:
			case len(of) <= mostLanes:
				of[agent] = &lane{name: agent.title(), detail: modelAt(agent.Model, agent.Effort), start: agent.Start, end: d.endOf(agent), isAgent: true}
				lanes = append(lanes, of[agent])
			default:
				shared.name = plural(int64(len(of)-mostLanes), "more sub-agent")
				of[agent] = shared
			}
		}
		if shared.name != "" {
			lanes = append(lanes, shared)
		}
		for _, s := range d.steps {
			if s.attempt == i {
				of[s.agent].steps = append(of[s.agent].steps, s)
			}
		}
	}
	return lanes
}

// x is a moment's place in the run, in percent.
func (d *digest) x(moment time.Time) float64 {
	return min(max(100*moment.Sub(d.Start).Seconds()/max(d.span(), time.Millisecond).Seconds(), 0), 100)
}

func (d *digest) pageTimeline(p page) {
	p.tag(`<section id="timeline"><h2>Timeline</h2><p class="scope">%s</p>`, d.times())
	names, legend := [...]string{callMark: "model call", compactionMark: "compaction", toolMark: "tool", agentMark: "sub-agent",
		failedMark: "failed", sumMark: "summed or unattributed"}, make([]string, sumMark+1)
	for _, s := range d.steps {
		legend[s.mark()] = names[s.mark()]
	}
	p.legend(legend, "")
	tick := tickOf(d.span())
	p.tag(`<div class="lanes" style="--tick:%.4f%%">`, d.x(d.Start.Add(tick)))
	lanes := d.lanes()
	for _, l := range lanes {
		d.pageLane(p, l)
	}
	d.pageCost(p)
	d.pageContext(p, lanes)
	p.raw(`<div class="lane axis"><p></p><div>`)
	for at := time.Duration(0); at <= d.span()*96/100; at += tick {
		p.tag(`<span style="left:%.3f%%">%s</span>`, d.x(d.Start.Add(at)), tickWords(at))
	}
	p.raw("</div></div></div></section>\n")
}

// tickOf is the shortest round time that gives no more than mostTicks.
func tickOf(span time.Duration) time.Duration {
	for _, unit := range []time.Duration{10 * time.Millisecond, time.Second, time.Minute} {
		factors := []int{1, 2, 5, 10, 15, 30}
		if unit < time.Second {
			factors = []int{1, 2, 5, 10, 20, 50}
		}
		for _, factor := range factors {
			if tick := time.Duration(factor) * unit; span <= mostTicks*tick {
				return tick
			}
		}
	}
	return (span / mostTicks).Truncate(time.Hour) + time.Hour
}

func tickWords(at time.Duration) string {
	if at < time.Minute {
		return decimal(at.Seconds()) + "s"
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(at.String())
}

func (d *digest) pageLane(p page, l *lane) {
	class := "hop"
	if l.isAgent {
		class = "agent"
	}
	p.tag(`<div class="lane %s"><p title="%s"><b>%[2]s</b><small>%s</small></p><div>`, class, shorten(l.name, mostAboutRunes), l.detail)
	place := func(start, end time.Time) string {
		return fmt.Sprintf("--x:%.3f%%;width:%.3f%%", d.x(start), d.x(end)-d.x(start))
	}
	if !l.start.IsZero() {
		p.tag(`<i style="%s"></i>`, place(l.start, l.end))
	}
	for _, s := range l.steps {
		class := s.colour()
		if s.Kind == provider.ToolStep || s.Kind == provider.AgentStep {
			class += " low"
		}
		if s.OK == nil && s.isSingle() {
			class += " unended"
		}
		var cost string
		if s.Spend != nil {
			cost = d.costOf(*s.Spend)
		}
		// The list of steps has the same for a keyboard, which need not pass through thousands of marks.
		p.tag(`<a class="%s" href="#%s" tabindex="-1" style="%s" title="%s"></a>`, class, s.anchor(), place(s.Start, d.endOf(s)),
			joined(" · ", shorten(s.title(), 80), s.trouble(), d.tookWords(s), cost))
	}
	p.raw("</div></div>\n")
}

// plot draws paths in a box of 100 by 100, which is stretched to the lanes' width. Its labels are outside it, and keep their size.
func (p page) plot(id, name, detail string, up axis, label func(float64) string, paths func()) {
	p.tag(`<div class="lane plot" id="%s"><p><b>%s</b><small>%s</small></p><div>`, id, name, detail)
	for i, tick := range up.ticks {
		if i > 0 && (len(up.ticks) <= 5 || i%2 == 0) {
			p.tag(`<hr style="top:%.2f%%"><span style="top:%.2[1]f%%">%s</span>`, 100-100*up.at(tick), label(tick))
		}
	}
	p.tag(`<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="%s over time: %s">`, name, detail)
	paths()
	p.raw("</svg></div></div>\n")
}

func (d *digest) pageCost(p page) {
	spenders := slices.DeleteFunc(slices.Clone(d.steps), func(s *step) bool { return s.Spent().CostUSD == 0 })
	if d.total.CostUSD <= 0 {
		return
	}
	slices.SortStableFunc(spenders, func(a, b *step) int { return d.endOf(a).Compare(d.endOf(b)) })
	up, spent := linearAxis(d.total.CostUSD.Float()), 0.0
	var path strings.Builder
	for _, s := range spenders {
		spent += s.CostUSD.Float()
		fmt.Fprintf(&path, "H%.2fV%.2f", d.x(d.endOf(s)), 100-100*up.at(spent))
	}
	p.plot("cost", "Cost so far", d.cost()+" in all", up, dollarTick, func() {
		p.tag(`<path class="area s0" d="M0 100%sH100V100Z"/><path class="s0" d="M0 100%[1]sH100"/>`, path.String())
	})
}

func (d *digest) pageContext(p page, lanes []*lane) {
	hasContext := func(s *step) bool { return s.isSingle() && s.Kind == provider.CallStep && s.context() > 0 }
	var peak int64
	for _, s := range d.steps {
		if hasContext(s) {
			peak = max(peak, s.context())
		}
	}
	if peak == 0 {
		return
	}
	up := linearAxis(float64(peak))
	label := func(tokens float64) string { return strings.Replace(compact(int64(tokens)), ".0", "", 1) }
	p.plot("context", "Context size", "at most "+compact(peak)+" tokens", up, label, func() {
		for _, l := range lanes {
			var path strings.Builder
			var before *step
			for _, s := range l.steps {
				if !hasContext(s) {
					continue
				}
				move := "L"
				if before == nil || before.agent != s.agent {
					move = "M"
				}
				fmt.Fprintf(&path, "%s%.2f %.2fH%.2f", move, d.x(s.Start), 100-100*up.at(float64(s.context())), d.x(d.endOf(s)))
				before = s
			}
			if before != nil {
				p.tag(`<path class="s%d" d="%s"/>`, one(l.isAgent)*agentMark, path.String())
			}
		}
	})
}
