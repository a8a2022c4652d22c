package metrics

import (
	"slices"
	"strconv"
	"strings"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// Limits that keep a ledger of years, or a caller that invents model names,
// from flooding Prometheus. What is past them is counted as "other".
const (
	maxValueBytes     = 128
	maxValuesPerLabel = 100
	maxSeries         = 2000 // of one counter
	overflow          = "other"
)

// counter is a metric that sums the ledger. Its first label is the agent.
type counter struct {
	name, help string
	labels     []string
	dollars    bool // the sums are pricing.USD
}

var (
	runs = &counter{name: "runs_total", help: "Runs, by the last hop that ran.",
		labels: []string{"agent", "hop", "provider", "model", "effort", "outcome", "fallback"}}
	failures = &counter{name: "run_failures_total", help: "Runs that failed.",
		labels: []string{"agent", "reason"}}
	attempts = &counter{name: "attempts_total", help: "Hops tried or skipped.",
		labels: []string{"agent", "hop", "model", "outcome", "reason"}}
	fallbacks = &counter{name: "fallbacks_total", help: "Moves from a hop that did not serve to the next one that ran.",
		labels: []string{"agent", "from", "to", "reason"}}
	tokens = &counter{name: "tokens_total", help: "Tokens, by the model that consumed them.",
		labels: []string{"agent", "provider", "model", "type"}}
	cost = &counter{name: "cost_usd_total", help: "Cost at API prices, by the model that consumed it.",
		labels: []string{"agent", "provider", "model", "billing"}, dollars: true}
	unpriced = &counter{name: "unpriced_tokens_total", help: "Tokens of models that lacked a price.",
		labels: []string{"agent", "model"}}
	reserveSkips = &counter{name: "reserve_skips_total", help: "Hops that their quotaReserve held back.",
		labels: []string{"agent", "hop", "account"}}

	counters = [...]*counter{runs, failures, attempts, fallbacks, tokens, cost, unpriced, reserveSkips}
)

// durationBounds are the histogram's buckets, in seconds.
var durationBounds = [...]float64{1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 28800}

// series holds one series' label values, in its counter's order.
type series [7]string

type histogram struct {
	AtMost [len(durationBounds)]uint64 `json:"atMost"`
	Count  uint64                      `json:"count"`
	SumMs  int64                       `json:"sumMs"`
}

// totals is the sum of a ledger's events. It depends on nothing but them and
// their order, so every process that reads the ledger reports the same series.
type totals struct {
	sums      map[*counter]map[series]int64
	durations map[string]histogram         // by agent
	values    map[string]map[string]string // by label, the values that have their own series
}

func newTotals() *totals {
	return &totals{
		sums:      map[*counter]map[series]int64{},
		durations: map[string]histogram{},
		values:    map[string]map[string]string{},
	}
}

func (t *totals) addEvent(e *usage.Event) {
	t.add(runs, 1, series{e.AgentID, e.Hop, e.Provider, e.Model, e.Effort, string(e.Outcome), strconv.FormatBool(e.Fallback)})
	if e.Outcome == usage.Failed {
		t.add(failures, 1, series{e.AgentID, e.Reason})
	}
	for _, attempt := range e.Hops {
		t.add(attempts, 1, series{e.AgentID, attempt.Name, attempt.Model, string(attempt.Outcome), attempt.Reason})
		if attempt.Reason == string(provider.Reserved) {
			t.add(reserveSkips, 1, series{e.AgentID, attempt.Name, attempt.Account})
		}
		for _, row := range attempt.Usage {
			t.addUsage(e.AgentID, attempt.Provider, attempt.Billing, row)
		}
	}
	t.addFallbacks(e)
	t.addDuration(e.AgentID, max(e.DurationMs, 0))
}

func (t *totals) addUsage(agent, provider string, billing usage.Billing, row usage.ModelUsage) {
	t.add(tokens, row.InputTokens, series{agent, provider, row.Model, "input"})
	t.add(tokens, row.OutputTokens, series{agent, provider, row.Model, "output"})
	t.add(tokens, row.CacheReadTokens, series{agent, provider, row.Model, "cache_read"})
	t.add(tokens, row.CacheCreationTokens, series{agent, provider, row.Model, "cache_creation"})
	t.add(cost, int64(row.CostUSD), series{agent, provider, row.Model, string(billing)})
	if row.Unpriced {
		t.add(unpriced, row.Tokens().Total(), series{agent, row.Model})
	}
}

// addFallbacks counts each hop that ran in another's place. Hops skipped on the
// way are not moves, and neither is a second try of one hop, or a return to the first.
func (t *totals) addFallbacks(e *usage.Event) {
	if e.FallbackReason == "session_owner" && len(e.Hops) > 0 {
		t.add(fallbacks, 1, series{e.AgentID, e.RequestedProvider, e.Hops[0].Name, e.FallbackReason})
	}
	from := 0
	for i, to := range e.Hops {
		if to.Outcome == usage.Skipped {
			continue
		}
		again := slices.ContainsFunc(e.Hops[:i], func(earlier usage.Attempt) bool {
			return earlier.Name == to.Name && earlier.Outcome != usage.Skipped
		})
		if !again && to.Name != e.Hops[0].Name {
			t.add(fallbacks, 1, series{e.AgentID, e.Hops[from].Name, to.Name, e.Hops[from].Reason})
		}
		from = i
	}
}

func (t *totals) addDuration(agent string, ms int64) {
	agent = t.admit("agent", agent)
	h := t.durations[agent]
	h.Count++
	h.SumMs += ms
	for i, bound := range durationBounds {
		if float64(ms) <= bound*1000 {
			h.AtMost[i]++
		}
	}
	t.durations[agent] = h
}

func (t *totals) sumsOf(c *counter) map[series]int64 {
	if t.sums[c] == nil {
		t.sums[c] = map[series]int64{}
	}
	return t.sums[c]
}

func (t *totals) add(c *counter, amount int64, s series) {
	sums := t.sumsOf(c)
	if _, known := sums[s]; !known {
		s = t.bounded(c, s)
	}
	sums[s] += max(amount, 0) // a counter never falls, whatever a line says
}

// bounded returns the series under which s is counted.
func (t *totals) bounded(c *counter, s series) series {
	for i, label := range c.labels {
		s[i] = t.admit(label, s[i])
	}
	if _, known := t.sums[c][s]; !known && len(t.sums[c]) >= maxSeries {
		for i := 1; i < len(c.labels); i++ {
			s[i] = overflow
		}
	}
	return s
}

// admit returns the label value under which value is counted.
func (t *totals) admit(label, value string) string {
	admitted := t.values[label]
	if shown, known := admitted[value]; known {
		return shown
	}
	if len(admitted) >= maxValuesPerLabel {
		return overflow
	}
	if admitted == nil {
		admitted = map[string]string{}
		t.values[label] = admitted
	}
	admitted[value] = labelValue(value)
	return admitted[value]
}

func labelValue(text string) string {
	return strings.ToValidUTF8(text[:min(len(text), maxValueBytes)], "?")
}

func (c *counter) value(sum int64) float64 {
	if c.dollars {
		return pricing.USD(sum).Float()
	}
	return float64(sum)
}
