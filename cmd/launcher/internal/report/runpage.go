package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const (
	// groupedSteps is how many steps a folded group has. A browser lays out only the groups that are open.
	groupedSteps = 250
	mostPicked   = 5
	// mostAboutRunes is more of a step than its row can show.
	mostAboutRunes = 160
)

//go:embed run.css
var runCSS string

// RunHTML is a run as one page that needs no script and no other file.
func RunHTML(run *record.Run, now time.Time) string {
	d, p := newDigest(run, now), page{&strings.Builder{}}
	p.open("Run "+d.RunID, runCSS)
	p.tag(`<header><h1>Run %s <span class="badge %s">%s</span></h1><p>%s</p></header>`, d.RunID,
		toneOf(cmp.Or(d.Event, &usage.Event{}).Outcome), d.outcome(), d.identity())
	d.pageTiles(p)
	if caveats := append(linesOf(prefixed("Error: ", d.runError())), d.caveats()...); len(caveats) > 0 {
		p.raw(`<div class="caveat">`)
		for _, caveat := range caveats {
			p.tag("<p>%s</p>", caveat)
		}
		p.raw("</div>\n")
	}
	if len(d.Attempts) > 0 {
		d.pageTimeline(p)
		d.pageHops(p)
	}
	d.pagePicks(p)
	if d.Text != "" {
		p.raw(`<section id="reply"><h2>Reply</h2>`)
		p.block("prose", d.Text)
		p.raw("</section>\n")
	}
	d.pageSteps(p)
	p.close()
	return p.out.String()
}

func toneOf(outcome usage.Outcome) string {
	switch outcome {
	case usage.Completed:
		return "good"
	case usage.Failed, usage.Interrupted:
		return "bad"
	}
	return "plain"
}

// block writes a text with its lines.
func (p page) block(class, text string) {
	if lines := linesOf(text); len(lines) > 0 {
		p.tag(`<div class="%s">`, class)
		for _, line := range lines {
			p.tag("%s\n", line)
		}
		p.raw("</div>")
	}
}

func (d *digest) pageTiles(p page) {
	all, context := d.tallyOf(func(*step) bool { return true }), d.total.InputTokens+d.total.CacheReadTokens+d.total.CacheCreationTokens
	p.raw(`<dl class="tiles">`)
	p.tile("Cost", d.cost(), d.billing())
	tried := slices.DeleteFunc(slices.Clone(d.Attempts), func(a record.Attempt) bool { return a.Outcome == usage.Skipped })
	p.tile("Time", elapsed(d.span()), plural(int64(len(tried)), "attempt"))
	p.tile("Tokens read", compact(context), percent(float64(d.total.CacheReadTokens)/float64(max(context, 1)))+" from the cache")
	p.tile("Tokens written", compact(d.total.OutputTokens), "")
	if all.calls+all.tools > 0 {
		p.tile("Model calls", grouped(all.calls), plural(int64(len(d.agents)), "sub-agent"))
		failed := grouped(int64(len(slices.DeleteFunc(slices.Clone(d.failed), func(s *step) bool { return s.Kind != provider.ToolStep })))) + " failed"
		if d.thinned > 0 {
			failed = "at least " + failed
		}
		p.tile("Tool calls", grouped(all.tools), failed)
	}
	p.raw("</dl>\n")
}

func (d *digest) pageHops(p page) {
	p.tag(`<section id="hops"><h2>Hops</h2><p class="scope">%s</p><ol>`, d.money())
	for i, attempt := range d.Attempts {
		p.tag(`<li><p><b>%s</b> %s <span class="badge %s">%s</span></p><p class="quiet">%s</p>`,
			attempt.Hop, modelAt(attempt.Model, attempt.Effort), toneOf(attempt.Outcome), d.hopOutcome(attempt), d.hopFigures(i))
		p.block("text", attempt.Error)
		if attempt.Brief != "" {
			p.tag(`<details><summary class="quiet">The brief that it was given: about %s tokens</summary>`, strconv.Itoa(attempt.BriefTokens))
			p.block("text", attempt.Brief)
			p.raw("</details>")
		}
		if attempt.Transcript != "" {
			p.tag(`<p class="quiet">Transcript: <code>%s</code></p>`, attempt.Transcript)
		}
		p.raw("</li>\n")
	}
	p.raw("</ol></section>\n")
}

