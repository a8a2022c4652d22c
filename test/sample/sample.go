// Package sample makes up a fleet's events and their outcomes, for tests,
// benchmarks and the report's screenshot. No figure in them was measured.
package sample

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

const days = 28

// setting is a model and effort, with how often it is used, how much it reads
// and writes, and how often its work is merged.
type setting struct {
	model, effort       string
	weight, size, merge float64
}

func settings() []setting {
	return []setting{
		{"claude-sonnet-5-5", "medium", 0.30, 0.8, 0.62},
		{"claude-sonnet-5-5", "high", 0.20, 1.4, 0.73},
		{"claude-opus-5-5", "medium", 0.18, 0.9, 0.78},
		{"claude-opus-5-5", "high", 0.17, 1.4, 0.86},
		{"claude-opus-5-5", "max", 0.005, 2.4, 0.88},
		{"gpt-6.1-sol", "low", 0.005, 0.5, 0.5},
		{"gpt-6.1-sol", "high", 0.14, 1.8, 0.75},
	}
}

type fleet struct {
	*rand.Rand
	table *pricing.Table
}

// Write writes the same runs each time: JSON Lines to events, and CSV for four
// in five of them to outcomes.
func Write(runs int, events, outcomes io.Writer) error {
	table, err := pricing.Load("")
	if err != nil {
		return err
	}
	f := fleet{Rand: rand.New(rand.NewPCG(7, 25)), table: table}
	eventsOut, outcomesOut := bufio.NewWriter(events), bufio.NewWriter(outcomes)
	fmt.Fprintln(outcomesOut, "runId,merged,review rounds")
	for n := range runs {
		event, served := f.run(n)
		if err := json.MarshalWrite(eventsOut, event); err != nil {
			return err
		}
		fmt.Fprintln(eventsOut)
		if n%5 != 4 {
			fmt.Fprintf(outcomesOut, "%s,%t,%d\n", event.RunID, f.Float64() < served.merge, 1+int(f.ExpFloat64()*(1.6-served.merge)))
		}
	}
	if err := eventsOut.Flush(); err != nil {
		return err
	}
	return outcomesOut.Flush()
}

func (f fleet) run(n int) (*usage.Event, setting) {
	all := settings()
	asked, left := all[0], f.Float64()
	for _, asked = range all {
		if left -= asked.weight; left < 0 {
			break
		}
	}
	event := &usage.Event{
		Type: usage.EventType, SchemaVersion: usage.SchemaVersion, Timestamp: f.moment(),
		EventID: fmt.Sprintf("00000000-0000-7000-8000-%012d", n), RunID: fmt.Sprintf("run-%07d", n), Task: fmt.Sprintf("task-%d", n/2),
		AgentID: fmt.Sprintf("agent-%d", f.IntN(6)), Repo: "example/shop", IssueNumber: 1 + n/3, Category: "work",
		RunLabels: map[string]string{"team": []string{"web", "data"}[n%2]}, ConfigHash: "0123456789ab",
		RequestedModel: asked.model, RequestedEffort: asked.effort, Outcome: usage.Completed,
		SessionID: fmt.Sprintf("00000000-0000-4000-8000-%012d", n), PricingVersion: f.table.Version(),
	}
	served := asked
	if f.table.Vendor(asked.model) == pricing.Anthropic && f.Float64() < 0.11 {
		failed := f.attempt(asked, 0.3, event.Timestamp)
		failed.Outcome = usage.Failed
		failed.Reason = []string{"quota", "overloaded", "rate_limit", "timeout", "stalled"}[min(int(f.ExpFloat64()*1.2), 4)]
		served = all[len(all)-1]
		event.Hops, event.Fallback, event.Substituted, event.FallbackReason = append(event.Hops, failed), true, true, failed.Reason
	}
	last := f.attempt(served, 1, event.Timestamp)
	if f.Float64() < 0.04 {
		last.Outcome, last.Reason = usage.Stopped, "max_turns"
	}
	event.Hops = append(event.Hops, last)
	event.Hop, event.Provider, event.Model, event.Effort, event.Billing = last.Name, last.Provider, last.Model, last.Effort, last.Billing
	event.RequestedProvider, event.Outcome, event.Reason, event.DurationMs = event.Hops[0].Provider, last.Outcome, last.Reason, last.DurationMs
	event.Sum()
	return event, served
}

// moment falls in four weeks that grow busier and are quiet at weekends.
func (f fleet) moment() time.Time {
	start := time.Date(2026, time.November, 23, 0, 0, 0, 0, time.UTC)
	for {
		part := f.Float64()
		moment := start.Add(time.Duration(part*days*24*3600) * time.Second)
		chance := 0.6 + 0.4*part
		if day := moment.Weekday(); day == time.Saturday || day == time.Sunday {
			chance *= 0.3
		}
		if f.Float64() < chance {
			return moment
		}
	}
}

func (f fleet) attempt(s setting, share float64, on time.Time) usage.Attempt {
	size := s.size * share * math.Exp(f.NormFloat64()*0.5)
	call := func(model string, size float64) usage.Call {
		tokens := pricing.Tokens{Input: int64(9e3 * size), Output: int64(14e3 * size), CacheRead: int64(9e5 * size), CacheWriteShort: int64(6e4 * size)}
		return usage.Call{Model: model, Tokens: tokens, Summed: true}
	}
	attempt := usage.Attempt{
		Name: "codex-cli", Provider: "codex-cli", CLIVersion: "0.177.3", Model: s.model, Effort: s.effort,
		Outcome: usage.Completed, Billing: usage.Metered, Turns: 1 + int(22*size), DurationMs: int64(21e4 * size),
	}
	calls := []usage.Call{call(s.model, size)}
	if f.table.Vendor(s.model) == pricing.Anthropic {
		attempt.Name, attempt.Provider, attempt.CLIVersion, attempt.Billing = "claude-cli", "claude-cli", "2.1.358", usage.Subscription
		if f.Float64() < 0.4 {
			calls = append(calls, call("claude-haiku-4-5", size*0.6))
		}
	}
	attempt.Usage = usage.Price(f.table, on, attempt.Billing, calls)
	return attempt
}
