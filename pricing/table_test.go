package pricing_test

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

func date(text string) time.Time {
	day, _ := time.Parse(time.DateOnly, text)
	return day
}

func today() time.Time { return date("2026-12-25") }

func builtin(t *testing.T) *pricing.Table {
	t.Helper()
	table, err := pricing.Load("")
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func TestWorkedExamples(t *testing.T) {
	long := pricing.Tokens{Input: 30_000, CacheRead: 250_000, CacheWriteShort: 20_000, Output: 4_000}
	mid := usage.Call{Model: "gpt-6.1-sol", Tokens: pricing.Tokens{Input: 150_000}}
	for name, c := range map[string]struct {
		calls []usage.Call
		want  string
	}{
		"a fallback": {[]usage.Call{
			{Model: "claude-opus-5-5", Tokens: pricing.Tokens{Input: 100, Output: 20}},
			{Model: "gpt-6.1-sol", Tokens: pricing.Tokens{Input: 1_000, CacheRead: 2_000, Output: 50}},
		}, "$0.0035"},
		"both cache writes": {[]usage.Call{
			{Model: "claude-opus-4-7[1m]", Tokens: pricing.Tokens{Input: 2_000, CacheRead: 300_000, CacheWriteShort: 2_000, CacheWriteLong: 8_000, Output: 1_500}},
		}, "$0.29"},
		"long context":       {[]usage.Call{{Model: "gpt-6.1-sol", Tokens: long}}, "$0.33"},
		"long context, fast": {[]usage.Call{{Model: "gpt-6.1-sol", Tokens: long, Fast: true}}, "$0.66"},
		"on the threshold and above it": {[]usage.Call{
			{Model: "claude-haiku-5-5", Tokens: pricing.Tokens{Input: 1_000, CacheRead: 99_000, Output: 1_000}},
			{Model: "claude-haiku-5-5", Tokens: pricing.Tokens{Input: 2_000, CacheRead: 99_000, Output: 1_000}},
		}, "$0.01004"},
		"a run's total picks no tier": {[]usage.Call{mid, mid, mid, {Model: "gpt-6.1-sol", Tokens: pricing.Tokens{Input: 300_000}}}, "$2.10"},
	} {
		t.Run(name, func(t *testing.T) {
			table := builtin(t)
			event := usage.Event{Timestamp: today(), Hops: []usage.Attempt{{Usage: usage.Price(table, today(), usage.Metered, c.calls)}}}
			event.Sum()
			if event.CostUSD.String() != c.want || !event.Priced {
				t.Errorf("cost %s, priced %t; want %s", event.CostUSD, event.Priced, c.want)
			}
			if event.Reprice(table); event.CostUSD.String() != c.want {
				t.Errorf("priced again with the same table: %s, want %s", event.CostUSD, c.want)
			}
		})
	}
}

func TestCost(t *testing.T) {
	const m = 1_000_000
	input := pricing.Tokens{Input: m}
	for _, c := range []struct {
		name, model, on string
		tokens          pricing.Tokens
		tier            pricing.Tier
		want            string
		priced          bool
	}{
		{name: "before the first date", model: "gpt-5.6-sol", on: "2020-01-01", tokens: input, want: "$5.00", priced: true},
		{name: "the first day of a period", model: "gpt-5.6-sol", on: "2026-08-21", tokens: input, want: "$4.00", priced: true},
		{name: "the last day of a period", model: "gpt-5.6", on: "2026-11-30", tokens: input, want: "$4.00", priced: true},
		{name: "the day after it", model: "gpt-5.6-sol", on: "2026-12-01", tokens: input, want: "$5.00", priced: true},
		{name: "a tier that was withdrawn", model: "claude-opus-4-6", on: "2026-03-13", tokens: input, tier: pricing.Tier{Long: true}, want: "$5.00", priced: true},
		{name: "an older GPT's write is input", model: "gpt-5.5", tokens: pricing.Tokens{CacheWriteShort: m}, want: "$5.00", priced: true},
		{name: "a fractional multiplier", model: "gpt-5-mini", tokens: pricing.Tokens{CacheRead: 1}, tier: pricing.Tier{Fast: true}, want: "$0.000000045", priced: true},
		{name: "no tokens of an unknown model", model: "nobody", want: "$0.00", priced: true},

		{name: "never by prefix", model: "claude-opus-5-7", tokens: input, want: "$0.00"},
		{name: "a suffix that matters", model: "claude-opus-5-5-fast", tokens: input, want: "$0.00"},
		{name: "a moving alias", model: "opus", tokens: input, want: "$0.00"},
		{name: "a row without rates", model: "codex-auto-review", tokens: input, want: "$0.00"},
		{name: "one missing rate", model: "gpt-6.1-sol", tokens: pricing.Tokens{Input: m, CacheWriteLong: m}, want: "$2.00"},
		{name: "fast mode that ended", model: "claude-opus-4-8", tokens: input, tier: pricing.Tier{Fast: true}, want: "$0.00"},
		{name: "no fast price above the tier", model: "gpt-5.5", tokens: input, tier: pricing.Tier{Long: true, Fast: true}, want: "$0.00"},
		{name: "a negative count", model: "gpt-5.5", tokens: pricing.Tokens{Input: -1}, want: "$0.00"},
		{name: "an overflow", model: "gpt-5.5", tokens: pricing.Tokens{Input: math.MaxInt64}, want: "$0.00"},
	} {
		on := today()
		if c.on != "" {
			on = date(c.on)
		}
		if cost, priced := builtin(t).Cost(c.model, c.tokens, c.tier, on); cost.String() != c.want || priced != c.priced {
			t.Errorf("%s: %s, priced %t; want %s, %t", c.name, cost, priced, c.want, c.priced)
		}
	}
}

func TestANilOrZeroTableIsTheBuiltInOne(t *testing.T) {
	const model = "gpt-6.1-sol"
	tokens := pricing.Tokens{Input: 300_000}
	answers := func(table *pricing.Table) []any {
		found, known := table.Lookup(model, today())
		cost, priced := table.Cost(model, tokens, pricing.Tier{}, today())
		rows := usage.Price(table, today(), usage.Metered, []usage.Call{{Model: model, Tokens: tokens}})
		event := usage.Event{Timestamp: today(), Hops: []usage.Attempt{{Usage: rows}}}
		event.Reprice(table)
		return []any{
			found, known, cost, priced, event.CostUSD, event.PricingVersion, table.Warnings(),
			table.History(model), table.Models(today()), table.IsLong(model, tokens, today()), table.Vendor(model),
		}
	}
	for name, table := range map[string]*pricing.Table{"nil": nil, "zero": {}} {
		if diff := cmp.Diff(answers(builtin(t)), answers(table)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestIDs(t *testing.T) {
	for _, c := range []struct{ id, normal, vendor string }{
		{"Claude-Opus-5.5[1M]", "claude-opus-5-5", "anthropic"},
		{"openrouter/anthropic/claude-opus-5.5", "claude-opus-5-5", "anthropic"},
		{"arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5", "anthropic"},
		{"anthropic.claude-opus-4-6-v1", "claude-opus-4-6", "anthropic"},
		{"claude-haiku-4-5@20251001", "claude-haiku-4-5", "anthropic"},
		{"global.openai.gpt-5.5-pro-2026-04-23", "gpt-5.5-pro", "openai"},
		{"claude-opus-9", "claude-opus-9", "anthropic"},
		{"sonnet[1m]", "sonnet", "anthropic"},
		{"o3-mini", "o3-mini", "openai"},
		{"Qwen/Qwen3.5-Coder", "qwen3.5-coder", ""},
		{"", "", ""},
	} {
		if normal, vendor := pricing.Normalize(c.id), builtin(t).Vendor(c.id); normal != c.normal || vendor != c.vendor {
			t.Errorf("%q is %q of %q, want %q of %q", c.id, normal, vendor, c.normal, c.vendor)
		}
	}
}

func TestOlderVersion(t *testing.T) {
	for _, c := range []struct {
		have, need string
		older      bool
	}{
		{"2.1.279", "2.1.280", true},
		{"2.1.99", "2.1.280", true},
		{"2.1", "2.1.1", true},
		{"v0.9.0-alpha.1", "0.10.0", true},
		{"2.1.280 (Claude Code)", "2.1.280", false},
		{"2.1", "2.1.0", false},
		{"2.2.0", "2.1.280", false},
		{"", "2.1.280", false},
		{"dev", "2.1.280", false},
		{"2.1.1", "", false},
	} {
		if older := pricing.OlderVersion(c.have, c.need); older != c.older {
			t.Errorf("OlderVersion(%q, %q) = %t", c.have, c.need, older)
		}
	}
}
