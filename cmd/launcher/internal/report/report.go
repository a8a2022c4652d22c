// Package report answers "what did it cost, and was it worth it": it merges
// events from ledgers and logs, groups them, joins them to outcomes, and
// renders the result. It also renders the price table.
package report

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/cmd/launcher/internal/sessions"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// Options says what to read and how to report it.
type Options struct {
	Files  []string // "-" is Stdin
	Stdin  io.Reader
	Ledger string // read when there are no Files; it need not exist
	// Sessions, if set, adds what no launcher has recorded.
	Sessions *sessions.Import

	By           []string
	Where        Filter
	Since, Until string
	Now          time.Time      // what "7d" counts back from
	Reprice      *pricing.Table // nil keeps the recorded costs

	OutcomesFile string
	Success      string // the outcomes column that says yes or no, or COLUMN=VALUE
	Quality      string // the outcomes column up the chart, in place of the rate of success
	Writer       Filter // the runs that name a piece of work's cell or arm
	Compare      string // the key for Report.Compare

	Format string
}

// Report is the finished figures.
type Report struct {
	options Options
	format  format
	window  window

	rows     *grouping
	total    row
	byDay    *grouping // these two feed the charts
	byReason *grouping
	outcomes *join // nil without an outcomes file

	input       inputTally
	passedOver  int64 // runs that --where left out
	imported    sessions.Summary
	first, last time.Time
	versions    map[string]bool
	unpriced    map[string]bool
	recorded    pricing.USD
}

type format struct {
	write  func(*Report, *strings.Builder) error
	charts bool
	// bare formats have no place for notes.
	bare bool
}

func formatNamed(name string) (format, error) {
	switch strings.ToLower(name) {
	case "", "text", "table":
		return format{write: (*Report).writeText}, nil
	case "json":
		return format{write: (*Report).writeJSON}, nil
	case "csv":
		return format{write: (*Report).writeCSV, bare: true}, nil
	case "markdown":
		return format{write: (*Report).writeMarkdown}, nil
	case "html":
		return format{write: (*Report).writeHTML, charts: true}, nil
	case "mermaid":
		return format{write: (*Report).writeMermaid, charts: true}, nil
	}
	return format{}, fmt.Errorf("--output %q is unknown; use text, json, csv, markdown, html or mermaid", name)
}

// Build reads every input once. Its errors are all about the options or the files.
func Build(options Options) (*Report, error) {
	r, err := newReport(options)
	if err != nil {
		return nil, err
	}
	if err = r.read(); err != nil {
		return nil, err
	}
	if r.total.overflowed {
		return nil, errors.New("the totals are too large to add up; check the events for absurd counts")
	}
	r.rows.sort()
	r.byDay.sort()
	r.byReason.sort()
	if r.outcomes != nil {
		r.outcomes.finish(r.window)
	}
	return r, nil
}

func newReport(options Options) (r *Report, err error) {
	r = &Report{options: options, versions: map[string]bool{}, unpriced: map[string]bool{}}
	if r.format, err = formatNamed(options.Format); err != nil {
		return nil, err
	}
	if r.window, err = parseWindow(options.Since, options.Until, options.Now); err != nil {
		return nil, err
	}
	keys, err := parseKeys(options.By)
	if err != nil {
		return nil, err
	}
	r.rows = newGrouping(keys)
	r.byDay = newGrouping([]key{keyNamed("day"), keyNamed(spentModel)})
	r.byReason = newGrouping([]key{keyNamed("fallbackReason")})
	if options.OutcomesFile != "" {
		r.outcomes, err = newJoin(&r.options, keys)
		return r, err
	}
	for _, flag := range [][2]string{
		{"success", options.Success}, {"quality", options.Quality}, {"writer", options.Writer.String()}, {"compare", options.Compare},
	} {
		if flag[1] != "" {
			return nil, fmt.Errorf("--%s needs the results of the work; add --outcomes FILE", flag[0])
		}
	}
	for _, c := range options.Where.conditions {
		keys = append(slices.Clip(keys), c.key)
	}
	return r, refuseOutcomeKeys(keys)
}

