package pricing

import (
	_ "embed"
	"strings"
	"sync"
)

//go:embed models.toml
var builtinTOML string

// index cuts the built-in table at its headings. Parsing all of it would be a
// fifth of a run's start-up, so each model is parsed when first asked for.
type index struct {
	version string
	ids     []string
	rows    map[string]func() *Model // by id and by alias
}

var builtin = sync.OnceValue(func() *index { return newIndex(builtinTOML) })

func newIndex(text string) *index {
	sections := strings.Split(text, "\n[models.\"")
	x := &index{version: strings.Trim(lineAfter(sections[0], "\nversion = "), `"`), rows: map[string]func() *Model{}}
	for _, section := range sections[1:] {
		id, body, _ := strings.Cut(section, `"]`)
		row := sync.OnceValue(func() *Model { return parseBuiltin(id, body) })
		x.ids = append(x.ids, id)
		x.rows[id] = row
		for alias := range strings.FieldsFuncSeq(lineAfter(body, "\naliases = "), isListPunctuation) {
			x.rows[alias] = row
		}
	}
	return x
}

func (x *index) find(id string) *Model {
	if row := x.rows[id]; row != nil {
		return row()
	}
	return nil
}

// parseBuiltin leaves a broken row unpriced. The tests parse every row strictly.
func parseBuiltin(id, body string) *Model {
	model := &Model{ID: id}
	row, err := decodeTOML(body)
	if err != nil || model.apply(row) != nil {
		return &Model{ID: id}
	}
	return model
}

func lineAfter(text, prefix string) string {
	_, rest, _ := strings.Cut(text, prefix)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(line)
}

func isListPunctuation(r rune) bool { return strings.ContainsRune(`[]", `, r) }
