package pricing

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"rig.internal/launcher/internal/text/savedtext"
)

const (
	formatVersion   = 1
	maxOverlayBytes = 1 << 20
)

func (t *Table) layFile(path string) error {
	data, err := savedtext.ReadFile(path, maxOverlayBytes)
	if err != nil {
		return fmt.Errorf("cannot read the pricing file: %w", err)
	}
	if len(data) > maxOverlayBytes {
		return fmt.Errorf("pricing file %s is over the limit of 1 MiB; keep only the models that you use", path)
	}
	if err := t.lay(savedtext.Decode(data)); err != nil {
		return fmt.Errorf("pricing file %s: %w", path, err)
	}
	return nil
}

func (t *Table) lay(text string) error {
	document, err := decodeTOML(text)
	if err != nil {
		return err
	}
	var rows map[string]any
	err = readKeys(document, []key{
		{"format", checkFormat},
		{"version", func(any) error { return nil }}, // the hash names an overlay
		{"models", into(&rows, asTable)},
	})
	if err != nil || len(rows) == 0 {
		return err
	}
	t.overlay = map[string]*Model{}
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		if err := t.layRow(name, rows[name]); err != nil {
			return fmt.Errorf("[models.%q]: %w", name, err)
		}
	}
	if err := t.layAliases(); err != nil {
		return err
	}
	// The rows are hashed as read, so comments and layout change no version.
	canonical, err := json.Marshal(t.overlay)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(canonical)
	t.version += fmt.Sprintf("+%x", sum[:4])
	return nil
}

func checkFormat(value any) error {
	if format, err := asCount(value); err != nil || format != formatVersion {
		return fmt.Errorf("this launcher reads format %d, not %v", formatVersion, value)
	}
	return nil
}

func (t *Table) layRow(name string, value any) error {
	id, err := asModelID(name)
	if err != nil {
		return err
	}
	row, err := asTable(value)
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
	return model.apply(row)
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

func asModelID(value any) (string, error) {
	name, err := asText(value)
	switch id := Normalize(name); {
	case err != nil:
		return "", err
	case id == "":
		return "", errors.New("the model id is empty")
	case IsMovingAlias(id):
		return "", fmt.Errorf("%q means another model with each CLI version; use the full id", name)
	default:
		return id, nil
	}
}
