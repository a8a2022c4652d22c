package steps

import (
	"slices"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

const (
	// maxCalls bounds the calls that are kept one by one. Past it, only their sums are.
	maxCalls = 20_000
	// maxTokenCount is far above any real request, and keeps sums from overflowing.
	maxTokenCount = 1 << 32
	// uncountedPrompt is what the budget charges for a call that has no counts:
	// about as much as a context window holds.
	uncountedPrompt = 1_000_000
)

// spending is the usage of an attempt's closed steps.
type spending struct {
	calls []usage.Call
	// sums has one entry for the calls that are priced alike, so that a budget
	// costs no more to check as a run goes on.
	sums      []usage.Call
	uncounted []usage.Call
	expected  []usage.Call // see Log.Expect
}

func isPlausible(call usage.Call) bool {
	tokens := call.Tokens
	counts := []int64{tokens.Input, tokens.Output, tokens.CacheRead, tokens.CacheWriteShort, tokens.CacheWriteLong, call.WebSearches}
	return slices.Min(counts) >= 0 && slices.Max(counts) <= maxTokenCount
}

func (s *spending) add(call usage.Call, prices *pricing.Table) {
	if call.IsFree() {
		return
	}
	if len(s.calls) <= maxCalls {
		s.calls = append(s.calls, call)
	}
	// A sum of long requests is long too, so its size may pick the tier.
	call.Summed = call.Summed || !prices.IsLong(call.Model, call.Tokens, time.Now())
	s.sums = addTo(s.sums, call)
}

func (s *spending) addUncounted(model string) {
	s.uncounted = addTo(s.uncounted, usage.Call{Model: model, Tokens: pricing.Tokens{Input: uncountedPrompt}, Summed: true})
}

func addTo(sums []usage.Call, call usage.Call) []usage.Call {
	i := slices.IndexFunc(sums, func(sum usage.Call) bool {
		return sum.Model == call.Model && sum.Fast == call.Fast && sum.Summed == call.Summed && sum.Terms == call.Terms
	})
	if i < 0 {
		return append(sums, call)
	}
	sums[i].Tokens = sums[i].Tokens.Add(call.Tokens)
	sums[i].WebSearches += call.WebSearches
	return sums
}

// Totals returns the usage so far, that of open steps too, in few calls that price as the many would.
func (l *Log) Totals() []usage.Call {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.totals()
}

func (l *Log) totals() []usage.Call {
	totals := slices.Clone(l.spent.sums)
	for _, step := range l.open {
		if !step.Usage.IsFree() {
			totals = append(totals, step.Usage)
		}
	}
	return totals
}
