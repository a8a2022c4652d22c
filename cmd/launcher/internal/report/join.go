package report

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/internal/quota/share"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// thinBelow is the number of judged pieces of work under which a cell is thin.
const thinBelow = 10

// join matches runs to the rows of an outcomes file.
type join struct {
	*outcomes
	keys []key
	work []work // by row
	// blends holds those of single runs, which most work shares.
	blends map[string]*blend
	weeks  share.Weeks

	cells     []*cell
	unmatched []outcome
	outside   int64 // pieces of work that ended outside the window
	// The runs in the window that no row claims.
	unclaimedRuns int64
	unclaimedCost pricing.USD
}

// work is the runs that one row of outcomes claims.
type work struct {
	cost, metered             pricing.USD
	week                      float64 // its share of a week's quota; NaN if that is not known
	ended                     int64   // in Unix nanoseconds
	blend                     *blend  // of the runs in which a hop ran, if any did
	runs                      int32
	unpriced, inexact, served bool
}

// blend is each key's distinct values over some runs. It is shared, and never changed.
type blend [][]string

// cell is the pieces of work that share one value of each key.
type cell struct {
	values                  []string
	spend                   // its cost, metered and unpriced
	count, runs, inexact    int64
	judged, successes       int64
	priced, pricedSuccesses int64 // of the judged
	pricedCost              pricing.USD
	pricedWeek              float64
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
	return &join{outcomes: loaded, keys: keys, work: make([]work, len(loaded.rows)), blends: map[string]*blend{}}, nil
}

// rowFor is the narrowest row that names a run, so that no spend counts twice, or leftOut.
func (j *join) rowFor(event *usage.Event) int {
	for _, id := range [...]workID{runID(event.RunID), taskID(event.Task), issueID(event.Repo, event.IssueNumber)} {
		if row, found := j.rowOf[id]; found {
			return row
		}
	}
	return leftOut
}

// addToWeeks takes every run, as those that --where leaves out have moved the readings too.
func (j *join) addToWeeks(event *usage.Event, where *Filter) {
	row := j.rowFor(event)
	known := j.weeks.Add(event, func(attempt *usage.Attempt, _ usage.ModelUsage) int {
		if held := where.narrow(event); held == nil || held != event && !where.Holds(withAttempts(event, *attempt)) {
			return leftOut
		}
		return row
	})
	if !known && row != leftOut && where.Holds(event) {
		j.work[row].week = math.NaN()
	}
}

// add counts runs outside the window too, or work would look cheaper than it was.
func (j *join) add(event *usage.Event, spent spend, inWindow bool) {
	row := j.rowFor(event)
	if row == leftOut {
		if inWindow {
			j.unclaimedRuns++
			j.unclaimedCost += spent.cost
		}
		return
	}
	w := &j.work[row]
	w.runs++
	w.cost += spent.cost
	w.metered += spent.metered
	w.unpriced = w.unpriced || spent.unpriced
	w.inexact = w.inexact || !event.Exact
	w.ended = max(w.ended, event.Timestamp.UnixNano())
	switch served := event.Hop != ""; {
	case w.blend == nil, served && !w.served:
		w.blend, w.served = j.blendOf(event), served
	case served == w.served:
		w.blend = w.blend.with(j.keys, event)
	}
	for _, part := range partsOf(event, j.keys) {
		w.blend = w.blend.with(j.keys, part)
	}
}

func (j *join) blendOf(event *usage.Event) *blend {
	var id []byte
	for _, k := range j.keys {
		id = appendID(id, k.of(event))
	}
	if j.blends[string(id)] == nil {
		j.blends[string(id)] = new(make(blend, len(j.keys))).with(j.keys, event)
	}
	return j.blends[string(id)]
}

