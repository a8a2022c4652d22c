package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/pricing"
)

// PriceList is the price table on one day, or one model with all its rates.
type PriceList struct {
	table  *pricing.Table
	on     time.Time
	models []pricing.Model
	single bool
}

// Prices lists the model, or every model if that is "".
func Prices(table *pricing.Table, model string, on time.Time) (*PriceList, error) {
	list := &PriceList{table: table, on: on}
	if model == "" {
		list.models = table.Models(on)
		return list, nil
	}
	if pricing.IsMovingAlias(model) {
		return nil, fmt.Errorf("%q means another model with each version of Claude Code, so it has no price; give a full id, as `launcher pricing` lists them", model)
	}
	found, known := table.Lookup(model, on)
	if !known {
		return nil, fmt.Errorf("price table %s has no %q%s; add it in a file named by LAUNCHER_PRICING_FILE", table.Version(), model, nearest(table.Models(on), model))
	}
	list.models, list.single = []pricing.Model{found}, true
	return list, nil
}

func nearest(models []pricing.Model, model string) string {
	id := shorten(pricing.Normalize(model), 80)
	distance := func(m pricing.Model) int {
		return min(levenshtein.ComputeDistance(id, m.ID), levenshtein.ComputeDistance("claude-"+id, m.ID))
	}
	if best := slices.MinFunc(models, func(a, b pricing.Model) int { return distance(a) - distance(b) }); distance(best) <= 3 {
		return " (the nearest id is " + best.ID + ")"
	}
	return ""
}

// WriteText writes the list for people.
func (l *PriceList) WriteText(w io.Writer) error {
	var out strings.Builder
	fmt.Fprintf(&out, "Price table %s, in US dollars per million tokens, on %s\n\n", l.table.Version(), l.on.UTC().Format(time.DateOnly))
	if l.single {
		l.writeModel(&out, l.models[0])
	} else {
		l.writeAll(&out)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func rateHeader() []string {
	return []string{"input", "output", "cache read", "cache write", "long write", "fast"}
}

func rateCells(rates pricing.Rates) []string {
	var cells []string
	for _, rate := range []*pricing.USD{rates.Input, rates.Output, rates.CacheRead, rates.CacheWriteShort, rates.CacheWriteLong} {
		if rate == nil {
			cells = append(cells, noValue)
		} else {
			cells = append(cells, rate.Decimal())
		}
	}
	if rates.Fast == 0 {
		return append(cells, noValue)
	}
	return append(cells, "×"+decimal(rates.Fast))
}

func (l *PriceList) writeAll(out *strings.Builder) {
	t := table{header: slices.Concat([]string{"model"}, rateHeader(), []string{"dearer above", "retires"}), labels: 1}
	for _, model := range l.models {
		var base pricing.Rates
		above, retires := "", ""
		if model.Priced {
			base = model.Rates[0]
		}
		if len(model.Rates) > 1 {
			above = grouped(model.Rates[1].Above)
		}
		if !model.RetiresAPI.IsZero() {
			retires = model.RetiresAPI.Format(time.DateOnly)
		}
		t.rows = append(t.rows, slices.Concat([]string{model.ID}, rateCells(base), []string{above, retires}))
	}
	t.writeText(out)
	out.WriteString("\nA dash is an unknown rate, not a free one. `launcher pricing MODEL` has a model's tiers, earlier rates and efforts.\n")
}

func (l *PriceList) writeModel(out *strings.Builder, model pricing.Model) {
	fact := func(name, value string) {
		if value != "" {
			fmt.Fprintf(out, "%-18s%s\n", name, plaintext.Printable(value))
		}
	}
	date := func(t time.Time) string { return strings.TrimPrefix(t.Format(time.DateOnly), "0001-01-01") }
	fact("model", model.ID)
	fact("vendor", model.Vendor)
	fact("aliases", strings.Join(model.Aliases, ", "))
	fact("efforts", cmp.Or(strings.Join(model.Efforts, ", "), "takes no effort setting"))
	fact("default effort", model.DefaultEffort)
	fact("oldest CLI", model.OldestCLI)
	fact("leaves the API", date(model.RetiresAPI))
	fact("leaves ChatGPT", date(model.RetiresChatGPT))
	fact("note", model.Note)
	if !model.Priced {
		fact("rates", "none: its runs are reported as unpriced")
		return
	}
	t := table{header: slices.Concat([]string{"from", "prompt"}, rateHeader(), []string{""}), labels: 2}
	for _, rates := range l.table.History(model.ID) {
		prompt, mark := "base", ""
		if rates.Above > 0 {
			prompt = "above " + grouped(rates.Above)
		}
		if rates.From.Equal(model.Rates[0].From) {
			mark = "in force"
		}
		t.rows = append(t.rows, slices.Concat([]string{cmp.Or(date(rates.From), "any day"), prompt}, rateCells(rates), []string{mark}))
	}
	out.WriteString("\n")
	t.writeText(out)
}

// WriteJSON writes the list for programs. An unknown rate is null.
func (l *PriceList) WriteJSON(w io.Writer) error {
	var models []object
	for _, model := range l.models {
		models = append(models, object{
			{"id", model.ID},
			{"vendor", model.Vendor},
			{"aliases", model.Aliases},
			{"efforts", model.Efforts},
			{"defaultEffort", model.DefaultEffort},
			{"oldestCli", model.OldestCLI},
			{"retiresApi", formatOrNull(model.RetiresAPI, time.DateOnly)},
			{"retiresChatgpt", formatOrNull(model.RetiresChatGPT, time.DateOnly)},
			{"note", model.Note},
			{"priced", model.Priced},
			{"rates", rateObjects(model.Rates)},
			{"history", rateObjects(l.table.History(model.ID))},
		})
	}
	var out strings.Builder
	err := writeJSON(&out, object{{"schemaVersion", dataVersion}, {"version", l.table.Version()}, {"on", l.on.UTC().Format(time.DateOnly)}, {"models", models}})
	if err == nil {
		_, err = io.WriteString(w, out.String())
	}
	return err
}

func rateObjects(history []pricing.Rates) []object {
	var list []object
	for _, rates := range history {
		var fast any
		if rates.Fast > 0 {
			fast = rates.Fast
		}
		list = append(list, object{
			{"from", formatOrNull(rates.From, time.DateOnly)},
			{"above", rates.Above},
			{"input", rates.Input},
			{"output", rates.Output},
			{"cacheRead", rates.CacheRead},
			{"cacheWrite", rates.CacheWriteShort},
			{"cacheWriteLong", rates.CacheWriteLong},
			{"fast", fast},
		})
	}
	return list
}
