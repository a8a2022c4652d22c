package pricing

// Tokens holds five disjoint counts, each billed at its own rate.
type Tokens struct {
	Input           int64 // neither read from the cache nor written to it
	Output          int64 // reasoning included
	CacheRead       int64
	CacheWriteShort int64 // the vendor's default lifetime
	CacheWriteLong  int64 // Anthropic's hour, OpenAI's twelve
}

// Add returns the sum of t and other.
func (t Tokens) Add(other Tokens) Tokens {
	return Tokens{
		Input:           t.Input + other.Input,
		Output:          t.Output + other.Output,
		CacheRead:       t.CacheRead + other.CacheRead,
		CacheWriteShort: t.CacheWriteShort + other.CacheWriteShort,
		CacheWriteLong:  t.CacheWriteLong + other.CacheWriteLong,
	}
}

// Prompt is everything that the model read, cached or not.
func (t Tokens) Prompt() int64 {
	return t.Input + t.CacheRead + t.CacheWriteShort + t.CacheWriteLong
}

// Total is the sum of all five counts.
func (t Tokens) Total() int64 { return t.Prompt() + t.Output }

// Sub returns t less other.
func (t Tokens) Sub(other Tokens) Tokens {
	return Tokens{
		Input:           t.Input - other.Input,
		Output:          t.Output - other.Output,
		CacheRead:       t.CacheRead - other.CacheRead,
		CacheWriteShort: t.CacheWriteShort - other.CacheWriteShort,
		CacheWriteLong:  t.CacheWriteLong - other.CacheWriteLong,
	}
}