func (d *digest) pagePicks(p page) {
	if len(d.dearest)+len(d.slowest)+len(d.failed)+len(d.open) == 0 {
		return
	}
	pick := func(name string, steps []*step, of int, about func(*step) string, isOpen bool) {
		if len(steps) == 0 {
			return
		}
		p.tag("<h3>%s", name)
		if len(steps) < of {
			p.tag(" <small>%d of %s</small>", len(steps), grouped(int64(of)))
		}
		p.raw("</h3>")
		for i, s := range steps {
			d.pageStep(p, s, stepRow{about: about(s), isOpen: isOpen && i == len(steps)-1})
		}
	}
	p.raw(`<section id="picks"><h2>What stands out</h2>`)
	pick("Failed", lastOf(d.failed, mostPicked), len(d.failed), (*step).about, true)
	pick(d.openHeading(), lastOf(d.open, mostPicked), len(d.open), (*step).about, false)
	pick("Dearest calls", firstOf(d.dearest, mostPicked), len(d.dearest), (*step).cause, false)
	pick(d.missHeading(), firstOf(d.misses, mostPicked), len(d.misses), (*step).missWords, false)
	pick("Slowest tools", firstOf(d.slowest, mostPicked), len(d.slowest), (*step).about, false)
	p.raw("</section>\n")
}

func (d *digest) pageSteps(p page) {
	if len(d.steps) == 0 {
		return
	}
	p.tag(`<section id="steps"><h2>Steps</h2><p class="scope">%s, in the order in which they began</p>`, plural(int64(len(d.steps)), "step"))
	isFolded, first, attempt := len(d.steps) > groupedSteps, 1, -1
	for group := range slices.Chunk(d.steps, groupedSteps) {
		if isFolded {
			d.pageGroup(p, first, group)
		}
		for _, s := range group {
			if s.attempt != attempt {
				attempt = s.attempt
				p.tag("<h3>%s</h3>", d.Attempts[attempt].Hop)
			}
			d.pageStep(p, s, stepRow{about: s.about(), isTarget: true})
		}
		if isFolded {
			p.raw("</details>\n")
		}
		first += len(group)
	}
	p.raw("</section>\n")
}

func (d *digest) pageGroup(p page, first int, group []*step) {
	var sum tally
	var failed int64
	for _, s := range group {
		sum.add(s)
		failed += one(s.Failed())
	}
	about := sum.counts()
	if failed > 0 {
		about += ", " + grouped(failed) + " failed"
	}
	p.tag(`<details class="group"><summary><span>%s</span><b>%s to %s</b><em>%s</em><span></span><span>%s</span></summary>`,
		d.at(group[0]), grouped(int64(first)), grouped(int64(first+len(group)-1)), about, d.costOf(sum.Spend))
}

// stepRow is how one step is listed.
type stepRow struct {
	about    string
	isOpen   bool
	isTarget bool // of the timeline's link
}

func (d *digest) pageStep(p page, s *step, row stepRow) {
	var open, cost, tokens, miss string
	if row.isOpen {
		open = " open"
	}
	switch {
	case s.Kind == provider.AgentStep:
		tokens = s.own.counts() + " · " + d.costOf(s.own.Spend)
	case s.Spend != nil:
		cost, tokens = d.costOf(*s.Spend), tokenWords(*s.Spend)
	}
	if s.missed > 0 {
		miss = "cache miss: " + s.missWords()
	}
	class := s.colour()
	if s.agent != nil && row.isTarget {
		class += " sub"
	}
	p.tag(`<details class="step %s"%s><summary><span>%s</span><b>%s</b><em>%s</em><span>%s</span><span>%s</span></summary><div`,
		class, open, d.at(s), shorten(s.name(), 60), shorten(cmp.Or(row.about, tokens), mostAboutRunes), d.tookWords(s), cost)
	if row.isTarget { // inside the row, so that a browser unfolds it
		p.tag(` id="%s"`, s.anchor())
	}
	p.tag(`><p class="quiet">%s</p>`, joined(" · ", "step "+s.ID, prefixed("in sub-agent ", s.Parent), s.trouble(), modelAt(s.Model, s.Effort), tokens, miss))
	p.block("text", s.Input)
	p.block("prose", s.Words)
	p.block("text output", s.Output)
	p.raw("</div></details>\n")
}

func (s *step) trouble() string {
	switch {
	case s.Failed():
		return "failed"
	case s.OK == nil && s.isSingle():
		return "no end seen"
	}
	return ""
}

// anchor is safe in a link, whatever a model's name puts in an id.
func (s *step) anchor() string { return fmt.Sprintf("s%x", s.ID) }
