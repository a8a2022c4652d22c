package pricing

import (
	"math"
	"time"
)

// Model is what the table says of one model on one day. Its slices are shared
// and must not be changed.
type Model struct {
	ID      string
	Vendor  string
	Aliases []string
	// Efforts ascend. A model with none takes no effort setting.
	Efforts       []string
	DefaultEffort string
	// OldestCLI is the first version of the vendor's CLI that can run the model.
	OldestCLI string
	// RetiresAPI is the shutdown, and RetiresChatGPT the end of use with a
	// ChatGPT sign-in. Each is zero when no date is announced.
	RetiresAPI     time.Time
	RetiresChatGPT time.Time
	Note           string

	Priced bool
	// Rates holds the base rates, then those of the size tier if there is one.
	Rates []Rates
	// Charges holds only those that differ from its vendor's. [Table.Charges] has them all.
	Charges Charges `json:",omitzero"`
}

// Retirement is when the model stops serving a subscription login, or else an
// API key. It is zero when no date is announced.
func (m Model) Retirement(subscription bool) time.Time {
	loginEndsFirst := !m.RetiresChatGPT.IsZero() && (m.RetiresAPI.IsZero() || m.RetiresChatGPT.Before(m.RetiresAPI))
	if subscription && loginEndsFirst {
		return m.RetiresChatGPT
	}
	return m.RetiresAPI
}

// Rates are the prices of a million tokens from one day on. A nil rate is
// unknown or not offered, which is not the same as free.
type Rates struct {
	From time.Time `toml:"from"`
	// Above is the prompt size beyond which these rates apply; 0 for base rates.
	Above int64 `toml:"above"`

	Input           *USD `toml:"input"`
	Output          *USD `toml:"output"`
	CacheRead       *USD `toml:"cache_read"`
	CacheWriteShort *USD `toml:"cache_write"`
	CacheWriteLong  *USD `toml:"cache_write_long"`
	// Fast multiplies every rate for a request served fast; 0 if unknown.
	Fast float64 `toml:"fast"`
}

// Tier says how a request was served, where that changes its price.
type Tier struct {
	Long bool // its prompt was above the model's size threshold
	Fast bool // at Anthropic's fast speed or OpenAI's priority tier
}

const million = 1_000_000

// cost adds up the counts that have a rate, and says whether all had one.
func (r Rates) cost(tokens Tokens, fast bool) (total USD, priced bool) {
	millionths := int64(million)
	if fast {
		if millionths = int64(math.Round(r.Fast * million)); millionths == 0 {
			return 0, false
		}
	}
	priced = true
	charge := func(count int64, rate *USD) {
		if count == 0 {
			return
		}
		if rate == nil || count < 0 {
			priced = false
			return
		}
		applied, _ := rate.scale(millionths, million) // maxRate × maxFast fits
		cost, fits := applied.scale(count, million)
		if !fits || cost > math.MaxInt64-total {
			priced = false
			return
		}
		total += cost
	}
	charge(tokens.Input, r.Input)
	charge(tokens.Output, r.Output)
	charge(tokens.CacheRead, r.CacheRead)
	charge(tokens.CacheWriteShort, r.CacheWriteShort)
	charge(tokens.CacheWriteLong, r.CacheWriteLong)
	return total, priced
}

// inForce picks one day's rates from a history sorted by From and Above. The
// first rates also serve earlier days.
func inForce(history []Rates, on time.Time) []Rates {
	start, end := 0, 0
	for i, rates := range history {
		if i > 0 && rates.Above == 0 {
			if rates.From.After(on) {
				break
			}
			start = i
		}
		end = i + 1
	}
	return history[start:end:end]
}
