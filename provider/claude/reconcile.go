package claude

import (
	"maps"
	"slices"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// share is one model's part of an attempt: the CLI's total, and the responses
// that are known to be in it.
type share struct {
	model string
	total total
	calls []usage.Call
}

// reconcile turns an attempt's totals into calls. The totals say how much was
// used; the responses say at which size, speed and cache lifetime. What no response
// explains becomes one more call per model, which is a single request if the
// attempt compacted once.
func reconcile(sums totals, responses []usage.Call, mainModel string, compactions int) (calls []usage.Call, exact bool) {
	if sums == nil {
		return responses, false
	}
	exact = true
	for _, s := range divide(sums, responses, mainModel) {
		rest, known := s.unexplained()
		exact = exact && known
		switch {
		case rest.Prompt() == 0 && len(s.calls) > 0:
			// Some versions record a sub-agent's response before its output is counted.
			s.calls[len(s.calls)-1].Tokens.Output += rest.Output
		case rest.Total() > 0:
			s.calls = append(s.calls, usage.Call{Model: s.model, Tokens: rest, Summed: compactions != 1})
		}
		calls = append(calls, s.calls...)
	}
	return calls, exact
}

// divide sorts responses into shares, the main model's first.
func divide(sums totals, responses []usage.Call, mainModel string) []*share {
	main := &share{model: usage.ModelID(mainModel)}
	shares, byModel := []*share{main}, map[string]*share{pricing.Normalize(mainModel): main}
	for _, model := range slices.Sorted(maps.Keys(sums)) {
		id := pricing.Normalize(model)
		if byModel[id] == nil {
			byModel[id] = &share{model: usage.ModelID(model)}
			shares = append(shares, byModel[id])
		}
		byModel[id].total = byModel[id].total.plus(1, sums[model])
	}
	for _, call := range responses {
		s := byModel[pricing.Normalize(call.Model)]
		if s != nil {
			call.Model = s.model
		} else {
			// Totals are kept under the name that was asked for; a gateway may answer as another.
			s = leastExplained(shares)
		}
		s.calls = append(s.calls, call)
	}
	return shares
}

// leastExplained is the share with the most prompt tokens still to explain.
func leastExplained(shares []*share) *share {
	return slices.MaxFunc(shares, func(a, b *share) int {
		restA, _ := a.unexplained()
		restB, _ := b.unexplained()
		return int(restA.Prompt() - restB.Prompt())
	})
}

// unexplained is the total less the calls. It is not known exactly if the calls
// exceed the total, or if it has cache writes of unknown lifetime: those are taken
// for five-minute ones, the API's default.
func (s *share) unexplained() (rest pricing.Tokens, known bool) {
	var seen pricing.Tokens
	for _, call := range s.calls {
		seen = seen.Add(call.Tokens)
	}
	t := s.total
	written := t.CacheWrite - seen.CacheWriteShort - seen.CacheWriteLong
	rest = pricing.Tokens{Input: t.Input - seen.Input, Output: t.Output - seen.Output, CacheRead: t.CacheRead - seen.CacheRead}
	split := t.Short+t.Long == t.CacheWrite
	if split {
		rest.CacheWriteLong = max(0, min(written, t.Long-seen.CacheWriteLong))
	}
	rest.CacheWriteShort = written - rest.CacheWriteLong
	counted := atLeast(rest, pricing.Tokens{})
	return counted, counted == rest && (split || written == 0)
}
