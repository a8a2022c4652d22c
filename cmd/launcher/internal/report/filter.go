package report

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rig.internal/launcher/usage"
)

// Filter is the conditions of --where. Its zero value holds every run.
type Filter struct {
	given        []string
	conditions   []condition
	withOutcomes bool
}

// condition wants a key to have one of some values, or none of them.
type condition struct {
	key     key
	negated bool
	values  []string
	// needles are the values, if a matching line is sure to have one as it is.
	needles [][]byte
}

// UnknownKeyError is a condition on a key that the filter does not have.
type UnknownKeyError struct {
	Name  string
	Known []string
}

func (e *UnknownKeyError) Error() string {
	return fmt.Sprintf("the key %q is unknown; use any of %s", e.Name, strings.Join(e.Known, ", "))
}

// String and Type make a Filter the value of a flag.
func (f *Filter) String() string { return strings.Join(f.given, " ") }

// Type is the flag's type.
func (*Filter) Type() string { return "stringArray" }

// Set adds a condition, K=V or K!=V.
func (f *Filter) Set(text string) error {
	name, value, found := strings.Cut(text, "=")
	name, negated := strings.CutSuffix(name, "!")
	if !found || strings.HasPrefix(value, "=") {
		return errors.New("write KEY=VALUE or KEY!=VALUE, such as outcome=failed")
	}
	k := keyNamed(strings.TrimSpace(name))
	if k.name == "" {
		return &UnknownKeyError{Name: name, Known: KeyNames()}
	}
	if k.column != "" && !f.withOutcomes {
		return errNeedsOutcomes(k)
	}
	value, err := k.parse(strings.TrimSpace(value))
	if err != nil {
		return err
	}
	f.given = append(f.given, text)
	i := slices.IndexFunc(f.conditions, func(c condition) bool { return c.key.name == k.name && c.negated == negated })
	if i < 0 {
		i, f.conditions = len(f.conditions), append(f.conditions, condition{key: k, negated: negated})
	}
	c := &f.conditions[i]
	c.values, c.needles = append(c.values, value), nil
	if !negated && k.column == "" && !k.literal && !k.period && !slices.ContainsFunc(c.values, MayDifferInJSON) {
		for _, value := range c.values {
			c.needles = append(c.needles, []byte(value+`"`))
		}
	}
	return nil
}

// MayDifferInJSON is false for a value that is found in a line of JSON by its own bytes.
func MayDifferInJSON(value string) bool {
	return value == "" || strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\<>&`, r) })
}

// parse returns a value as the key gives it, and refuses one that no run can have.
func (k key) parse(value string) (string, error) {
	if k.values != nil && value != "" && !slices.Contains(k.values, value) {
		return "", fmt.Errorf("%s is one of %s", k.name, strings.Join(k.values, ", "))
	}
	if !k.literal && !k.period {
		return value, nil
	}
	switch zero := k.of(&usage.Event{}); {
	case k.period && shapeOf(value) != shapeOf(k.of(&usage.Event{Timestamp: dateOf("2026-12-25")})):
		return "", fmt.Errorf("write a %s as %s", k.name, k.of(&usage.Event{Timestamp: dateOf("2026-12-25")}))
	case k.period:
		return value, nil
	case value == "":
		return zero, nil
	case zero == "false":
		if yes, err := strconv.ParseBool(value); err == nil {
			return strconv.FormatBool(yes), nil
		}
		return "", fmt.Errorf("%s is true or false", k.name)
	}
	number, err := strconv.Atoi(strings.TrimPrefix(value, "#"))
	if err != nil {
		return "", fmt.Errorf("%s is a whole number", k.name)
	}
	return strconv.Itoa(number), nil
}

// shapeOf makes all digits alike.
func shapeOf(text string) string {
	return strings.Map(func(r rune) rune {
		if r >= '0' && r <= '9' {
			return '0'
		}
		return r
	}, text)
}

// IsEmpty says that there is no condition.
func (f *Filter) IsEmpty() bool { return len(f.conditions) == 0 }

// Holds says whether a run meets every condition: one on an attempt's own key, by any attempt that ran.
func (f *Filter) Holds(event *usage.Event) bool { return f.narrow(event) != nil }

// narrow returns the run with only the attempts that meet every condition, or nil if none does.
func (f *Filter) narrow(event *usage.Event) *usage.Event {
	fails := func(part *usage.Event) bool {
		return slices.ContainsFunc(f.conditions, func(c condition) bool { return c.matches(part) == c.negated })
	}
	if !slices.ContainsFunc(f.conditions, func(c condition) bool { return c.key.byAttempt }) || len(event.Hops) < 2 {
		if fails(event) {
			return nil
		}
		return event
	}
	ran := attemptsThatRan(event)
	held := slices.DeleteFunc(slices.Clone(ran), func(attempt usage.Attempt) bool { return fails(withAttempts(event, attempt)) })
	switch {
	case len(held) == 0 && (len(ran) > 0 || fails(event)):
		return nil
	case len(held) == len(ran):
		return event
	}
	return withAttempts(event, held...)
}

// allows says whether the conditions on one key let a value through.
func (f *Filter) allows(name, value string) bool {
	return !slices.ContainsFunc(f.conditions, func(c condition) bool { return c.key.name == name && slices.Contains(c.values, value) == c.negated })
}

func (c condition) matches(event *usage.Event) bool {
	if c.key.of != nil {
		return slices.Contains(c.values, c.key.of(event))
	}
	models := modelsOf(event)
	if len(models) == 0 {
		models = []string{""}
	}
	return slices.ContainsFunc(models, func(model string) bool { return slices.Contains(c.values, model) })
}

// MayHold is false for a ledger's line that surely does not hold. It is far quicker than decoding.
func (f *Filter) MayHold(line []byte) bool {
	return !slices.ContainsFunc(f.conditions, func(c condition) bool {
		return c.needles != nil && !slices.ContainsFunc(c.needles, func(needle []byte) bool { return bytes.Contains(line, needle) })
	})
}

func (f *Filter) flags() (flags []string) {
	for _, text := range f.given {
		flags = append(flags, "--where", text)
	}
	return flags
}

// clause follows a count of runs.
func (f *Filter) clause() string {
	if f.IsEmpty() {
		return ""
	}
	return " where " + f.String()
}
