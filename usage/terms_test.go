package usage_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

func TestFeesAndTermsArePricedOrFlagged(t *testing.T) {
	const opus, sol = "claude-opus-5-5", "gpt-6.1-sol" // 100,000 input tokens cost $0.40 and $0.20
	tokens := pricing.Tokens{Input: 100_000}
	on := func(model, terms string) usage.Call { return usage.Call{Model: model, Tokens: tokens, Terms: terms} }
	type figures struct {
		Cost, Fees string
		Priced     bool
		Unpriced   []string
	}
	tests := map[string]struct {
		overlay string
		calls   []usage.Call
		want    figures
	}{
		"searches alone":      {"", []usage.Call{{Model: opus, WebSearches: 8}}, figures{"0.08", "0.08", true, nil}},
		"no fee":              {"", []usage.Call{{Model: "qwen", WebSearches: 1}}, figures{"0", "0", false, []string{"web_search"}}},
		"standard values":     {"", []usage.Call{on(opus, "inference_geo=not_available,service_tier=Standard,speed=,")}, figures{"0.4", "0", true, nil}},
		"a share in a region": {"", []usage.Call{on(opus, "inference_geo=us"), on(opus, "inference_geo=global")}, figures{"0.84", "0", true, nil}},
		"no factor on a fee": {
			"", []usage.Call{{Model: opus, Tokens: tokens, WebSearches: 1, Terms: "inference_geo=us,service_tier=batch"}}, figures{"0.23", "0.01", true, nil},
		},
		"flex":                 {"", []usage.Call{on(sol, "service_tier=flex")}, figures{"0.1", "0", true, nil}},
		"priority is fast":     {"", []usage.Call{on(sol, "service_tier=priority")}, figures{"0.4", "0", true, nil}},
		"Anthropic's priority": {"", []usage.Call{on(opus, "service_tier=priority")}, figures{"0.4", "0", false, []string{"service_tier=priority"}}},
		"a Bedrock region":     {"", []usage.Call{on("eu.anthropic."+opus, "bedrock_region=eu")}, figures{"0.44", "0", true, nil}},
		"Bedrock's global":     {"", []usage.Call{on("global.anthropic."+opus, "")}, figures{"0.4", "0", true, nil}},
		"an older model's":     {"", []usage.Call{on("us.anthropic.claude-opus-4-1-20250805-v1:0", "")}, figures{"1.5", "0", true, nil}},
		"an unknown region":    {"", []usage.Call{on("us-gov.anthropic."+opus, "")}, figures{"0.4", "0", false, []string{"bedrock_region=us-gov"}}},
		"a term out of bounds": {"", []usage.Call{on(sol, "a=\n"+strings.Repeat("b", 99))}, figures{"0.2", "0", false, []string{"a=_" + strings.Repeat("b", 61)}}},
		"a vendor's overlay": {
			"[vendors.openai]\nweb_search = 5\nfactors = {'service_tier=scale' = 0.9}",
			[]usage.Call{{Model: sol, WebSearches: 2}, on(sol, "service_tier=scale"), on(sol, "service_tier=flex")}, figures{"0.29", "0.01", true, nil},
		},
		"a model's overlay": {"[models.qwen]\nweb_search = 25", []usage.Call{{Model: "qwen", WebSearches: 2}}, figures{"0.05", "0.05", true, nil}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "prices.toml")
			if err := os.WriteFile(path, []byte(test.overlay), 0o600); err != nil {
				t.Fatal(err)
			}
			table, err := pricing.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			day := time.Date(2026, time.December, 25, 0, 0, 0, 0, time.UTC)
			rows := usage.Price(table, day, usage.Metered, test.calls)
			event := usage.Event{Timestamp: day, PricingVersion: table.Version(), Hops: []usage.Attempt{{Usage: rows}}}
			event.Sum()
			if diff := cmp.Diff(test.want, figures{event.CostUSD.Decimal(), rows[0].FeesUSD.Decimal(), event.Priced, rows[0].UnpricedTerms}); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}

			stored, err := json.Marshal(event)
			if err != nil {
				t.Fatal(err)
			}
			var again usage.Event
			if err := json.Unmarshal(stored, &again); err != nil {
				t.Fatal(err)
			}
			again.Reprice(table)
			if diff := cmp.Diff(event, again); diff != "" {
				t.Errorf("-recorded +repriced:\n%s", diff)
			}
		})
	}
}
