package pricing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	maxRate = million * Dollar
	maxFast = 100 * Dollar
)

// row is a model as TOML states it.
type row struct {
	Vendor         string    `toml:"vendor"`
	Aliases        []string  `toml:"aliases"`
	Efforts        []string  `toml:"efforts"`
	DefaultEffort  string    `toml:"default_effort"`
	OldestCLI      any       `toml:"oldest_cli"` // a number too, so that the error can ask for quotes
	RetiresAPI     time.Time `toml:"retires_api"`
	RetiresChatGPT time.Time `toml:"retires_chatgpt"`
	Note           string    `toml:"note"`
	History        []Rates   `toml:"rates"`
	// A single set of rates may stand directly under the model.
	Rates   `toml:",squash"`
	Charges `toml:",squash"`
}

// apply lays one row of TOML over m. What the row leaves out stays.
func (m *Model) apply(table any) error {
	r := row{Vendor: m.Vendor, Efforts: m.Efforts, DefaultEffort: m.DefaultEffort, RetiresAPI: m.RetiresAPI, RetiresChatGPT: m.RetiresChatGPT, Note: m.Note}
	if err := decodeTable(table, &r); err != nil {
		return err
	}
	m.Vendor, m.Note = strings.ToLower(r.Vendor), r.Note
	m.RetiresAPI, m.RetiresChatGPT = r.RetiresAPI, r.RetiresChatGPT
	if r.Rates != (Rates{}) {
		r.History = append(r.History, r.Rates)
	}
	if r.WebSearch != nil || r.Factors != nil {
		m.Charges = r.over(m.Charges)
	}
	return cmp.Or(r.check(), m.layAliases(r.Aliases), m.layEfforts(r.Efforts, r.DefaultEffort), m.layOldestCLI(r.OldestCLI), m.layRates(r.History))
}

func (m *Model) layAliases(names []string) error {
	aliases := slices.Clone(m.Aliases)
	for i, name := range names {
		alias, err := modelID(name)
		if err != nil {
			return fmt.Errorf("aliases: item %d: %w", i+1, err)
		}
		aliases = append(aliases, alias)
	}
	slices.Sort(aliases)
	m.Aliases = slices.Compact(aliases)
	return nil
}

func (m *Model) layEfforts(written []string, byDefault string) error {
	known := Efforts()
	notKnown := func(level string) error { return expected("one of "+strings.Join(known, ", "), level) }
	levels := make([]string, len(written))
	for i, level := range written {
		levels[i] = strings.ToLower(level)
		if !slices.Contains(known, levels[i]) {
			return fmt.Errorf("efforts: item %d: %w", i+1, notKnown(level))
		}
	}
	m.Efforts = slices.DeleteFunc(Efforts(), func(level string) bool { return !slices.Contains(levels, level) })
	m.DefaultEffort = strings.ToLower(byDefault)
	if byDefault != "" && !slices.Contains(known, m.DefaultEffort) {
		return fmt.Errorf("default_effort: %w", notKnown(byDefault))
	}
	return nil
}

func (m *Model) layOldestCLI(value any) error {
	if value == nil {
		return nil
	}
	version, _ := value.(string)
	if semanticVersion(version) == "" {
		return fmt.Errorf("oldest_cli: %w", expected(`a quoted version such as "2.1.280"`, value))
	}
	m.OldestCLI = strings.TrimSpace(version)
	return nil
}

// layRates replaces the model's rates from the first new date on. Rates are
// replaced whole: one that is left out is unknown, not the old one.
func (m *Model) layRates(history []Rates) error {
	if len(history) == 0 {
		return nil
	}
	slices.SortFunc(history, func(a, b Rates) int { return cmp.Or(a.From.Compare(b.From), cmp.Compare(a.Above, b.Above)) })
	for i, rates := range history {
		sameDay := i > 0 && history[i-1].From.Equal(rates.From)
		switch {
		case rates.Input == nil || rates.Output == nil:
			return errors.New("rates need both `input` and `output`: new rates inherit nothing from old ones")
		case rates.Above > 0 && !sameDay:
			return errors.New("rates with `above` need base rates with the same `from`")
		case sameDay && (rates.Above == 0 || history[i-1].Above > 0):
			return errors.New("one `from` date takes one set of base rates and at most one with `above`")
		}
	}
	earlier := slices.DeleteFunc(slices.Clone(m.Rates), func(old Rates) bool { return !old.From.Before(history[0].From) })
	m.Rates = slices.Concat(earlier, history)
	return nil
}
