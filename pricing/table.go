// Package pricing holds the versioned table of models, with their rates,
// efforts and retirement dates, and the exact arithmetic that turns tokens
// into dollars. It never guesses: what has no rate is reported as unpriced.
package pricing

import (
	"maps"
	"slices"
	"time"
)

// Table is the built-in table with an operator's rows laid over it. A nil or
// zero Table is the built-in one alone. It is safe for concurrent use.
type Table struct {
	suffix string // of the version
	// overlay is keyed by id and by alias. Its Rates are whole histories.
	overlay  map[string]*Model
	vendors  map[string]Charges // of the overlay
	warnings []string
}

// Load returns the built-in table, under the rows of overlayFile if that is not "".
func Load(overlayFile string) (*Table, error) {
	table := &Table{}
	if overlayFile == "" {
		return table, nil
	}
	if err := table.layFile(overlayFile); err != nil {
		return nil, err
	}
	return table, nil
}

// Version names the table in events: a date, and "+<hash>" under an overlay.
func (t *Table) Version() string { return builtin().Version + t.orZero().suffix }

// Warnings names what in the overlay file was read, but is probably a mistake.
func (t *Table) Warnings() []string { return slices.Clone(t.orZero().warnings) }

func (t *Table) orZero() Table {
	if t == nil {
		return Table{}
	}
	return *t
}

func (t *Table) find(model string) *Model {
	id := Normalize(model)
	if row := t.orZero().overlay[id]; row != nil {
		return row
	}
	return builtin().find(id)
}

// Lookup returns a model with the rates in force at a time. It matches the
// normalized id exactly, never by prefix.
func (t *Table) Lookup(model string, on time.Time) (Model, bool) {
	row := t.find(model)
	if row == nil {
		return Model{}, false
	}
	found := *row
	found.Rates = inForce(row.Rates, on)
	found.Priced = len(found.Rates) > 0
	return found, true
}

// History returns all of a model's rates, oldest first.
func (t *Table) History(model string) []Rates {
	if row := t.find(model); row != nil {
		return slices.Clone(row.Rates)
	}
	return nil
}

// Models lists the built-in models in the table's order, then the overlay's own.
func (t *Table) Models(on time.Time) []Model {
	var models []Model
	listed := map[string]bool{}
	for _, id := range slices.Concat(builtin().IDs, slices.Sorted(maps.Keys(t.orZero().overlay))) {
		if model, _ := t.Lookup(id, on); !listed[model.ID] {
			listed[model.ID] = true
			models = append(models, model)
		}
	}
	return models
}

// IsLong reports whether one request's prompt is above the model's size threshold.
func (t *Table) IsLong(model string, request Tokens, on time.Time) bool {
	found, _ := t.Lookup(model, on)
	return len(found.Rates) > 1 && request.Prompt() > found.Rates[1].Above
}

// Cost prices tokens that were all served at one tier. When some lack a rate,
// priced is false and cost covers only the others.
func (t *Table) Cost(model string, tokens Tokens, tier Tier, on time.Time) (cost USD, priced bool) {
	if tokens == (Tokens{}) {
		return 0, true
	}
	found, _ := t.Lookup(model, on)
	if !found.Priced {
		return 0, false
	}
	rates := found.Rates[0]
	if tier.Long {
		rates = found.Rates[len(found.Rates)-1]
	}
	return rates.cost(tokens, tier.Fast)
}

// Vendor names a model's maker by its row, else by a name that leaves no
// doubt. It is "" for any other model.
func (t *Table) Vendor(model string) string {
	if row := t.find(model); row != nil {
		return row.Vendor
	}
	return vendorByName(model)
}
