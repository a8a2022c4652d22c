package pricing

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rig.internal/launcher/internal/text/savedtext"
)

const (
	formatVersion   = 1
	maxOverlayBytes = 1 << 20
	// perTokenBelow lies above the dearest price of one token, and below the
	// cheapest price of a million.
	perTokenBelow = Dollar / 1000
)

func (t *Table) layFile(path string) error {
	data, err := savedtext.ReadFile(path, maxOverlayBytes)
	if err != nil {
		return fmt.Errorf("cannot read the pricing file: %w", err)
	}
	if len(data) > maxOverlayBytes {
		return fmt.Errorf("pricing file %s is over the limit of 1 MiB; keep only the models that you use", path)
	}
	text, notUTF8 := savedtext.Decode(data)
	if notUTF8 != nil {
		t.warnings = append(t.warnings, notUTF8.In(path))
	}
	if err := t.lay(savedtext.WithLF(text)); err != nil {
		return fmt.Errorf("pricing file %s: %w", path, err)
	}
	for _, id := range slices.Sorted(maps.Keys(t.overlay)) {
		model := t.overlay[id]
		if fixes := perMillion(model.Rates); id == model.ID && len(fixes) > 0 {
			t.warnings = append(t.warnings, fmt.Sprintf("%s: [models.%q]: rates are dollars per million tokens, but these look per token, "+
				"so costs and budgets count a millionth; write %s", path, id, strings.Join(fixes, ", ")))
		}
	}
	return nil
}

// perMillion returns each rate that is plainly a price per token, as it should
// have been written.
func perMillion(history []Rates) []string {
	var fixes []string
	check := func(key string, rate *USD) {
		if rate != nil && *rate > 0 && *rate < perTokenBelow {
			fixes = append(fixes, key+" = "+(*rate*million).Decimal())
		}
	}
	for _, rates := range history {
		check("input", rates.Input)
		check("output", rates.Output)
		check("cache_read", rates.CacheRead)
		check("cache_write", rates.CacheWriteShort)
		check("cache_write_long", rates.CacheWriteLong)
	}
	return fixes
}

// overlayRoot is the top level of an operator's file.
type overlayRoot struct {
	Format  int64          `toml:"format"`
	Version any            `toml:"version"` // not read: a hash names an overlay
	Models  map[string]any `toml:"models"`
	Vendors map[string]any `toml:"vendors"`
}

func (t *Table) lay(text string) error {
	document, err := decodeTOML(text)
	if err != nil {
		return err
	}
	file := overlayRoot{Format: formatVersion}
	err = decodeTable(document, &file)
	switch {
	case file.Format != formatVersion:
		return fmt.Errorf("format: this launcher reads format %d, not %d", formatVersion, file.Format)
	case err != nil || len(file.Models)+len(file.Vendors) == 0:
		return err
	}
	if t.vendors, err = readVendors(file.Vendors); err != nil {
		return err
	}
	t.overlay = map[string]*Model{}
	for _, name := range slices.Sorted(maps.Keys(file.Models)) {
		if err := t.layRow(name, file.Models[name]); err != nil {
			return fmt.Errorf("[models.%q]: %w", name, err)
		}
	}
	if err := t.layAliases(); err != nil {
		return err
	}
	// The rows are hashed as read, so comments and layout change no version.
	var read any = t.overlay
	if len(t.vendors) > 0 {
		read = []any{t.overlay, t.vendors}
	}
	canonical, err := json.Marshal(read)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(canonical)
	t.suffix = fmt.Sprintf("+%x", sum[:4])
	return nil
}

func (t *Table) layRow(name string, table any) error {
	id, err := modelID(name)
	if err != nil {
		return err
	}
	// A new model that lists no efforts is sent whichever one is configured.
	model := Model{ID: id, Vendor: vendorByName(id), Efforts: Efforts()}
	if known := builtin().find(id); known != nil {
		model = *known
	}
	if t.overlay[model.ID] != nil {
		return fmt.Errorf("another row also names %s; keep one", model.ID)
	}
	t.overlay[model.ID] = &model
	return model.apply(table)
}

func (t *Table) layAliases() error {
	for _, id := range slices.Sorted(maps.Keys(t.overlay)) {
		model := t.overlay[id]
		for _, alias := range model.Aliases {
			if other := t.find(alias); other != nil && other.ID != id {
				return fmt.Errorf("[models.%q]: aliases: %q already names %s; remove it", id, alias, other.ID)
			}
			t.overlay[alias] = model
		}
	}
	return nil
}

func modelID(name string) (string, error) {
	switch id := Normalize(name); {
	case id == "":
		return "", errors.New("the model id is empty")
	case IsMovingAlias(id):
		return "", fmt.Errorf("%q means another model with each CLI version; use the full id", name)
	default:
		return id, nil
	}
}
