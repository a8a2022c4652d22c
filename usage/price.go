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
	// or "service_tier=flex". Several are joined by commas. A provider passes on
	// whatever it sees: Price knows which values mean the standard price.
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
	WebSearches int64       `json:"webSearches,omitzero"`
	CostUSD     pricing.USD `json:"costUsd"`
	// FeesUSD is the part of CostUSD that is no tokens.
	FeesUSD pricing.USD `json:"feesUsd,omitzero"`
	// Unpriced says that the table lacked a rate, so CostUSD is short.
	Unpriced bool `json:"unpriced,omitzero"`
	// UnpricedTerms names the terms that had no factor, and "web_search" if that had no fee.
	UnpricedTerms []string `json:"unpricedTerms,omitempty"`
	// Tiers holds the shares of Counts that were not billed at the base rates,
	// so that the row can be priced again.
	Tiers []TierUsage `json:"tiers,omitempty"`
}

// TierUsage is the share of a ModelUsage that was served at one tier.
type TierUsage struct {
	Long bool `json:"long"`
	Fast bool `json:"fast"`
	// Terms is as in a Call, but holds only those that change the price.
	Terms string `json:"terms,omitempty"`
	Counts
}

// Price turns an attempt's calls into one priced row per model, in order of
// first use. Self-hosted tokens cost nothing, whatever the model's name.
func Price(table *pricing.Table, on time.Time, billing Billing, calls []Call) []ModelUsage {
	rows := []ModelUsage{}
	for _, call := range calls {
		if call.IsFree() {
			continue
		}
		model := ModelID(call.Model)
		i := slices.IndexFunc(rows, func(row ModelUsage) bool { return row.Model == model })
		if i < 0 {
			i, rows = len(rows), append(rows, ModelUsage{Model: model})
		}
		rows[i].WebSearches += call.WebSearches
		rows[i].add(call.Tokens, tierOf(call, table, on))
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

// add takes a tier with no counts.
func (m *ModelUsage) add(tokens pricing.Tokens, tier TierUsage) {
	m.Counts = m.Counts.add(tokens)
	if tier == (TierUsage{}) || tokens == (pricing.Tokens{}) {
		return
	}
	i := slices.IndexFunc(m.Tiers, func(t TierUsage) bool { return t.Long == tier.Long && t.Fast == tier.Fast && t.Terms == tier.Terms })
	if i < 0 {
		i, m.Tiers = len(m.Tiers), append(m.Tiers, tier)
	}
	m.Tiers[i].Counts = m.Tiers[i].add(tokens)
}

// price reads only what an event stores, so that a stored row prices the same.
func (m *ModelUsage) price(table *pricing.Table, on time.Time, billing Billing) {
	m.CostUSD, m.FeesUSD, m.Unpriced, m.UnpricedTerms = 0, 0, false, nil
	if billing == SelfHosted {
		return
	}
	base := m.Tokens()
	for _, share := range m.Tiers {
		m.charge(table, on, share)
		base = base.Sub(share.Tokens())
	}
	if base != (pricing.Tokens{}) {
		m.charge(table, on, TierUsage{Counts: Counts{}.add(base)})
	}
	if m.WebSearches != 0 {
		fee, priced := table.Charges(m.Model).Searches(m.WebSearches)
		m.FeesUSD = fee
		m.CostUSD += fee
		if !priced {
			m.markUnpriced("web_search")
		}
	}
}

// charge adds the cost of one share. On a term that has no factor, its tokens
// take the list price, so that a budget still binds them.
func (m *ModelUsage) charge(table *pricing.Table, on time.Time, share TierUsage) {
	cost, priced := table.Cost(m.Model, share.Tokens(), pricing.Tier{Long: share.Long, Fast: share.Fast}, on)
	m.Unpriced = m.Unpriced || !priced
	for _, term := range pricedTerms(share.Terms, pricing.RegionTerm(m.Model)) {
		if cost, priced = table.Charges(m.Model).OnTerm(cost, term); !priced {
			m.markUnpriced(term)
		}
	}
	m.CostUSD += cost
}

func (m *ModelUsage) markUnpriced(term string) {
	m.Unpriced = true
	if !slices.Contains(m.UnpricedTerms, term) {
		m.UnpricedTerms = append(m.UnpricedTerms, term)
	}
}
