package pricing

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/BurntSushi/toml"
	"github.com/go-viper/mapstructure/v2"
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

// decodeTable stores a TOML table in a struct, whose tags are the keys. A field
// whose key is absent keeps its value. The TOML library could not do this step:
// it takes cacheRead for an unknown key, and either one of input and Input.
func decodeTable(table, into any) error {
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result:               into,
		TagName:              "toml",
		IgnoreUntaggedFields: true,
		MatchName:            sameKey,
		DecodeHook:           convert,
		WeaklyTypedInput:     true, // one item may stand for a list
		ZeroFields:           true, // a list is replaced, as the old one may be shared
	})
	if err != nil {
		return err
	}
	err = decoder.Decode(table)
	first, ok := errors.AsType[*mapstructure.DecodeError](err)
	switch {
	case !ok:
		return err
	case first.Name() == "":
		return first.Unwrap()
	}
	return fmt.Errorf("%s: %w", first.Name(), first.Unwrap())
}

// convert reads a value as the type of its field.
func convert(_, field reflect.Type, value any) (any, error) {
	switch reflect.Zero(field).Interface().(type) {
	case USD:
		return asRate(value)
	case float64:
		return asMultiplier(value)
	case int64:
		return asCount(value)
	case time.Time:
		return asDate(value)
	case string:
		return asText(value)
	}
	if field.Kind() != reflect.Struct && field.Kind() != reflect.Map {
		return value, nil
	}
	table, isTable := value.(map[string]any)
	switch {
	case !isTable:
		return nil, expected("a table of keys", value)
	case field.Kind() == reflect.Struct:
		return table, checkKeys(table, field)
	}
	return table, nil
}

// checkKeys refuses an unknown key: a misspelt rate must not pass for a missing one.
func checkKeys(table map[string]any, structure reflect.Type) error {
	var known []string
	for _, field := range reflect.VisibleFields(structure) {
		if key := field.Tag.Get("toml"); key != "" && !field.Anonymous {
			known = append(known, key)
		}
	}
	written := map[int]string{}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		i := slices.IndexFunc(known, func(key string) bool { return sameKey(name, key) })
		_, isTable := table[name].(map[string]any)
		switch {
		case i < 0 && isTable:
			return fmt.Errorf(`unknown table %q; a model's heading is [models."gpt-6.1-sol"], with the quotes`, name)
		case i < 0:
			return fmt.Errorf("unknown key %q; the keys here are %s", name, strings.Join(known, ", "))
		case written[i] != "":
			return fmt.Errorf("%q and %q are the same key; keep one", written[i], name)
		}
		written[i] = name
	}
	return nil
}

// sameKey makes cache_read, cache-read and cacheRead one key.
func sameKey(written, known string) bool {
	written = strings.ReplaceAll(strings.ReplaceAll(strings.TrimSpace(written), "-", ""), "_", "")
	return strings.EqualFold(written, strings.ReplaceAll(known, "_", ""))
}

func expected(what string, got any) error {
	return fmt.Errorf("expected %s, not %.40q", what, fmt.Sprint(got))
}

func asText(value any) (string, error) {
	text, ok := value.(string)
	if !ok {
		return "", expected("quoted text", value)
	}
	return strings.TrimSpace(text), nil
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

// asRate also reads a fee and a factor.
func asRate(value any) (USD, error) {
	rate, err := ParseUSD(fmt.Sprint(value))
	if err != nil || rate < 0 || rate > maxRate {
		return 0, expected("dollars per million tokens, from 0 to 1000000, such as 1.25", value)
	}
	return rate, nil
}

func asMultiplier(value any) (float64, error) {
	factor, err := ParseUSD(fmt.Sprint(value))
	if err != nil || factor < Dollar || factor > maxFast {
		return 0, expected("a multiplier from 1 to 100", value)
	}
	return factor.Float(), nil
}
