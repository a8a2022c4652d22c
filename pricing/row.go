package pricing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	maxRate = million * Dollar
	maxFast = 100 * Dollar
)

// apply lays one row of TOML over m. What the row leaves out stays.
func (m *Model) apply(row map[string]any) error {
	var (
		aliases []string
		history []Rates
		single  Rates
	)
	err := readKeys(row, append([]key{
		{"vendor", into(&m.Vendor, asWord)},
		{"aliases", into(&aliases, listOf(asModelID))},
		{"efforts", into(&m.Efforts, listOf(asEffort))},
		{"default_effort", into(&m.DefaultEffort, asEffort)},
		{"oldest_cli", into(&m.OldestCLI, asVersion)},
		{"retires_api", into(&m.RetiresAPI, asDate)},
		{"retires_chatgpt", into(&m.RetiresChatGPT, asDate)},
		{"note", into(&m.Note, asText)},
		{"rates", into(&history, listOf(asRates))},
	}, single.keys()...))
	if err != nil {
		return err
	}
	m.Aliases = slices.Compact(slices.Sorted(slices.Values(slices.Concat(m.Aliases, aliases))))
	m.Efforts = slices.DeleteFunc(Efforts(), func(level string) bool { return !slices.Contains(m.Efforts, level) })
	if single != (Rates{}) {
		history = append(history, single)
	}
	return m.layRates(history)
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

func (r *Rates) keys() []key {
	return []key{
		{"from", into(&r.From, asDate)},
		{"above", into(&r.Above, asCount)},
		{"input", into(&r.Input, asRate)},
		{"output", into(&r.Output, asRate)},
		{"cache_read", into(&r.CacheRead, asRate)},
		{"cache_write", into(&r.CacheWriteShort, asRate)},
		{"cache_write_long", into(&r.CacheWriteLong, asRate)},
		{"fast", into(&r.Fast, asMultiplier)},
	}
}

func asRates(value any) (Rates, error) {
	var rates Rates
	row, err := asTable(value)
	if err == nil {
		err = readKeys(row, rates.keys())
	}
	return rates, err
}

func asRate(value any) (*USD, error) {
	rate, err := ParseUSD(fmt.Sprint(value))
	if err != nil || rate < 0 || rate > maxRate {
		return nil, expected("dollars per million tokens, from 0 to 1000000, such as 1.25", value)
	}
	return &rate, nil
}

func asMultiplier(value any) (float64, error) {
	factor, err := ParseUSD(fmt.Sprint(value))
	if err != nil || factor < Dollar || factor > maxFast {
		return 0, expected("a multiplier from 1 to 100", value)
	}
	return factor.Float(), nil
}

func asEffort(value any) (string, error) {
	level, err := asWord(value)
	if err != nil || !slices.Contains(Efforts(), level) {
		return "", expected("one of "+strings.Join(Efforts(), ", "), value)
	}
	return level, nil
}

func asVersion(value any) (string, error) {
	version, err := asText(value)
	if err != nil || versionNumbers(version) == nil {
		return "", expected(`a quoted version such as "2.1.280"`, value)
	}
	return version, nil
}
