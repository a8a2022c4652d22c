package config

import (
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"rig.internal/launcher/internal/config/document"
	"rig.internal/launcher/pricing"
)

// The upper bounds of numbers, far below where arithmetic on them overflows.
const (
	maxCount        = math.MaxInt32
	maxMilliseconds = 1_000_000_000_000
	maxDollars      = 1_000_000
	maxTemperature  = 2
)

// shown is the value for a message. Only a short one is quoted, since a long
// one may be a credential under the wrong key.
func (v value) shown() string {
	const longest = 20
	switch {
	case v.Kind == document.List || v.Kind == document.Object:
		return v.Kind.String()
	case len(v.Text) > longest || strings.HasPrefix(v.Text, "sk-"):
		return "the value"
	}
	return strconv.Quote(v.Text)
}

// text returns any scalar as it was written.
func (v value) text() string {
	switch {
	case v.Node == nil:
		return ""
	case v.Kind == document.List || v.Kind == document.Object:
		v.failf("is %s; make it text, in quotes", v.Kind)
	case strings.Contains(v.Text, "\x00"):
		v.failf("holds a NUL character; remove it")
	}
	return v.Text
}

func (v value) trimmed() string { return strings.TrimSpace(v.text()) }

// prose is text for a model to read, in which "#12" is more likely meant than a comment.
func (v value) prose() string {
	if v.Node != nil && v.CutAtHash {
		v.warnf(codeCutText, "is cut off at #, which starts a YAML comment; put the whole text in quotes")
	}
	return v.text()
}

func (v value) texts() []string { return readEach(v.items(), value.text) }

// name returns text that is safe as one argument, header or label.
func (v value) name() string {
	name := v.trimmed()
	if !isName(name) {
		v.failf("is not a name; use one line of up to %d bytes that does not start with -", maxNameBytes)
	}
	return name
}

const maxNameBytes = 256

func isName(name string) bool {
	return name != "" && len(name) <= maxNameBytes && name[0] != '-' && !strings.ContainsFunc(name, unicode.IsControl)
}

// oneOf returns the choice that the value names, in any spelling.
func oneOf[T ~string](v value, choices []T) T {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if sameKey(v.Text, string(choice)) {
			return choice
		}
		names[i] = string(choice)
	}
	v.failf("%s is not known; use one of %s", v.shown(), strings.Join(names, ", "))
	return ""
}

func (v value) boolean() bool {
	switch anyCase(v.Text) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0":
		return false
	}
	v.failf("%s is neither true nor false; use one of those", v.shown())
	return false
}

func (v value) whole(least, most int64) int64 {
	text := strings.TrimSpace(v.Text)
	if _, fraction, _ := strings.Cut(text, "."); len(fraction) == 3 && strings.Trim(fraction, "0123456789") == "" {
		v.failf("%s could have decimals or thousands; write a whole number with no dot", v.shown())
		return 0
	}
	number, ok := parseNumber(withoutThousands(text))
	if !ok || number != math.Trunc(number) || number < float64(least) || number > float64(most) {
		v.failf("%s does not fit; use a whole number from %d to %d, with no unit", v.shown(), least, most)
		return 0
	}
	return int64(number)
}

func (v value) count() int { return int(v.whole(0, maxCount)) }

func (v value) milliseconds() int64 {
	number := v.whole(0, maxMilliseconds)
	if looksLikeSeconds(number) {
		v.warnf(codeTimeUnit, "is in milliseconds, so %d is only %s; for %d seconds, write %d",
			number, time.Duration(number)*time.Millisecond, number, number*1000)
	}
	return number
}

// looksLikeSeconds holds for numbers such as 300, 1200 and 86400. Someone who
// means a limit of a few seconds writes a whole number of them, such as 5000.
func looksLikeSeconds(number int64) bool {
	const hour, day = 3600, 24 * 3600
	isWholeHours := number%hour == 0 && number <= day
	return number%1000 != 0 && (number < 10_000 || isWholeHours)
}

func (v value) decimal(prefix string, most int) float64 {
	number, ok := parseNumber(strings.TrimPrefix(strings.TrimSpace(v.Text), prefix))
	if !ok || number < 0 || number > float64(most) {
		v.failf("%s does not fit; use a number from 0 to %d, with a dot for decimals and no unit", v.shown(), most)
		return 0
	}
	return number
}

func (v value) dollars() pricing.USD {
	dollars := v.decimal("$", maxDollars)
	if dollars == 0 {
		return 0
	}
	return pricing.USD(max(math.Round(dollars*float64(pricing.Dollar)), 1)) // 0 would lift the limit
}

func parseNumber(text string) (float64, bool) {
	number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// withoutThousands turns "1,200,000" or "1 200 000" into digits.
func withoutThousands(text string) string {
	groups := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for i, group := range groups {
		if i == 0 && (len(group) > 3 || group[0] == '0') || i > 0 && len(group) != 3 {
			return text
		}
	}
	return strings.Join(groups, "")
}

func (v value) webAddress() string {
	address := v.trimmed()
	if strings.Contains(address, "${") {
		return address // the provider expands it, then checks it
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		v.failf("is not a web address; write it in full, starting with http:// or https://")
	}
	return address
}

func (v value) variableName() string {
	name := v.trimmed()
	if name == "" || strings.ContainsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII || r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}) {
		v.failf("is not the name of a variable; put the key in the environment and give only its name, such as MY_API_KEY")
	}
	return name
}

// variables reads an environment, in which null removes a variable.
func (v value) variables() map[string]*string {
	variables := map[string]*string{}
	for _, member := range v.members(exact) {
		switch {
		case member.Key == "" || strings.ContainsAny(member.Key, "=\x00"):
			member.failf("is not the name of a variable; make the name the key and the rest its value")
		case member.Kind == document.Null:
			variables[member.Key] = nil
		default:
			variables[member.Key] = new(member.text())
		}
	}
	return variables
}

func (v value) textsByKey() map[string]string {
	if v.unset() {
		return nil
	}
	texts := map[string]string{}
	for key, text := range v.variables() {
		if text != nil {
			texts[key] = *text
		}
	}
	return texts
}

// object returns settings that the launcher hands on without reading them.
func (v value) object() map[string]any {
	object := map[string]any{}
	for _, member := range v.members(exact) {
		object[member.Key] = member.plain()
	}
	return object
}

func (v value) plain() any {
	switch v.Kind {
	case document.Null:
		return nil
	case document.Bool:
		return v.Text == "true"
	case document.Object:
		return v.object()
	case document.List:
		list := []any{}
		for _, item := range v.items() {
			list = append(list, item.plain())
		}
		return list
	case document.Number:
		if whole, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			return whole
		}
		if number, ok := parseNumber(v.Text); ok {
			return number
		}
	}
	return v.Text
}
