package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"rig.internal/launcher/cmd/launcher/internal/table"
	"rig.internal/launcher/pricing"
)

// mostSeries is how many models get a colour. The rest share grey.
const mostSeries = 7

// dailySpend is spend by day and by the model that consumed it.
type dailySpend struct {
	models []string // dearest first; the last may stand for several
	totals []spend  // by model
	days   []daySpend
}

type daySpend struct {
	date   string
	models []spend
	total  spend
}

func (r *Report) dailySpend() dailySpend {
	costs := map[string]pricing.USD{}
	for _, row := range r.byDay.rows {
		if row.cost > 0 || row.unpriced {
			costs[row.values[1]] += row.cost
		}
	}
	ranked := slices.SortedFunc(maps.Keys(costs), func(a, b string) int { return cmp.Or(cmp.Compare(costs[b], costs[a]), cmp.Compare(a, b)) })
	var chart dailySpend
	for _, model := range ranked[:min(len(ranked), mostSeries+1)] {
		chart.models = append(chart.models, keyNamed(spentModel).show(model))
	}
	if others := len(ranked) - mostSeries; others > 1 {
		chart.models[mostSeries] = plural(int64(others), "other model")
	}
	series := make(map[string]int, len(ranked))
	for rank, model := range ranked {
		series[model] = min(rank, mostSeries)
	}
	chart.totals = make([]spend, len(chart.models))
	for _, row := range r.byDay.rows {
		if n := len(chart.days); n == 0 || chart.days[n-1].date != row.values[0] {
			chart.days = append(chart.days, daySpend{date: row.values[0], models: make([]spend, len(chart.models))})
		}
		if i, spent := series[row.values[1]]; spent {
			today := &chart.days[len(chart.days)-1]
			today.models[i].include(row.spend)
			today.total.include(row.spend)
			chart.totals[i].include(row.spend)
		}
	}
	return chart
}

func (chart dailySpend) table(total spend) table.Table {
	line := func(name string, models []spend, total spend) []string {
		cells := []string{name}
		for _, spent := range models {
			cells = append(cells, spent.shownCost())
		}
		return append(cells, total.shownCost())
	}
	t := table.Table{Header: slices.Concat([]string{"day"}, chart.models, []string{"total"}), Figures: len(chart.models) + 1}
	for _, d := range chart.days {
		t.Rows = append(t.Rows, line(d.date, d.models, d.total))
	}
	t.Total = line("total", chart.totals, total)
	return t
}

// fallbackReasons has the commonest reason first.
func (r *Report) fallbackReasons() []*row {
	return slices.SortedStableFunc(slices.Values(r.byReason.rows), func(a, b *row) int { return cmp.Compare(b.runs, a.runs) })
}

// plottable returns up to most cells that have a cost and a quality, and names the others.
func (j *join) plottable(most int) (cells []*cell, others mentions) {
	for _, c := range j.cells {
		if j.costOf(c) != nil && j.qualityOf(c) != nil && len(cells) < most {
			cells = append(cells, c)
		} else {
			others.add(j.nameOf(c))
		}
	}
	return cells, others
}

func (j *join) nameOf(c *cell) string {
	return cmp.Or(c.mixedName, strings.Join(showAll(j.keys, c.values), " · "))
}

// caption is a chart's dates and counts, and the command that gives its numbers.
type caption struct{ title, scope, command string }

func (r *Report) spendCaption() caption {
	return caption{"Spend by day and model", r.dates() + " · " + plural(r.total.runs, "run") + " · " + r.total.shownCost(), r.command("--by", "day,spentModel")}
}

func (r *Report) fallbackCaption() caption {
	scope := r.dates() + " · " + grouped(r.total.fallbacks) + " of " + plural(r.total.runs, "run") + " fell back"
	return caption{"Fallbacks by reason", scope, r.command("--by", "fallback,fallbackReason")}
}

func (r *Report) outcomesCaption() caption {
	var work, runs int64
	for _, c := range r.outcomes.cells {
		work, runs = work+c.count, runs+c.runs
	}
	flags := append([]string{"--by", strings.Join(namesOf(r.rows.keys), ",")}, r.outcomesFlags()...)
	if r.options.Quality != "" {
		flags = append(flags, "--quality", r.options.Quality)
	}
	for _, condition := range r.options.Writer.given {
		flags = append(flags, "--writer", condition)
	}
	return caption{"Cost against outcome", r.dates() + " · " + plural(work, "piece") + " of work in " + plural(runs, "run"), r.command(flags...)}
}

func (r *Report) outcomesFlags() []string {
	flags := []string{"--outcomes", r.options.OutcomesFile}
	if r.options.Success != "" {
		flags = append(flags, "--success", r.options.Success)
	}
	return flags
}

func (r *Report) command(flags ...string) string {
	if r.outcomes != nil && len(r.outcomes.wanted) > 0 && !slices.Contains(flags, "--outcomes") {
		flags = append(flags, r.outcomesFlags()...) // a key needs them
	}
	argv := slices.Concat([]string{"launcher", "usage"}, r.options.Files, r.options.Sessions.Flags(), r.window.flags(), r.options.Where.flags(), flags)
	if r.options.Reprice != nil {
		argv = append(argv, "--reprice")
	}
	return shellescape.QuoteCommand(argv)
}
