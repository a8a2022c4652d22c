package providertest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"rig.internal/launcher/provider"
)

// History reads a session, checks what holds for the steps of any, and gives a line for
// each, such as `tool Bash(make) failed: no rule`. A sub-agent's own steps are indented.
func History(tb testing.TB, reader provider.Provider, request provider.Request, id string) (lines []string, err error) {
	tb.Helper()
	var steps []provider.Step
	byID := map[string]provider.Step{}
	err = reader.(provider.SessionReader).ReadSession(tb.Context(), request, id, func(step provider.Step) {
		if _, repeated := byID[step.ID]; repeated || step.ID == "" || step.Start.IsZero() || step.End.Before(step.Start) {
			tb.Errorf("a step has a bad id or time: %+v", step)
		}
		steps, byID[step.ID] = append(steps, step), step
	})
	for _, step := range steps {
		depth := 0
		for parent := step.Parent; parent != ""; parent = byID[parent].Parent {
			depth++
			if byID[parent].Kind != provider.AgentStep {
				tb.Errorf("a step's parent is no sub-agent: %+v", step)
			}
		}
		lines = append(lines, strings.Repeat("  ", depth)+describe(step))
	}
	return lines, err
}

func describe(step provider.Step) string {
	line := string(step.Kind)
	if step.Tool != (provider.ToolCall{}) {
		line += fmt.Sprintf(" %s(%s)", step.Tool.Name, step.Tool.Input)
	}
	if step.Failed {
		line += " failed"
	}
	if step.Unfinished {
		line += " unfinished"
	}
	if text := cmp.Or(step.Words, strings.TrimSpace(step.Output)); text != "" {
		line += ": " + text
	}
	return line
}

// AssertLines compares lines with patterns, in which "…" stands for any text.
func AssertLines(tb testing.TB, lines []string, patterns ...string) {
	tb.Helper()
	lines = slices.Clone(lines)
	for i, pattern := range patterns[:min(len(lines), len(patterns))] {
		if regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*") + `$`).MatchString(lines[i]) {
			lines[i] = pattern
		}
	}
	if diff := gocmp.Diff(patterns, lines); diff != "" {
		tb.Errorf("the steps (-want +got):\n%s", diff)
	}
}

// BenchmarkHistory reads a session of so many bytes, and also reports the CPU time, which a busy machine changes little.
func BenchmarkHistory(b *testing.B, reader provider.SessionReader, request provider.Request, id string, size int) {
	b.SetBytes(int64(size))
	b.ReportAllocs()
	before := cpuTime()
	for b.Loop() {
		if err := reader.ReadSession(b.Context(), request, id, func(provider.Step) {}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric((cpuTime()-before).Seconds()/float64(b.N), "cpu-s/op")
}

func cpuTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}