// with returns b if it has a run's values, else a copy that does.
func (b *blend) with(keys []key, event *usage.Event) *blend {
	for i, k := range keys {
		value := k.of(event)
		if at, known := slices.BinarySearchFunc((*b)[i], value, compareValues); !known {
			mixed := slices.Clone(*b)
			mixed[i] = slices.Insert(slices.Clip(mixed[i]), at, value)
			b = &mixed
		}
	}
	return b
}

func (j *join) finish(within window) {
	byID, weeks := map[string]*cell{}, j.weeks.Ratios()
	for i, row := range j.rows {
		j.work[i].week += weeks[i]
		switch w := &j.work[i]; {
		case w.runs == 0:
			j.unmatched = append(j.unmatched, row)
		case !within.holds(time.Unix(0, w.ended)):
			j.outside++
		default:
			values, id := j.cellOf(*w.blend)
			if byID[id] == nil {
				byID[id] = &cell{values: values, sums: make([]float64, len(j.measures)), given: make([]int64, len(j.measures))}
				j.cells = append(j.cells, byID[id])
			}
			byID[id].add(w, row.success, j.measuresOf(i))
		}
	}
	slices.SortFunc(j.cells, func(a, b *cell) int { return slices.CompareFunc(a.values, b.values, compareValues) })
}

// cellOf gives work that two models shared a cell of its own, "a + b", which credits neither.
func (j *join) cellOf(mixed blend) (values []string, id string) {
	var encoded []byte
	for i, distinct := range mixed {
		value := distinct[0]
		if len(distinct) > 1 {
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

func (c *cell) add(w *work, success float64, measures []float64) {
	c.include(spend{cost: w.cost, metered: w.metered, unpriced: w.unpriced})
	c.count++
	c.runs += int64(w.runs)
	c.inexact += one(w.inexact)
	for i, value := range measures {
		if !math.IsNaN(value) {
			c.sums[i] += value
			c.given[i]++
		}
	}
	if math.IsNaN(success) {
		return
	}
	c.judged++
	c.successes += one(success == 1)
	if !w.unpriced {
		c.priced++
		c.pricedSuccesses += one(success == 1)
		c.pricedCost += w.cost
		c.pricedWeek += w.week
	}
}

// costPerSuccess charges the successes with the failures too, over priced work only.
func (c *cell) costPerSuccess() *pricing.USD { return per(c.pricedCost, c.pricedSuccesses) }

// weekPerSuccess is nil if the share of some of the work is not known, or none of it was on a plan.
func (c *cell) weekPerSuccess() *float64 {
	if c.pricedSuccesses == 0 || !(c.pricedWeek > 0) {
		return nil
	}
	return new(rounded(c.pricedWeek / float64(c.pricedSuccesses)))
}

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

func (j *join) notes() (notes noteList) {
	if j.notUTF8 != nil {
		notes = append(notes, j.notUTF8.In(j.path)+".")
	}
	var unmatched mentions
	for _, row := range j.unmatched {
		unmatched.add(fmt.Sprintf("line %d: %s", row.line, row.id))
	}
	notes.addIf(j.success == "", "No column of the outcomes says yes or no, so there are no success rates. Name one with --success.")
	notes.addIf(unmatched.count > 0, "No run matches %s of the outcomes (%s).", plural(unmatched.count, "row"), unmatched)
	notes.addIf(j.unnamed.count > 0, "No work is named in %s of the outcomes (line %s).", plural(j.unnamed.count, "row"), j.unnamed)
	notes.addIf(j.repeats > 0, "Repeated, and counted once: %s of the outcomes.", plural(j.repeats, "row"))
	notes.addIf(j.outside > 0, "Left out as its last run ended outside the dates: the work in %s of the outcomes.", plural(j.outside, "row"))
	notes.addIf(j.unclaimedRuns > 0, "No outcome is given for %s, costing %s.", plural(j.unclaimedRuns, "run"), dollars(j.unclaimedCost))
	notes.addIf(j.ignored.count > 0, "Left out of the outcomes as text: %s.", j.ignored)
	return notes
}
