package report

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

const cent = pricing.Dollar / 100

func noon(dayOfDecember int) time.Time {
	return time.Date(2026, 12, dayOfDecember, 12, 0, 0, 0, time.UTC)
}

// run is a completed, metered run of one attempt, as the changes leave it.
func run(id, model, effort string, cost pricing.USD, changes ...func(*usage.Event)) usage.Event {
	used := usage.ModelUsage{Model: model, Counts: usage.Counts{InputTokens: 1000, OutputTokens: 100}, CostUSD: cost}
	event := usage.Event{
		Type: usage.EventType, SchemaVersion: usage.SchemaVersion, EventID: "event-" + id, RunID: id, Timestamp: noon(10),
		Hop: "main", Model: model, Effort: effort, Outcome: usage.Completed, Billing: usage.Metered, PricingVersion: "old",
		Hops: []usage.Attempt{{Outcome: usage.Completed, Billing: usage.Metered, Turns: 1, Usage: []usage.ModelUsage{used}}},
	}
	for _, change := range changes {
		change(&event)
	}
	event.Sum()
	return event
}

func unpriced(e *usage.Event) { e.Hops[0].Usage[0].Unpriced = true }

func jsonLines(events ...usage.Event) string {
	var out strings.Builder
	for _, event := range events {
		line, _ := json.Marshal(event)
		fmt.Fprintf(&out, "%s\n", line)
	}
	return out.String()
}

func writeFile(tb testing.TB, name, content string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

func render(t *testing.T, input string, options Options) string {
	t.Helper()
	options.Files, options.Stdin = append(options.Files, "-"), strings.NewReader(input)
	report, err := Build(options)
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := report.Write(&out, func(string) {}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

type figures map[string]any

// pick gives some fields in one line, for a comparison that reads at a glance.
func (f figures) pick(names string) string {
	var values []string
	for name := range strings.FieldsSeq(names) {
		values = append(values, fmt.Sprint(f[name]))
	}
	return strings.Join(values, " ")
}

type document struct {
	Rows     []figures
	Total    figures
	Outcomes struct{ Cells, Unmatched []figures }
	Input    figures
	Notes    []string
}

func compute(t *testing.T, input string, options Options) document {
	t.Helper()
	options.Format = "json"
	decoder := json.NewDecoder(strings.NewReader(render(t, input, options)))
	decoder.UseNumber()
	var d document
	if err := decoder.Decode(&d); err != nil {
		t.Fatal(err)
	}
	return d
}

func wantRows(t *testing.T, rows []figures, names string, want ...string) {
	t.Helper()
	var got []string
	for _, row := range rows {
		got = append(got, row.pick(names))
	}
	if a, b := strings.Join(got, "\n"), strings.Join(want, "\n"); a != b {
		t.Errorf("%s:\n%s\nwant:\n%s", names, a, b)
	}
}

func (d document) wantNote(t *testing.T, part string) {
	t.Helper()
	if !strings.Contains(strings.Join(d.Notes, "\n"), part) {
		t.Errorf("no note has %q: %q", part, d.Notes)
	}
}
