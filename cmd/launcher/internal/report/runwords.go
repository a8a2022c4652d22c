package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/internal/record"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

func elapsed(d time.Duration) string { return duration(float64(max(0, d.Milliseconds()))) }

// joined leaves out the parts that are empty.
func joined(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func prefixed(prefix, value string) string {
	if value == "" {
		return ""
	}
	return prefix + value
}

func modelAt(model, effort string) string { return model + prefixed(" at ", effort) }

// linesOf splits a tool's output as a terminal would show it. They are not yet printable.
func linesOf(text string) []string {
	text = strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text)
	if text = strings.Trim(text, "\n"); text == "" {
		return nil
	}
	return strings.Split(text, "\n")
}

func tokenWords(spent record.Spend) string {
	return fmt.Sprintf("%s in, %s out, %s cache read, %s cache write",
		compact(spent.InputTokens), compact(spent.OutputTokens), compact(spent.CacheReadTokens), compact(spent.CacheCreationTokens))
}

func (t tally) counts() string { return plural(t.calls, "call") + ", " + plural(t.tools, "tool") }

// name and about say in a line what a step is.
func (s *step) name() string {
	switch s.Kind {
	case provider.ToolStep:
		return cmp.Or(s.Tool, "tool")
	case provider.AgentStep:
		return cmp.Or(s.Tool, "sub-agent")
	case provider.CallStep:
		return cmp.Or(s.Model, "model call")
	default:
		return string(s.Kind)
	}
}

func (s *step) about() string {
	switch {
	case s.Count > 0:
		return "the sum of " + plural(int64(s.Count), "step")
	case s.Kind == provider.UnattributedStep:
		return "usage of " + s.Model + " that no step explains"
	}
	return plaintext.OneLine(cmp.Or(s.Input, s.Words))
}

func (s *step) title() string { return s.name() + prefixed(": ", s.about()) }

// cause helps to see why a call cost what it did.
func (s *step) cause() string {
	var after, said string
	if s.after != nil {
		after = "after " + shorten(s.after.title(), 50)
	}
	if s.Words != "" {
		said = "said: " + plaintext.OneLine(s.Words)
	}
	return joined("; ", after, said)
}

func (s *step) missWords() string {
	words := compact(s.missed) + " tokens sent again"
	if s.idle >= time.Minute {
		words += " after " + elapsed(s.idle) + " idle"
	}
	return words
}

func (d *digest) at(s *step) string { return "+" + elapsed(s.Start.Sub(d.Start)) }

func (d *digest) tookWords(s *step) string {
	switch {
	case !s.isSingle():
		return ""
	case s.OK == nil:
		return "≥" + elapsed(d.took(s))
	}
	return elapsed(d.took(s))
}

// costOf never calls tokens free unless the event says so.
func (d *digest) costOf(spent record.Spend) string {
	if spent != (record.Spend{}) && spent.CostUSD == 0 && (d.Event == nil || !d.Event.Priced) {
		return "unpriced"
	}
	return dollars(spent.CostUSD)
}

func (d *digest) outcome() string {
	if d.Event == nil {
		return string(d.State)
	}
	return ending(d.Event.Outcome, d.Event.Reason)
}

func (d *digest) cost() string {
	if d.Event == nil {
		return claimedCost(d.total.CostUSD, true, false)
	}
	return claimedCost(d.Event.CostUSD, d.Event.Priced, d.Event.Exact)
}

