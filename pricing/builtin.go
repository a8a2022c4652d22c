package pricing

import (
	"embed"
	"sync"

	"github.com/BurntSushi/toml"
)

//go:embed models.toml vendors.toml models/*.toml
var builtinFiles embed.FS

// index is the built-in table. Parsing every model would be a seventh of a
// run's start-up, so each has its own file, which is parsed when first needed.
type index struct {
	Version string            `toml:"version"`
	IDs     []string          `toml:"models"`
	Aliases map[string]string `toml:"aliases"` // to ids

	rows map[string]func() (*Model, error) // by id and by alias
}

// A broken built-in file leaves its models unknown. The tests read every file
// and fail on any error, so no release has one.
var builtin = sync.OnceValue(func() *index {
	x, _ := readIndex()
	return x
})

var builtinVendors = sync.OnceValues(func() (map[string]Charges, error) {
	var tables map[string]any
	if _, err := toml.DecodeFS(builtinFiles, "vendors.toml", &tables); err != nil {
		return nil, err
	}
	return readVendors(tables)
})

func readIndex() (*index, error) {
	x := &index{rows: map[string]func() (*Model, error){}}
	_, err := toml.DecodeFS(builtinFiles, "models.toml", x)
	for _, id := range x.IDs {
		x.rows[id] = sync.OnceValues(func() (*Model, error) { return x.readModel(id) })
	}
	for alias, id := range x.Aliases {
		x.rows[alias] = x.rows[id]
	}
	return x, err
}

func (x *index) readModel(id string) (*Model, error) {
	var table map[string]any
	if _, err := toml.DecodeFS(builtinFiles, "models/"+id+".toml", &table); err != nil {
		return nil, err
	}
	model := &Model{ID: id}
	for alias, target := range x.Aliases {
		if target == id {
			model.Aliases = append(model.Aliases, alias)
		}
	}
	if err := model.apply(table); err != nil {
		return nil, err
	}
	return model, nil
}

func (x *index) find(id string) *Model {
	read := x.rows[id]
	if read == nil {
		return nil
	}
	model, _ := read()
	return model
}
