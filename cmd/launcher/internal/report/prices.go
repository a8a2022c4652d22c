package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"

	"rig.internal/launcher/cmd/launcher/internal/table"
	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/pricing"
)

// PriceList is the price table on one day, or one model with all its rates.
type PriceList struct {
	prices *pricing.Table
	on     time.Time
	models []pricing.Model
	single bool
}

// Prices lists the model, or every model if that is "".
func Prices(prices *pricing.Table, model string, on time.Time) (*PriceList, error) {
	list := &PriceList{prices: prices, on: on}
	if model == "" {
		list.models = prices.Models(on)
		return list, nil
	}
	if pricing.IsMovingAlias(model) {
		return nil, fmt.Errorf("%q means another model with each version of Claude Code, so it has no price; "+
			"give a full id, as `launcher pricing` lists them", model)
	}
	found, known := prices.Lookup(model, on)
	if !known {
		return nil, fmt.Errorf("price table %s has no %q%s; add it in a file named by LAUNCHER_PRICING_FILE",
			prices.Version(), model, nearest(prices.Models(on), model))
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
	fmt.Fprintf(&out, "Price table %s, in US dollars per million tokens, on %s\n\n", l.prices.Version(), l.on.UTC().Format(time.DateOnly))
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
	figures := append(rateHeader(), "dearer above", "retires")
	t := table.Table{Header: append([]string{"model"}, figures...), Figures: len(figures)}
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
		t.Rows = append(t.Rows, slices.Concat([]string{model.ID}, rateCells(base), []string{above, retires}))
	}
	t.WriteText(out)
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
	charges := l.prices.Charges(model.ID)
	if charges.WebSearch != nil {
		fact("web search", charges.WebSearch.String()+" for 1,000")
	}
	for _, term := range slices.Sorted(maps.Keys(charges.Factors)) {
		fact("factor", "×"+charges.Factors[term].Decimal()+" on "+term)
	}
	if !model.Priced {
		fact("rates", "none: its runs are reported as unpriced")
		return
	}
	figures := append(rateHeader(), "")
	t := table.Table{Header: append([]string{"from", "prompt"}, figures...), Figures: len(figures)}
	for _, rates := range l.prices.History(model.ID) {
		prompt, mark := "base", ""
		if rates.Above > 0 {
			prompt = "above " + grouped(rates.Above)
		}
		if rates.From.Equal(model.Rates[0].From) {
			mark = "in force"
		}
		t.Rows = append(t.Rows, slices.Concat([]string{cmp.Or(date(rates.From), "any day"), prompt}, rateCells(rates), []string{mark}))
	}
	out.WriteString("\n")
	t.WriteText(out)
}

type priceListData struct {
	SchemaVersion int         `json:"schemaVersion"`
	Version       string      `json:"version"`
	On            string      `json:"on"`
	Models        []modelData `json:"models"`
}

type modelData struct {
	ID             string      `json:"id"`
	Vendor         string      `json:"vendor"`
	Aliases        []string    `json:"aliases"`
	Efforts        []string    `json:"efforts"`
	DefaultEffort  string      `json:"defaultEffort"`
	OldestCLI      string      `json:"oldestCli"`
	RetiresAPI     *string     `json:"retiresApi"`
	RetiresChatGPT *string     `json:"retiresChatgpt"`
	Note           string      `json:"note"`
	Priced         bool        `json:"priced"`
	Rates          []ratesData `json:"rates"`
	History        []ratesData `json:"history"`
}

type ratesData struct {
	From           *string      `json:"from"`
	Above          int64        `json:"above"`
	Input          *pricing.USD `json:"input"`
	Output         *pricing.USD `json:"output"`
	CacheRead      *pricing.USD `json:"cacheRead"`
	CacheWrite     *pricing.USD `json:"cacheWrite"`
	CacheWriteLong *pricing.USD `json:"cacheWriteLong"`
	Fast           *float64     `json:"fast"`
}

// WriteJSON writes the list for programs. An unknown rate is null.
func (l *PriceList) WriteJSON(w io.Writer) error {
	data := priceListData{SchemaVersion: dataVersion, Version: l.prices.Version(), On: l.on.UTC().Format(time.DateOnly)}
	for _, m := range l.models {
		data.Models = append(data.Models, modelData{
			ID: m.ID, Vendor: m.Vendor, Aliases: m.Aliases, Efforts: m.Efforts, DefaultEffort: m.DefaultEffort, OldestCLI: m.OldestCLI,
			RetiresAPI: formatOrNull(m.RetiresAPI, time.DateOnly), RetiresChatGPT: formatOrNull(m.RetiresChatGPT, time.DateOnly),
			Note: m.Note, Priced: m.Priced, Rates: ratesDataOf(m.Rates), History: ratesDataOf(l.prices.History(m.ID)),
		})
	}
	return writeJSON(w, data)
}

func ratesDataOf(history []pricing.Rates) (list []ratesData) {
	for _, r := range history {
		data := ratesData{
			From: formatOrNull(r.From, time.DateOnly), Above: r.Above,
			Input: r.Input, Output: r.Output, CacheRead: r.CacheRead, CacheWrite: r.CacheWriteShort, CacheWriteLong: r.CacheWriteLong,
		}
		if r.Fast > 0 {
			data.Fast = &r.Fast
		}
		list = append(list, data)
	}
	return list
}