func (r *Report) add(event *usage.Event) {
	if r.outcomes != nil {
		r.outcomes.addToWeeks(event, &r.options.Where)
	}
	if event = r.options.Where.narrow(event); event == nil {
		r.passedOver++
		return
	}
	recorded := event.CostUSD
	if r.options.Reprice != nil {
		event.Reprice(r.options.Reprice)
	}
	spent := spendOf(event, nil)
	inWindow := r.window.holds(event.Timestamp)
	if r.outcomes != nil {
		r.outcomes.add(event, spent, inWindow)
	}
	if !inWindow {
		return
	}
	r.total.add(event, spent)
	r.rows.add(event, spent)
	if r.format.charts {
		r.byDay.add(event, spent)
		if event.Fallback {
			r.byReason.add(event, spent)
		}
	}
	r.recorded += recorded
	r.versions[event.PricingVersion] = true
	if r.first.IsZero() || event.Timestamp.Before(r.first) {
		r.first = event.Timestamp.UTC()
	}
	if event.Timestamp.After(r.last) {
		r.last = event.Timestamp.UTC()
	}
	for _, attempt := range event.Hops {
		for _, used := range attempt.Usage {
			if used.Unpriced {
				r.unpriced[used.Model] = true
			}
		}
	}
}

// Write renders the report. Notes that the format has no place for go to aside.
func (r *Report) Write(out io.Writer, aside func(note string)) error {
	var text strings.Builder
	if err := r.format.write(r, &text); err != nil {
		return err
	}
	if _, err := io.WriteString(out, text.String()); err != nil {
		return err
	}
	if r.format.bare {
		for _, note := range r.notes() {
			aside(plaintext.Printable(note))
		}
	}
	return nil
}

// notes says everything that qualifies the figures.
func (r *Report) notes() []string {
	notes := noteList{}
	unpriced, inexact := r.total.runs-r.total.pricedRuns, r.total.inexactRuns
	notes.addIf(unpriced > 0, "Unpriced: %s, left out of averages. Costs are short by the tokens of %s; "+
		"add rates in LAUNCHER_PRICING_FILE and use --reprice.", plural(unpriced, "run"), someOf(slices.Sorted(maps.Keys(r.unpriced))))
	notes.addIf(inexact > 0, "Inexact: %s, whose records may be short of what was served.", plural(inexact, "run"))
	if r.options.Reprice != nil {
		notes = append(notes, fmt.Sprintf("Priced again with table %s: %s, recorded as %s.",
			r.options.Reprice.Version(), dollars(r.total.cost), dollars(r.recorded)))
	}
	notes = append(notes, r.input.notes()...)
	notes = append(notes, importNotes(r.imported)...)
	if r.outcomes != nil {
		byRun := slices.ContainsFunc(r.options.Where.conditions, func(c condition) bool { return c.key.column == "" })
		notes.addIf(byRun && r.passedOver > 0, "Left out by --where: %s. A piece of work has only the cost of its other runs.", plural(r.passedOver, "run"))
		notes = append(notes, r.outcomes.notes()...)
	}
	return notes
}

// dates is the span of the runs that were counted.
func (r *Report) dates() string {
	first, last := r.first.Format(time.DateOnly), r.last.Format(time.DateOnly)
	if first == last {
		return first + " (UTC)"
	}
	return first + " to " + last + " (UTC)"
}

// summary is the line under a report's title.
func (r *Report) summary() string {
	if r.total.runs == 0 {
		return "No runs" + r.options.Where.clause() + "."
	}
	return fmt.Sprintf("%s%s, %s, prices %s", plural(r.total.runs, "run"), r.options.Where.clause(), r.dates(), someOf(slices.Sorted(maps.Keys(r.versions))))
}
