package claude

import (
	"cmp"
	"maps"
	"slices"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// totals is the CLI's own count, by the model that it asked for. It includes side
// calls and compaction, which are in no response that it shows, and the session's earlier runs.
type totals map[string]total

type total struct {
	Input      int64 `json:"inputTokens"`
	Output     int64 `json:"outputTokens"`
	CacheRead  int64 `json:"cacheReadInputTokens"`
	CacheWrite int64 `json:"cacheCreationInputTokens"`
	// Older versions do not split CacheWrite.
	Short int64 `json:"cacheCreationEphemeral5mInputTokens"`
	Long  int64 `json:"cacheCreationEphemeral1hInputTokens"`

	Searches int64 `json:"webSearchRequests,omitzero"`
}

func totalOf(call usage.Call) total {
	t := call.Tokens
	return total{t.Input, t.Output, t.CacheRead, t.CacheWriteShort + t.CacheWriteLong, t.CacheWriteShort, t.CacheWriteLong, call.WebSearches}
}

func (t total) plus(times int64, other total) total {
	return total{
		t.Input + times*other.Input, t.Output + times*other.Output, t.CacheRead + times*other.CacheRead,
		t.CacheWrite + times*other.CacheWrite, t.Short + times*other.Short, t.Long + times*other.Long, t.Searches + times*other.Searches,
	}
}

func (t total) atMost(limit total) total {
	return total{
		min(t.Input, limit.Input), min(t.Output, limit.Output), min(t.CacheRead, limit.CacheRead),
		min(t.CacheWrite, limit.CacheWrite), min(t.Short, limit.Short), min(t.Long, limit.Long), min(t.Searches, limit.Searches),
	}
}

func (t total) isNegative() bool { return min(t.Input, t.Output, t.CacheRead, t.CacheWrite) < 0 }

func (t total) prompt() int64 { return t.Input + t.CacheRead + t.CacheWrite }

// tokens takes cache writes of unknown lifetime for five-minute ones, the API's default.
func (t total) tokens() pricing.Tokens {
	written := max(0, t.CacheWrite)
	long := max(0, min(t.Long, written))
	return pricing.Tokens{Input: max(0, t.Input), Output: max(0, t.Output), CacheRead: max(0, t.CacheRead), CacheWriteShort: written - long, CacheWriteLong: long}
}

// since returns what was added to the baseline, or nil if t does not go on from it.
func (t totals) since(baseline totals) totals {
	if t == nil {
		return nil
	}
	added := maps.Clone(t)
	for model, before := range baseline {
		added[model] = added[model].plus(-1, before)
	}
	for model, sum := range added {
		if sum.isNegative() {
			return nil
		}
		if sum == (total{}) {
			delete(added, model)
		}
	}
	return added
}

func (t totals) has(model string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(t)), func(name string) bool { return pricing.Normalize(name) == pricing.Normalize(model) })
}

// explained sums the responses that are on record.
type explained []share

// share is the responses that one model gave to requests for one model.
type share struct {
	asked string // empty if unknown
	last  usage.Call
	sum   total
}

func (e *explained) add(asked string, call usage.Call) {
	i := slices.IndexFunc(*e, func(s share) bool { return s.asked == asked && s.last.Model == call.Model })
	if i < 0 {
		i = min(len(*e), maxOpen)
		*e = append(*e, share{asked: asked})[:i+1]
	}
	(*e)[i].last, (*e)[i].sum = call, (*e)[i].sum.plus(1, totalOf(call))
}

// remainder is what an attempt's totals have beyond its responses.
type remainder struct {
	known bool         // there are totals
	calls []usage.Call // at most one for each model
	sum   pricing.Tokens
	// short says that the totals lack some of the responses.
	short bool
	// unsureRate says that some of it has an unknown model, or an unknown cache lifetime.
	unsureRate bool
	// rerouted says that a whole call of it is booked to a model that answered in place of the one asked for.
	rerouted bool
}

// balance is one model's total, less the shares that are in it.
type balance struct {
	model  string
	left   total
	shares []share
}

// remainder takes each response out of one total, under whichever name it was answered, so none counts twice.
func (e explained) remainder(sums totals, rowName func(string) string) (rest remainder) {
	rest.known = sums != nil
	balances := e.balances(sums)
	if slices.ContainsFunc(balances, func(b *balance) bool { return b.left.isNegative() }) {
		rest.short = offset(balances)
		rest.unsureRate = !rest.short && largest(balances).left.prompt() > 0
	}
	for _, b := range balances {
		call := usage.Call{Model: rowName(b.model), Tokens: b.left.tokens(), WebSearches: max(0, b.left.Searches)}
		if call.IsFree() {
			continue
		}
		if len(b.shares) > 0 {
			// It was served as that model's responses were. Output alone is the end of one that was recorded early.
			asked := slices.IndexFunc(b.shares, func(s share) bool { return s.last.Model == call.Model })
			like := b.shares[max(asked, 0)].last
			call.Model, call.Terms, call.Fast = like.Model, like.Terms, like.Fast && call.Tokens.Prompt() == 0
		}
		rest.rerouted = rest.rerouted || call.Model != rowName(b.model) && call.Tokens.Prompt() > 0
		severalModels := slices.ContainsFunc(b.shares, func(s share) bool { return s.last.Model != call.Model })
		unsplit := b.left.CacheWrite > 0 && b.left.Short+b.left.Long != b.left.CacheWrite
		rest.unsureRate = rest.unsureRate || severalModels || unsplit
		rest.calls, rest.sum = append(rest.calls, call), rest.sum.Add(call.Tokens)
	}
	return rest
}

// offset takes what some totals lack out of what the others have left, the largest first, since
// a response may be under the wrong one. It says whether they lack more than that.
func offset(balances []*balance) (short bool) {
	var lacking total
	for _, b := range balances {
		below := b.left.atMost(total{})
		lacking, b.left = lacking.plus(-1, below), b.left.plus(-1, below)
	}
	largestFirst := func(a, b *balance) int { return cmp.Compare(b.left.prompt(), a.left.prompt()) }
	for _, b := range slices.SortedStableFunc(slices.Values(balances), largestFirst) {
		taken := b.left.atMost(lacking)
		lacking, b.left = lacking.plus(-1, taken), b.left.plus(-1, taken)
	}
	return lacking.prompt()+lacking.Output > 0
}

func (e explained) balances(sums totals) []*balance {
	var balances []*balance
	byModel := map[string]*balance{}
	for _, model := range slices.Sorted(maps.Keys(sums)) {
		id := pricing.Normalize(model)
		if byModel[id] == nil {
			byModel[id] = &balance{model: model}
			balances = append(balances, byModel[id])
		}
		byModel[id].left = byModel[id].left.plus(1, sums[model])
	}
	if len(balances) == 0 {
		balances = append(balances, &balance{})
	}
	var strays []share
	for _, s := range e {
		if b := cmp.Or(byModel[pricing.Normalize(s.asked)], byModel[pricing.Normalize(s.last.Model)]); b != nil {
			b.take(s)
		} else {
			strays = append(strays, s)
		}
	}
	for _, s := range strays {
		largest(balances).take(s)
	}
	return balances
}

func (b *balance) take(s share) { b.left, b.shares = b.left.plus(-1, s.sum), append(b.shares, s) }

func largest(balances []*balance) *balance {
	return slices.MaxFunc(balances, func(a, b *balance) int { return cmp.Compare(a.left.prompt(), b.left.prompt()) })
}
