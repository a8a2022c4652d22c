package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
)

// decimal is a whole number in base 10: an int flag would read 042 as 34.
type decimal int

func (d *decimal) String() string { return strconv.Itoa(int(*d)) }

func (*decimal) Type() string { return "int" }

func (d *decimal) Set(text string) error {
	number, err := parseDecimal(strings.TrimPrefix(text, "#"))
	*d = decimal(number)
	return err
}

func parseDecimal(text string) (int, error) {
	number, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("use a whole number")
	}
	return number, nil
}

func parseDollars(text string) (pricing.USD, error) {
	dollars, err := pricing.ParseUSD(strings.TrimPrefix(text, "$"))
	if err == nil && dollars == 0 && strings.ContainsAny(text, "123456789") {
		return 0, errors.New("it rounds to 0, which is no limit; use more")
	}
	return dollars, err
}

func parseSwitch(text string) (bool, error) {
	isOn, err := strconv.ParseBool(text)
	if err != nil {
		return false, errors.New("use true or false")
	}
	return isOn, nil
}

// parseSchemaPath refuses what an unset shell variable leaves, as the reply would then go unchecked.
func parseSchemaPath(text string) (string, error) {
	if text == "" || text == "-" || strings.HasPrefix(text, "{") {
		return "", errors.New("give the path of a file that holds the schema")
	}
	return text, nil
}

func parseMilliseconds(text string) (int64, error) {
	duration, err := time.ParseDuration(text)
	if err != nil || duration != 0 && duration < time.Millisecond {
		return 0, errors.New("use a time with its unit, such as 90s, 45m or 1h30m")
	}
	return duration.Milliseconds(), nil
}

// optional is a flag whose value stays nil unless it is given, since a zero means something too.
type optional[T any] struct {
	value **T
	parse func(string) (T, error)
	text  string
}

func optionalFlag[T any](value **T, parse func(string) (T, error)) *optional[T] {
	return &optional[T]{value: value, parse: parse}
}

func (o *optional[T]) String() string { return o.text }

func (*optional[T]) Type() string { return fmt.Sprintf("%T", *new(T)) }

func (o *optional[T]) Set(text string) error {
	value, err := o.parse(text)
	*o.value, o.text = &value, text
	return err
}
