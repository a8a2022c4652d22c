package main

import (
	"strings"
	"testing"
	"time"
)

// FuzzFlagValues holds that a number is read in base 10, and that no limit shrinks to 0, which means none.
func FuzzFlagValues(f *testing.F) {
	for _, text := range []string{"#042", "$1.50", "0.0000000001", "1h30m", "0", "999us", "-1s"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var number decimal
		if number.Set(text) == nil && strings.TrimLeft(number.String(), "-0") != strings.TrimLeft(text, "#+-0") {
			t.Errorf("the number is %d", number)
		}
		if dollars, err := parseDollars(text); err == nil && dollars == 0 && strings.ContainsAny(text, "123456789") {
			t.Error("an amount became no limit")
		}
		exact, _ := time.ParseDuration(text)
		ms, err := parseMilliseconds(text)
		keepsZero := (ms == 0) == (exact == 0)
		isNear := (exact - time.Duration(ms)*time.Millisecond).Abs() < time.Millisecond
		if err == nil && (ms < 0 || !keepsZero || !isNear) {
			t.Errorf("the time is %d ms", ms)
		}
	})
}
