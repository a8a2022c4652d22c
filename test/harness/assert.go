package harness

import (
	"fmt"
	"slices"
	"strings"

	"rig.internal/launcher/usage"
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

// AssertAttempts checks an event's attempts, written as "name:outcome/reason".
func AssertAttempts(t T, event usage.Event, want string) {
	t.Helper()
	var words []string
	for _, attempt := range event.Hops {
		words = append(words, strings.TrimSuffix(fmt.Sprintf("%s:%s/%s", attempt.Name, attempt.Outcome, attempt.Reason), "/"))
	}
	if got := strings.Join(words, " "); got != want {
		t.Fatalf("the attempts are %s\nwant %s", got, want)
	}
}
