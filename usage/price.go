package usage

import (
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
)

// Call is the tokens of one model request, as a provider counted them.
type Call struct {
	Model  string
	Tokens pricing.Tokens
	Fast   bool // served at the fast or priority tier
	// Summed marks the total of several requests, whose size picks no tier.
	Summed bool
	// WebSearches counts the searches that the vendor ran for it, each at a fee.
	WebSearches int64
	// Terms names anything else that changes its price, such as "inference_geo=us"
	// or "service_tier=flex". Several are joined by commas.
	Terms string
}

// IsFree says that the call used nothing that has a price.
func (c Call) IsFree() bool { return c.Tokens == (pricing.Tokens{}) && c.WebSearches == 0 }

// Counts is pricing.Tokens in the event's terms.
type Counts struct {
	InputTokens           int64 `json:"inputTokens"`
	OutputTokens          int64 `json:"outputTokens"`
	CacheReadTokens       int64 `json:"cacheReadTokens"`
	CacheCreationTokens   int64 `json:"cacheCreationTokens"`
	CacheCreation1hTokens int64 `json:"cacheCreation1hTokens"` // part of CacheCreationTokens
}

// Tokens returns the counts as five disjoint ones.
func (c Counts) Tokens() pricing.Tokens {
	return pricing.Tokens{
		Input:           c.InputTokens,
		Output:          c.OutputTokens,
		CacheRead:       c.CacheReadTokens,
		CacheWriteShort: c.CacheCreationTokens - c.CacheCreation1hTokens,
		CacheWriteLong:  c.CacheCreation1hTokens,
	}
}

func (c Counts) add(t pricing.Tokens) Counts {
	c.InputTokens += t.Input
	c.OutputTokens += t.Output
	c.CacheReadTokens += t.CacheRead
	c.CacheCreationTokens += t.CacheWriteShort + t.CacheWriteLong
	c.CacheCreation1hTokens += t.CacheWriteLong
	return c
}

// ModelUsage is what one model consumed in one attempt.
type ModelUsage struct {
	Model string `json:"model"`
	Counts
	CostUSD pricing.USD `json:"costUsd"`
	// Unpriced says that the table lacked a rate, so CostUSD is short.
	Unpriced bool `json:"unpriced,omitzero"`
	// Tiers holds the shares of Counts that were not billed at the base rates,
	// so that the row can be priced again.
	Tiers []TierUsage `json:"tiers,omitempty"`
}

// TierUsage is the share of a ModelUsage that was served at one tier.
type TierUsage struct {
	Long bool `json:"long"`
	Fast bool `json:"fast"`
	Counts
}

// Price turns an attempt's calls into one priced row per model, in order of
// first use. Self-hosted tokens cost nothing, whatever the model's name.
func Price(table *pricing.Table, on time.Time, billing Billing, calls []Call) []ModelUsage {
	rows := []ModelUsage{}
	for _, call := range calls {
		if call.Tokens == (pricing.Tokens{}) {
			continue
		}
		model := ModelID(call.Model)
		i := slices.IndexFunc(rows, func(row ModelUsage) bool { return row.Model == model })
		if i < 0 {
			i, rows = len(rows), append(rows, ModelUsage{Model: model})
		}
		long := !call.Summed && table.IsLong(model, call.Tokens, on)
		rows[i].add(call.Tokens, pricing.Tier{Long: long, Fast: call.Fast})
	}
	for i := range rows {
		rows[i].price(table, on, billing)
	}
	return rows
}

// ModelID is a configured model as events name it: without a trailing "[1m]".
func ModelID(model string) string {
	const suffix = "[1m]"
	if cut := len(model) - len(suffix); cut >= 0 && strings.EqualFold(model[cut:], suffix) {
		return model[:cut]
	}
	return model
}

func (m *ModelUsage) add(tokens pricing.Tokens, tier pricing.Tier) {
	m.Counts = m.Counts.add(tokens)
	if tier == (pricing.Tier{}) {
		return
	}
	i := slices.IndexFunc(m.Tiers, func(t TierUsage) bool { return t.Long == tier.Long && t.Fast == tier.Fast })
	if i < 0 {
		i, m.Tiers = len(m.Tiers), append(m.Tiers, TierUsage{Long: tier.Long, Fast: tier.Fast})
	}
	m.Tiers[i].Counts = m.Tiers[i].add(tokens)
}

func (m *ModelUsage) price(table *pricing.Table, on time.Time, billing Billing) {
	m.CostUSD, m.Unpriced = 0, false
	if billing == SelfHosted {
		return
	}
	charge := func(tokens pricing.Tokens, tier pricing.Tier) {
		cost, priced := table.Cost(m.Model, tokens, tier, on)
		m.CostUSD += cost
		m.Unpriced = m.Unpriced || !priced
	}
	base := m.Tokens()
	for _, share := range m.Tiers {
		charge(share.Tokens(), pricing.Tier{Long: share.Long, Fast: share.Fast})
		base = base.Sub(share.Tokens())
	}
	charge(base, pricing.Tier{})
}
