package pricing

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
)

// maxNesting bounds the brackets and dots of one line. The TOML parser's cost
// grows with the square of a key's depth.
const maxNesting = 200

func decodeTOML(text string) (map[string]any, error) {
	if err := checkNesting(text); err != nil {
		return nil, err
	}
	var document map[string]any
	_, err := toml.Decode(text, &document)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return nil, fmt.Errorf("line %d is not valid TOML: %s", syntax.Position.Line, syntax.Message)
	}
	return document, err
}

func checkNesting(text string) error {
	open, number := 0, 0
	for line := range strings.Lines(text) {
		number++
		opened := strings.Count(line, "{") + strings.Count(line, "[")
		if open+opened+strings.Count(line, ".") > maxNesting {
			return fmt.Errorf("line %d is nested too deeply; write one set of rates a line", number)
		}
		open = max(0, open+opened-strings.Count(line, "}")-strings.Count(line, "]"))
	}
	return nil
}

// key is one key that a TOML table may have, and where its value goes.
type key struct {
	name string
	read func(value any) error
}

func into[T any](target *T, convert func(any) (T, error)) func(any) error {
	return func(value any) (err error) {
		*target, err = convert(value)
		return err
	}
}

// readKeys refuses an unknown key: a misspelt rate must not pass for a missing one.
func readKeys(table map[string]any, keys []key) error {
	spelling := make([]string, len(keys))
	for _, name := range slices.Sorted(maps.Keys(table)) {
		folded := foldKey(name)
		i := slices.IndexFunc(keys, func(k key) bool { return k.name == name })
		if i < 0 {
			i = slices.IndexFunc(keys, func(k key) bool { return foldKey(k.name) == folded })
		}
		if i < 0 {
			return unknownKey(name, table[name], keys)
		}
		if spelling[i] != "" {
			return fmt.Errorf("%q and %q are the same key; keep one", spelling[i], name)
		}
		spelling[i] = name
		if err := keys[i].read(table[name]); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// foldKey makes cache_read, cache-read and cacheRead one key.
func foldKey(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(name), "_", ""), "-", ""))
}

func unknownKey(name string, value any, keys []key) error {
	if _, isTable := value.(map[string]any); isTable {
		return fmt.Errorf(`unknown table %q; a model's heading is [models."gpt-6.1-sol"], with the quotes`, name)
	}
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return fmt.Errorf("unknown key %q; the keys here are %s", name, strings.Join(names, ", "))
}

func expected(what string, got any) error {
	return fmt.Errorf("expected %s, not %.40q", what, fmt.Sprint(got))
}

func asTable(value any) (map[string]any, error) {
	table, ok := value.(map[string]any)
	if !ok {
		return nil, expected("a table of keys", value)
	}
	return table, nil
}

func asText(value any) (string, error) {
	text, ok := value.(string)
	if !ok {
		return "", expected("quoted text", value)
	}
	return strings.TrimSpace(text), nil
}

func asWord(value any) (string, error) {
	text, err := asText(value)
	return strings.ToLower(text), err
}

func asCount(value any) (int64, error) {
	text := strings.TrimSpace(fmt.Sprint(value))
	count, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64)
	if err != nil || count < 0 {
		return 0, expected("a whole number", value)
	}
	return count, nil
}

// asDate returns midnight UTC, whatever the machine's zone.
func asDate(value any) (time.Time, error) {
	text := fmt.Sprint(value)
	if date, ok := value.(time.Time); ok {
		text = date.Format(time.DateOnly)
	}
	date, err := time.Parse(time.DateOnly, strings.TrimSpace(text))
	if err != nil {
		return time.Time{}, expected("a date such as 2026-12-25", value)
	}
	return date, nil
}

// listOf reads an array, an array of tables, or one bare item.
func listOf[T any](convert func(any) (T, error)) func(any) ([]T, error) {
	return func(value any) ([]T, error) {
		var items []any
		switch value := value.(type) {
		case []any:
			items = value
		case []map[string]any:
			for _, table := range value {
				items = append(items, table)
			}
		default:
			items = []any{value}
		}
		list := make([]T, len(items))
		for i, item := range items {
			var err error
			if list[i], err = convert(item); err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
		}
		return list, nil
	}
}
