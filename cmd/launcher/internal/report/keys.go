package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"rig.internal/launcher/usage"
)

const (
	spentModel  = "spentModel"
	labelPrefix = "label."
)

// key is something that runs are grouped by.
type key struct {
	name string
	of   func(*usage.Event) string // nil for spentModel, of which a run can have several
	// column is that of the outcomes which gives the values.
	column string
	// literal values are JSON numbers or booleans.
	literal bool
	// period values are spans of time, which sort in its order.
	period bool
	// byAttempt values are each attempt's own, so that a run can have several.
	byAttempt bool
	// values are all that it can be besides empty, if they are few.
	values []string
}

func textsOf[S ~string](values ...S) (texts []string) {
	for _, value := range values {
		texts = append(texts, string(value))
	}
	return texts
}

func fixedKeys() []key {
	return []key{
		{name: "agent", of: func(e *usage.Event) string { return e.AgentID }},
		{name: "repo", of: func(e *usage.Event) string { return e.Repo }},
		{name: "issue", of: func(e *usage.Event) string { return strconv.Itoa(e.IssueNumber) }, literal: true},
		{name: "task", of: func(e *usage.Event) string { return e.Task }},
		{name: "run", of: func(e *usage.Event) string { return e.RunID }},
		{name: "category", of: func(e *usage.Event) string { return e.Category }},
		{name: "hop", of: func(e *usage.Event) string { return e.Hop }},
		{name: "provider", of: func(e *usage.Event) string { return e.Provider }},
		{name: "model", of: func(e *usage.Event) string { return e.Model }},
		{name: "requestedModel", of: func(e *usage.Event) string { return e.RequestedModel }},
		{name: spentModel},
		{name: "effort", of: func(e *usage.Event) string { return e.Effort }},
		{name: "profile", of: func(e *usage.Event) string { return e.Profile }},
		{name: "fallback", of: func(e *usage.Event) string { return strconv.FormatBool(e.Fallback) }, literal: true},
		{name: "fallbackReason", of: func(e *usage.Event) string { return e.FallbackReason }},
		{name: "outcome", of: func(e *usage.Event) string { return string(e.Outcome) }, values: textsOf(
			usage.Completed, usage.Failed, usage.Stopped, usage.Canceled, usage.Interrupted)},
		{name: "billing", of: func(e *usage.Event) string { return string(e.Billing) }, values: textsOf(
			usage.Subscription, usage.Metered, usage.SelfHosted, usage.UnknownBilling)},
		{name: "reason", of: func(e *usage.Event) string { return e.Reason }},
		{name: "resumed", of: func(e *usage.Event) string { return strconv.FormatBool(e.Resumed) }, literal: true},
		{name: "configHash", of: func(e *usage.Event) string { return e.ConfigHash }},
		{name: "longContext", of: func(e *usage.Event) string { return strconv.FormatBool(e.LongContext) }, literal: true},
		{name: "round", of: func(e *usage.Event) string { return strconv.Itoa(e.Round) }, literal: true},
		{name: "session", of: func(e *usage.Event) string { return e.SessionID }},
		{name: "account", of: func(e *usage.Event) string { return lastAttempt(e).Account }, byAttempt: true},
		{name: "route", of: func(e *usage.Event) string { return lastAttempt(e).Route }, byAttempt: true},
		{name: "parentRunId", of: func(e *usage.Event) string { return e.ParentRunID }},
		{name: "experiment", of: func(e *usage.Event) string { return e.Experiment }},
		{name: "arm", of: func(e *usage.Event) string { return e.Arm }},
		{name: "week", of: weekOf, period: true},
		{name: "day", of: func(e *usage.Event) string { return e.Timestamp.UTC().Format(time.DateOnly) }, period: true},
		{name: "hour", of: func(e *usage.Event) string { return e.Timestamp.UTC().Format("2006-01-02T15") }, period: true},
	}
}

func weekOf(event *usage.Event) string {
	year, week := event.Timestamp.UTC().ISOWeek()
	return fmt.Sprintf("%d-W%02d", year, week)
}

// KeyNames lists what --by takes.
func KeyNames() []string { return append(namesOf(fixedKeys()), labelPrefix+"K") }

func namesOf(keys []key) []string {
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	return names
}

// keyNamed returns a key with no name if there is none such.
func keyNamed(name string) key {
	if k, found := outcomeKeyNamed(name); found {
		return k
	}
	if n := len(labelPrefix); len(name) > n && strings.EqualFold(name[:n], labelPrefix) {
		return key{name: labelPrefix + name[n:], of: func(e *usage.Event) string { return e.RunLabels[name[n:]] }}
	}
	for _, k := range fixedKeys() {
		if fold(k.name) == fold(name) || fold(k.name)+"id" == fold(name) { // as the event spells runId, agentId and sessionId
			return k
		}
	}
	return key{}
}

func parseKeys(names []string) ([]key, error) {
	var keys []key
	for name := range strings.SplitSeq(strings.Join(names, ","), ",") {
		if name = strings.TrimSpace(name); name == "" {
			continue
		}
		k := keyNamed(name)
		if k.name == "" {
			return nil, fmt.Errorf("--by %q is unknown; use any of %s", name, strings.Join(KeyNames(), ", "))
		}
		if !slices.Contains(namesOf(keys), k.name) {
			keys = append(keys, k)
		}
	}
	if len(keys) == 0 {
		keys = []key{keyNamed("model"), keyNamed("effort")}
	}
	return keys, nil
}

// show words a value for people.
func (k key) show(value string) string {
	switch {
	case k.name == "effort" && value == "":
		return "(unknown)"
	case value == "", k.literal && value == "0":
		return "(none)"
	}
	return value
}

func showAll(keys []key, values []string) []string {
	shown := make([]string, len(keys))
	for i, k := range keys {
		shown[i] = k.show(values[i])
	}
	return shown
}

// appendID appends an encoding of value that no list of other values shares.
func appendID(id []byte, value string) []byte {
	return append(append(strconv.AppendInt(id, int64(len(value)), 10), ':'), value...)
}

// idOf is the same only for the same values.
func idOf(values []string) string {
	var id []byte
	for _, value := range values {
		id = appendID(id, value)
	}
	return string(id)
}
