package claude

import (
	"maps"
	"slices"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// maxResponses bounds a tally's memory. Past it, responses are summed by model.
const maxResponses = 20_000

// tally lists an attempt's responses. The CLI repeats a response for each of its
// content blocks, in the stream and in the transcript, with counts that only grow.
type tally struct {
	responses []response
	byID      map[string]int
	turns     int // responses to the main loop
	// lastSummed is the latest response that had no room of its own.
	lastSummed response
}

type response struct {
	usage.Call
	id   string
	main bool
}

func responseOf(m *message, main bool) response {
	return response{Call: usage.Call{Model: m.Model, Tokens: m.Usage.tokens(), Fast: m.Usage.Speed == "fast"}, id: m.ID, main: main}
}

// add says whether the response is new.
func (t *tally) add(r response) bool {
	if i, seen := t.byID[r.id]; seen && r.id != "" {
		known := &t.responses[i]
		known.Tokens, known.Fast = atLeast(known.Tokens, r.Tokens), known.Fast || r.Fast
		return false
	}
	isNew := true
	if len(t.responses) < maxResponses {
		if t.byID == nil {
			t.byID = map[string]int{}
		}
		t.byID[r.id], t.responses = len(t.responses), append(t.responses, r)
	} else {
		isNew = t.sum(r)
	}
	if isNew && r.main {
		t.turns++
	}
	return isNew
}

// retract keeps the tokens of a response that broke off, but its retry is the turn.
func (t *tally) retract(id string) {
	if i, seen := t.byID[id]; seen && t.responses[i].main {
		t.responses[i].main = false
		t.turns--
	}
}

func (t *tally) sum(r response) (isNew bool) {
	var counted pricing.Tokens
	if isNew = r.id != t.lastSummed.id; !isNew {
		counted, r.Model = t.lastSummed.Tokens, t.lastSummed.Model
	}
	r.Tokens = atLeast(counted, r.Tokens)
	t.lastSummed = r
	sums := t.responses[maxResponses:]
	if i := slices.IndexFunc(sums, func(sum response) bool { return sum.Model == r.Model }); i >= 0 {
		sums[i].Tokens = sums[i].Tokens.Add(r.Tokens.Sub(counted))
	} else {
		t.responses = append(t.responses, response{Call: usage.Call{Model: r.Model, Tokens: r.Tokens, Summed: true}})
	}
	return isNew
}

// merge adds what another record of the same attempt has. Sums cannot be told
// from each other, so a tally that has any is taken whole or not at all.
func (t *tally) merge(other *tally) {
	if len(t.responses) > maxResponses || len(other.responses) > maxResponses {
		if other.turns > t.turns {
			*t = *other
		}
		return
	}
	for _, r := range other.responses {
		t.add(r)
	}
}

func (t *tally) calls() []usage.Call {
	calls := make([]usage.Call, len(t.responses))
	for i, r := range t.responses {
		calls[i] = r.Call
	}
	return calls
}

// atLeast returns the greater of each count.
func atLeast(a, b pricing.Tokens) pricing.Tokens {
	return pricing.Tokens{
		Input:           max(a.Input, b.Input),
		Output:          max(a.Output, b.Output),
		CacheRead:       max(a.CacheRead, b.CacheRead),
		CacheWriteShort: max(a.CacheWriteShort, b.CacheWriteShort),
		CacheWriteLong:  max(a.CacheWriteLong, b.CacheWriteLong),
	}
}

// totals is the CLI's own count by model. It includes side calls and compaction,
// which are in no response that it shows, and the session's earlier runs.
type totals map[string]total

type total struct {
	Input      int64 `json:"inputTokens"`
	Output     int64 `json:"outputTokens"`
	CacheRead  int64 `json:"cacheReadInputTokens"`
	CacheWrite int64 `json:"cacheCreationInputTokens"`
	// Older versions do not split CacheWrite.
	Short int64 `json:"cacheCreationEphemeral5mInputTokens"`
	Long  int64 `json:"cacheCreationEphemeral1hInputTokens"`
}

func (t total) plus(times int64, other total) total {
	return total{
		t.Input + times*other.Input, t.Output + times*other.Output, t.CacheRead + times*other.CacheRead,
		t.CacheWrite + times*other.CacheWrite, t.Short + times*other.Short, t.Long + times*other.Long,
	}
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
		if min(sum.Input, sum.Output, sum.CacheRead, sum.CacheWrite) < 0 {
			return nil
		}
		if sum == (total{}) {
			delete(added, model)
		}
	}
	return added
}
