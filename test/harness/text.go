package harness

import (
	"slices"
	"strings"
)

// AssertContains checks that text has each of the parts.
func AssertContains(t T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %.2000s", part, text)
		}
	}
}

// AssertWarns checks that one of a result's warnings has all the words.
func AssertWarns(t T, result Result, words ...string) {
	t.Helper()
	hasAll := func(warning string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(warning, word) })
	}
	if !slices.ContainsFunc(result.Warnings, hasAll) {
		t.Errorf("no warning has %q: %q", words, result.Warnings)
	}
}