func (d *digest) billing() string {
	if d.Event == nil {
		return "so far"
	}
	var kinds []string
	for _, hop := range d.Event.Hops {
		kind := string(hop.Billing)
		switch hop.Billing {
		case usage.Subscription:
			kind += ", at API prices"
		case usage.UnknownBilling:
			kind = "payer not known"
		}
		if len(hop.Usage) > 0 && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return strings.Join(kinds, "; ")
}

// identity says when and for what the run was.
func (d *digest) identity() string {
	e := cmp.Or(d.Event, d.SoFar, &usage.Event{})
	work := e.Repo
	if e.IssueNumber != 0 {
		work += fmt.Sprintf("#%d", e.IssueNumber)
	}
	return joined(" · ", d.Start.UTC().Format(time.DateTime)+" UTC", prefixed("agent ", e.AgentID), work, prefixed("task ", e.Task),
		prefixed("in ", d.Workdir), prefixed("session ", e.SessionID), prefixed("started by run ", e.ParentRunID))
}

// hopOutcome and hopFigures describe an attempt.
func (d *digest) hopOutcome(attempt record.Attempt) string {
	return cmp.Or(ending(attempt.Outcome, attempt.Reason), string(d.State))
}

func (d *digest) hopFigures(i int) string {
	attempt, sum := d.Attempts[i], d.tallyOf(func(s *step) bool { return s.attempt == i })
	if attempt.Outcome == usage.Skipped || attempt.Start.IsZero() {
		return ""
	}
	cost, counts := d.costOf(sum.Spend), ""
	if d.Event != nil && i < len(d.Event.Hops) {
		hop := d.Event.Hops[i]
		cost = claimedCost(hop.Cost(), !slices.ContainsFunc(hop.Usage, func(row usage.ModelUsage) bool { return row.Unpriced }), !hop.Inexact)
	}
	if sum.calls+sum.tools > 0 {
		counts = sum.counts()
	}
	return joined(" · ", elapsed(cmp.Or(attempt.End, d.end).Sub(attempt.Start)), cost, counts)
}

// runError is the run's error, unless its hops have already told it.
func (d *digest) runError() string {
	if slices.ContainsFunc(d.Attempts, func(a record.Attempt) bool { return a.Error != "" && strings.Contains(d.Error, a.Error) }) && d.lastHopEndedIt() {
		return ""
	}
	return d.Error
}

func (d *digest) lastHopEndedIt() bool {
	last := d.Attempts[len(d.Attempts)-1]
	return d.Event != nil && last.Error != "" && (last.Outcome == d.Event.Outcome || last.Outcome == usage.Skipped && d.Event.Outcome == usage.Failed)
}

// money says where the cost went: by model, and then by what was not the main loop.
func (d *digest) money() string {
	var models, parts []string
	byModel := map[string]record.Spend{}
	for _, s := range d.steps {
		if _, known := byModel[s.Model]; !known && s.Spend != nil {
			models = append(models, s.Model)
		}
		if s.Spend != nil {
			byModel[s.Model] = byModel[s.Model].Plus(*s.Spend)
		}
	}
	slices.SortStableFunc(models, func(a, b string) int { return cmp.Compare(byModel[b].CostUSD, byModel[a].CostUSD) })
	for i, model := range models {
		models[i] = model + " " + d.costOf(byModel[model])
	}
	part := func(name string, keep func(*step) bool) {
		if cost := d.tallyOf(keep).CostUSD; cost > 0 {
			parts = append(parts, name+" "+dollars(cost)+" ("+percent(cost.Float()/max(d.total.CostUSD, pricing.USD(1)).Float())+")")
		}
	}
	part("failed hops", func(s *step) bool {
		return d.Attempts[s.attempt].Outcome == usage.Failed && s.attempt < len(d.Attempts)-1
	})
	part("sub-agents", func(s *step) bool { return s.agent != nil })
	part("compaction", func(s *step) bool { return s.Kind == provider.CompactionStep })
	if len(d.dearest) > 0 { // with no record, all of it is
		part("unattributed", func(s *step) bool { return s.Kind == provider.UnattributedStep })
	}
	return someOf(models) + prefixed("; of that, ", strings.Join(parts, ", "))
}

// times splits the run's time. While a model and a tool both work, it counts for the model.
func (d *digest) times() string {
	models := d.busy((*step).isCall)
	both := d.busy(func(s *step) bool { return s.isCall() || s.Kind == provider.ToolStep })
	if both == 0 {
		return ""
	}
	rest := "start-up and waits"
	if d.thinned > 0 {
		rest = "summed steps, start-up and waits"
	}
	return fmt.Sprintf("models %s, tools %s, %s %s", elapsed(models), elapsed(both-models), rest, elapsed(d.span()-both))
}

func (d *digest) openHeading() string {
	if d.State == record.Running {
		return "Under way"
	}
	return "Still open at the end"
}

func (d *digest) missHeading() string {
	var missed int64
	for _, s := range d.misses {
		missed += s.missed
	}
	return "Cache misses, " + compact(missed) + " tokens"
}

// caveats say why the figures may be short, and what the record lacks.
func (d *digest) caveats() []string {
	var notes noteList
	for _, hop := range cmp.Or(d.Event, &usage.Event{}).Hops {
		var causes []string
		for _, cause := range hop.InexactCauses {
			causes = append(causes, joined(" ", causeWords(cause), "("+string(cause)+")"))
		}
		notes.addIf(hop.Inexact, "Inexact on %s: %s.", hop.Name, cmp.Or(strings.Join(causes, "; "), "its counts may be too low"))
		for _, row := range hop.Usage {
			notes.addIf(row.Unpriced, "Unpriced on %s: no rate for %s; add one in LAUNCHER_PRICING_FILE.", hop.Name,
				row.Model+prefixed(" with ", strings.Join(row.UnpricedTerms, ", ")))
		}
	}
	notes.addIf(d.thinned > 0, "A long run: %s are kept only as sums.", plural(d.thinned, "step"))
	for _, note := range d.Notes {
		notes = append(notes, "Note: "+note)
	}
	for _, warning := range d.Warnings {
		notes = append(notes, "Warning: "+warning)
	}
	return notes
}

func causeWords(cause usage.InexactCause) string {
	return map[usage.InexactCause]string{
		usage.StoppedInCall:   "it ended while a request may have been under way",
		usage.BrokenResponse:  "a response broke off",
		usage.NoUsage:         "a response came without counts",
		usage.UnrecordedCalls: "something may have called a model that no record counts",
		usage.NestedCLI:       "a tool started another agent's CLI",
		usage.RecordsMissing:  "the CLI's files or the journal are absent or damaged",
		usage.UnknownRateTier: "the rate of some tokens is not known",
	}[cause]
}
