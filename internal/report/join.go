package report

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// thinBelow is the number of judged pieces of work under which a cell is thin.
const thinBelow = 10

// join matches runs to the rows of an outcomes file.
type join struct {
	*outcomes
	keys []key
	work map[workID]*work

	cells     []*cell
	unmatched []outcome
	outside   int64 // pieces of work that ended outside the window
	// The runs in the window that no row claims.
	unclaimedRuns int64
	unclaimedCost pricing.USD
}

// work is the runs that one row of outcomes claims.
type work struct {
	spend
	runs    int64
	inexact bool
	ended   time.Time
	// values holds each key's distinct values, over the runs in which a hop ran if any did.
	values [][]string
	served bool
}

// cell is the pieces of work that share one value of each key.
type cell struct {
	values []string
	spend
	count, runs, inexact    int64
	judged, successes       int64
	priced, pricedSuccesses int64 // of the judged
	pricedCost              pricing.USD
	sums                    []float64 // by measure
	given                   []int64
}

func newJoin(path, success string, keys []key) (*join, error) {
	if slices.Contains(namesOf(keys), spentModel) {
		return nil, errors.New("--outcomes cannot be split by spentModel, as a result belongs to whole runs; use --by model")
	}
	loaded, err := loadOutcomes(path, success)
	if err != nil {
		return nil, err
	}
	j := &join{outcomes: loaded, keys: keys, work: make(map[workID]*work, len(loaded.rows))}
	for _, row := range loaded.rows {
		j.work[row.id] = &work{}
	}
	return j, nil
}

// add gives a run to the narrowest row that names it, so that no spend counts
// twice. Runs outside the window count too, or work would look cheaper than it was.
func (j *join) add(event *usage.Event, spent spend, inWindow bool) {
	w := cmp.Or(j.work[workID{run: event.RunID}], j.work[workID{task: event.Task}],
		j.work[workID{repo: strings.ToLower(event.Repo), issue: event.IssueNumber}])
	if w == nil {
		if inWindow {
			j.unclaimedRuns++
			j.unclaimedCost += spent.cost
		}
		return
	}
	w.include(spent)
	w.runs++
	w.inexact = w.inexact || !event.Exact
	if event.Timestamp.After(w.ended) {
		w.ended = event.Timestamp.UTC()
	}
	served := event.Hop != ""
	if w.served && !served {
		return
	}
	if w.values == nil || served != w.served {
		w.values, w.served = make([][]string, len(j.keys)), served
	}
	for i, k := range j.keys {
		value := k.of(event)
		if at, known := slices.BinarySearch(w.values[i], value); !known {
			w.values[i] = slices.Insert(w.values[i], at, value)
		}
	}
}

func (j *join) finish(within window) {
	byID := map[string]*cell{}
	for _, row := range j.rows {
		w := j.work[row.id]
		if w.runs == 0 {
			j.unmatched = append(j.unmatched, row)
			continue
		}
		if !within.holds(w.ended) {
			j.outside++
			continue
		}
		values, id := j.cellOf(w)
		if byID[id] == nil {
			byID[id] = j.newCell(values)
			j.cells = append(j.cells, byID[id])
		}
		byID[id].add(w, row)
	}
	slices.SortFunc(j.cells, func(a, b *cell) int { return slices.CompareFunc(a.values, b.values, compareValues) })
}

func (j *join) newCell(values []string) *cell {
	return &cell{values: values, sums: make([]float64, len(j.measures)), given: make([]int64, len(j.measures))}
}

// cellOf gives work that two models shared a cell of its own, "a + b", which credits neither.
func (j *join) cellOf(w *work) (values []string, id string) {
	var encoded []byte
	for i, distinct := range w.values {
		value := distinct[0]
		if len(distinct) > 1 {
			slices.SortFunc(distinct, compareValues)
			value = strings.Join(showAll(slices.Repeat(j.keys[i:i+1], len(distinct)), distinct), " + ")
		}
		values, encoded = append(values, value), appendID(encoded, value)
	}
	return values, string(encoded)
}

// compareValues puts efforts in their own order, and the rest in that of the alphabet.
func compareValues(a, b string) int {
	efforts := pricing.Efforts()
	return cmp.Or(cmp.Compare(slices.Index(efforts, a), slices.Index(efforts, b)), cmp.Compare(a, b))
}

func (c *cell) add(w *work, row outcome) {
	c.include(w.spend)
	c.count++
	c.runs += w.runs
	c.inexact += one(w.inexact)
	for i, value := range row.measures {
		if !math.IsNaN(value) {
			c.sums[i] += value
			c.given[i]++
		}
	}
	if math.IsNaN(row.success) {
		return
	}
	c.judged++
	c.successes += one(row.success == 1)
	if !w.unpriced {
		c.priced++
		c.pricedSuccesses += one(row.success == 1)
		c.pricedCost += w.cost
	}
}

// costPerSuccess charges the successes with the failures too, over priced work only.
func (c *cell) costPerSuccess() *pricing.USD { return per(c.pricedCost, c.pricedSuccesses) }

func (c *cell) thin() bool { return c.judged < thinBelow }

// rate is the share of successes with its 95% Wilson interval, which stays
// honest for few trials and at 0 or 100%. The cell must have been judged.
func (c *cell) rate() (rate, low, high float64) {
	const z = 1.959964
	n := float64(c.judged)
	rate = float64(c.successes) / n
	center := (rate + z*z/(2*n)) / (1 + z*z/n)
	spread := z * math.Sqrt(rate*(1-rate)/n+z*z/(4*n*n)) / (1 + z*z/n)
	return rounded(rate), rounded(max(center-spread, 0)), rounded(min(center+spread, 1))
}

func (c *cell) mean(measure int) *float64 {
	if c.given[measure] == 0 {
		return nil
	}
	return new(rounded(c.sums[measure] / float64(c.given[measure])))
}

func rounded(value float64) float64 { return math.Round(value*1e6) / 1e6 }

func (j *join) notes() []string {
	var notes []string
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	var unmatched mentions
	for _, row := range j.unmatched {
		unmatched.add(fmt.Sprintf("line %d: %s", row.line, row.id))
	}
	note(j.success == "", "No column of the outcomes says yes or no, so there are no success rates. Name one with --success.")
	note(unmatched.count > 0, "No run matches %s of the outcomes (%s).", plural(unmatched.count, "row"), unmatched)
	note(j.unnamed.count > 0, "No work is named in %s of the outcomes (line %s).", plural(j.unnamed.count, "row"), j.unnamed)
	note(j.repeats > 0, "Repeated, and counted once: %s of the outcomes.", plural(j.repeats, "row"))
	note(j.outside > 0, "Left out as its last run ended outside the dates: the work in %s of the outcomes.", plural(j.outside, "row"))
	note(j.unclaimedRuns > 0, "No outcome is given for %s, costing %s.", plural(j.unclaimedRuns, "run"), dollars(j.unclaimedCost))
	note(j.ignored.count > 0, "Left out of the outcomes as text: %s.", j.ignored)
	return notes
}
