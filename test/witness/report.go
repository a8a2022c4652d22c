package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
)

// report is safe for concurrent use while the campaign runs.
type report struct {
	mu      sync.Mutex
	scores  map[string]*score // by provider and version
	met     map[string]int    // how often each kind of request, flaw and stop came about
	defects []finding
}

// score is how one provider and version did.
type score struct {
	runs        int
	exact       share // of all events, those that claim it
	undisturbed share // of the undisturbed runs, the exact ones
	limited     share // of those that only maxTurns or the budget stopped, the exact ones
	right       share // of the inexact events, those that were right all the same
	byCause     map[string]share
}

type share struct{ part, whole int }

type finding struct {
	defect
	run      int
	evidence string
}

func newReport() *report { return &report{scores: map[string]*score{}, met: map[string]int{}} }

func (rep *report) add(r *run) {
	for what, evidence := range r.audit() {
		rep.addDefect(what, r.number, r.String()+"\n      "+evidence)
	}
	name := r.subjectName()
	rep.mu.Lock()
	defer rep.mu.Unlock()
	if rep.scores[name] == nil {
		rep.scores[name] = &score{byCause: map[string]share{}}
	}
	rep.scores[name].add(r)
	for i, request := range r.requests {
		rep.met[fmt.Sprintf("%s requests: %s", request.Role, cmp.Or(flawOf(r.steps[i]), "sound"))]++
	}
	if r.wasStopped() {
		rep.met["stops: "+r.stop.kind()]++
	}
	for _, event := range r.events {
		rep.met["runs: "+string(event.Outcome)]++
		if event.Resumed {
			rep.met["runs that resumed a session"]++
		}
	}
}

func (rep *report) addDefect(what defect, run int, evidence string) {
	rep.mu.Lock()
	defer rep.mu.Unlock()
	rep.defects = append(rep.defects, finding{what, run, evidence})
}

func (rep *report) count(what defect) (count int) {
	for _, found := range rep.defects {
		if found.defect == what {
			count++
		}
	}
	return count
}

func (s *score) add(r *run) {
	s.runs++
	if len(r.events) != 1 {
		return
	}
	exact := r.events[0].Exact
	s.exact = s.exact.with(exact)
	switch {
	case r.isUndisturbed():
		s.undisturbed = s.undisturbed.with(exact)
	case r.isLeftAlone():
		s.limited = s.limited.with(exact)
	}
	if !exact {
		right := r.isRight()
		s.right = s.right.with(right)
		for _, cause := range r.causes() {
			s.byCause[string(cause)] = s.byCause[string(cause)].with(right)
		}
	}
}

func (s share) with(holds bool) share {
	s.whole++
	if holds {
		s.part++
	}
	return s
}

func (s share) String() string {
	if s.whole == 0 {
		return "-"
	}
	return fmt.Sprintf("%d of %d (%d%%)", s.part, s.whole, 100*s.part/s.whole)
}

func (rep *report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(table, format+"\n", args...) }

	line("\nWhat came about")
	for _, what := range slices.Sorted(maps.Keys(rep.met)) {
		line("%6d %s", rep.met[what], what)
	}
	names := slices.Sorted(maps.Keys(rep.scores))
	line("\nProvider\tRuns\tExact\tExact when undisturbed\tExact at a limit\tInexact, but right")
	for _, name := range names {
		s := rep.scores[name]
		line("%s\t%d\t%s\t%s\t%s\t%s", name, s.runs, s.exact, s.undisturbed, s.limited, s.right)
	}
	line("\nProvider\tCause\tInexact, but right")
	for _, name := range names {
		byCause := rep.scores[name].byCause
		for _, cause := range slices.Sorted(maps.Keys(byCause)) {
			line("%s\t%s\t%s", name, cause, byCause[cause])
		}
	}
	line("\nDefects")
	for _, what := range allDefects {
		line("%6d %s", rep.count(what), what)
	}
	_ = table.Flush() // a strings.Builder cannot fail

	slices.SortFunc(rep.defects, func(a, b finding) int { return cmp.Or(cmp.Compare(a.defect, b.defect), a.run-b.run) })
	for _, found := range rep.defects {
		fmt.Fprintf(&text, "\n%s: run %d: %s", found.defect, found.run, found.evidence)
	}
	return text.String() + "\n"
}
