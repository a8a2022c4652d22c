package modelapi

import (
	"cmp"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

type threadUsage struct {
	threadCounts
	servedOn
	// Iterations are the model calls that the server made for this one request.
	Iterations []struct {
		Type  string `json:"type"`
		Model string `json:"model"`
		threadCounts
	} `json:"iterations"`
}

type threadCounts struct {
	Input      int64          `json:"input_tokens"`
	Output     int64          `json:"output_tokens"`
	CacheRead  int64          `json:"cache_read_input_tokens"`
	CacheWrite int64          `json:"cache_creation_input_tokens"` // both lifetimes
	Lifetimes  cacheLifetimes `json:"cache_creation"`
}

type cacheLifetimes struct {
	Hour int64 `json:"ephemeral_1h_input_tokens"`
}

func (c threadCounts) tokens() pricing.Tokens {
	return pricing.Tokens{
		Input:           c.Input,
		Output:          c.Output,
		CacheRead:       c.CacheRead,
		CacheWriteShort: c.CacheWrite - c.Lifetimes.Hour,
		CacheWriteLong:  c.Lifetimes.Hour,
	}
}

// calls returns the call that wrote the answer, and the server's other ones.
// The top-level counts leave out compaction, an advisor and a model that
// declined, and their sum hides which size tier each call took.
func (u threadUsage) calls(model string) (last usage.Call, besides []serverCall) {
	var answering []serverCall
	var sum pricing.Tokens
	for _, iteration := range u.Iterations {
		call := serverCall{provider.CallStep, usage.Call{Model: cmp.Or(iteration.Model, model), Tokens: iteration.tokens(), Terms: u.terms()}}
		switch iteration.Type {
		case "message", "fallback_message":
			answering, sum = append(answering, call), sum.Add(call.used.Tokens)
			continue
		case "compaction":
			call.kind = provider.CompactionStep
		}
		besides = append(besides, call)
	}
	last = usage.Call{Model: model, Tokens: u.tokens(), Terms: u.terms(), WebSearches: u.ServerTools.WebSearches}
	if n := len(answering); n > 1 && sum.Total() >= last.Tokens.Total() {
		last.Tokens, besides = answering[n-1].used.Tokens, append(besides, answering[:n-1]...)
	}
	return last, besides
}
