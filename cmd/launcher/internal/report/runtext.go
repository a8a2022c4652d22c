package report

import (
	"fmt"
	"strings"
	"time"

	"rig.internal/launcher/cmd/launcher/internal/table"
	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/internal/text/plaintext"
)

// These keep a run to about one screen.
const (
	screenWidth = 120
	mostListed  = 3
	mostAgents  = 8
	mostHops    = 12
	mostLines   = 5 // of one text
	// mostTitleBytes is as much of a command as surely fits on its line.
	mostTitleBytes = 85
)

// screen writes lines for a terminal, in which nothing acts as anything but text.
type screen struct{ strings.Builder }

// whole writes a line that may be copied, and so is never cut.
func (s *screen) whole(text string) { s.WriteString(plaintext.Printable(text) + "\n") }

func (s *screen) line(text string) {
	s.WriteString(strings.TrimRight(table.Cut(plaintext.Printable(text), screenWidth), " ") + "\n")
}

func (s *screen) heading(name string, shown, of int) {
	if shown < of {
		name += fmt.Sprintf(" (%d of %s)", shown, grouped(int64(of)))
	}
	s.whole("")
	s.whole(name)
}

// quote writes the first or last lines of a text, folded to the screen.
func (s *screen) quote(indent, text string, fromEnd bool) {
	var lines []string
	for _, line := range linesOf(text) {
		lines = append(lines, folded(plaintext.Printable(line), screenWidth-table.Width(indent))...)
	}
	switch {
	case len(lines) <= mostLines+1:
	case fromEnd:
		lines = append([]string{"…"}, lines[len(lines)-mostLines:]...)
	default:
		lines = append(lines[:mostLines], "…")
	}
	for _, line := range lines {
		s.whole(indent + line)
	}
}

// folded breaks a line after a space, unless that would waste half the width. It drops nothing.
func folded(line string, width int) (parts []string) {
	for {
		part := table.Head(line, width)
		if len(part) == len(line) {
			return append(parts, line)
		}
		if space := strings.LastIndexByte(part, ' '); space >= len(part)/2 {
			part = part[:space+1]
		}
		parts, line = append(parts, part), line[len(part):]
	}
}

// columns writes a line for each step, aligned, and then whatever below adds to it.
func (s *screen) columns(steps []*step, cells func(*step) []string, below func(*step)) {
	var t table.Table
	for _, step := range steps {
		t.Rows = append(t.Rows, cells(step))
	}
	t.Header, t.Rows = t.Rows[0], t.Rows[1:]
	var text strings.Builder
	t.WriteText(&text)
	for i, line := range strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n") {
		s.line("  " + line)
		if below != nil {
			below(steps[i])
		}
	}
}

func (s *screen) list(name string, steps []*step, of int, cells func(*step) []string, below func(*step)) {
	if len(steps) > 0 {
		s.heading(name, len(steps), of)
		s.columns(steps, cells, below)
	}
}

func firstOf(steps []*step, most int) []*step { return steps[:min(len(steps), most)] }

func lastOf(steps []*step, most int) []*step { return steps[max(0, len(steps)-most):] }

// RunText is a run on about one screen.
func RunText(run *record.Run, now time.Time) string {
	d, s := newDigest(run, now), &screen{}
	s.whole("Run " + d.RunID)
	s.whole(joined(" · ", d.outcome(), elapsed(d.span()), d.cost(), d.billing()))
	s.whole(d.identity())
	s.quote("", prefixed("Error: ", d.runError()), false)
	d.writeHops(s)
	if money, times := d.money(), d.times(); money != "" || times != "" {
		s.whole("")
		for _, line := range []string{prefixed("Money   ", money), "Tokens  " + tokenWords(d.total), prefixed("Time    ", times)} {
			if line != "" {
				s.whole(line)
			}
		}
	}
	d.writeSteps(s)
	if d.Text != "" {
		s.heading("Reply", 0, 0)
		s.quote("  ", d.Text, false)
	}
	if caveats := d.caveats(); len(caveats) > 0 {
		s.whole("")
		for _, caveat := range caveats {
			s.whole(caveat)
		}
	}
	return s.String()
}

func (d *digest) writeHops(s *screen) {
	if len(d.Attempts) == 0 {
		return
	}
	from := max(0, len(d.Attempts)-mostHops)
	s.heading("Hops", len(d.Attempts)-from, len(d.Attempts))
	for i := from; i < len(d.Attempts); i++ {
		attempt := d.Attempts[i]
		s.whole(fmt.Sprintf("  %d %s", i+1, joined(" · ", attempt.Hop, modelAt(attempt.Model, attempt.Effort), d.hopOutcome(attempt), d.hopFigures(i))))
		s.quote("    ", attempt.Error, false)
		if attempt.Brief != "" {
			s.whole(fmt.Sprintf("    brief: about %d tokens; --output json or html has its text", attempt.BriefTokens))
		}
		if attempt.Transcript != "" {
			s.whole("    transcript: " + attempt.Transcript)
		}
	}
}

func (d *digest) writeSteps(s *screen) {
	timed := func(step *step) []string { return []string{step.ID, d.at(step), d.tookWords(step), step.title()} }
	output := func(step *step) {
		if len(step.title()) > mostTitleBytes {
			s.quote("    > ", step.Input, false)
		}
		s.quote("    │ ", step.Output, true)
	}
	s.list("Dearest calls", firstOf(d.dearest, mostListed), len(d.dearest), func(step *step) []string {
		return []string{step.ID, d.at(step), d.costOf(step.Spent()), step.name(), tokenWords(step.Spent())}
	}, func(step *step) {
		if cause := step.cause(); cause != "" {
			s.line("    " + cause)
		}
	})
	s.list(d.missHeading(), firstOf(d.misses, mostListed), len(d.misses), func(step *step) []string {
		return []string{step.ID, d.at(step), d.costOf(step.Spent()), step.missWords()}
	}, nil)
	s.list("Sub-agents", firstOf(d.agents, mostAgents), len(d.agents), func(step *step) []string {
		return []string{step.ID, d.at(step), d.tookWords(step), d.costOf(step.own.Spend), modelAt(step.Model, step.Effort), step.own.counts(), step.title()}
	}, nil)
	s.list("Slowest tools", firstOf(d.slowest, mostListed), len(d.slowest), timed, nil)
	s.list("Failed", lastOf(d.failed, mostListed), len(d.failed), timed, output)
	s.list(d.openHeading(), lastOf(d.open, mostAgents), len(d.open), timed, output)
}
