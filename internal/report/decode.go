package report

import (
	"bytes"
	"cmp"
	"errors"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

const (
	batchBytes  = 256 << 10
	maxDecoders = 8

	// Beyond these, one model's share of one attempt is a fault, not a bill.
	maxCount = 1e12
	maxCost  = 1e6 * pricing.Dollar
)

type verdict int

const (
	notAnEvent verdict = iota
	sound
	damaged
	newerSchema
	noEventID
)

type decoded struct {
	verdict verdict
	event   *usage.Event
	line    int
}

// decodeAll decodes batches of records on several cores, as that is nearly all
// of a report's time, and hands them to take in their order.
func decodeAll(scan func(emit func(record)) error, take func(decoded)) error {
	pending := make(chan chan []decoded, min(runtime.GOMAXPROCS(0), maxDecoders))
	var err error
	go func() {
		defer close(pending)
		var batch []record
		var texts []byte
		flush := func() {
			done := make(chan []decoded, 1)
			pending <- done
			go func(batch []record) { done <- decodeBatch(batch) }(batch)
			batch, texts = nil, nil
		}
		err = scan(func(r record) {
			if len(texts)+len(r.text) > batchBytes {
				flush()
			}
			if texts == nil {
				texts = make([]byte, 0, batchBytes)
			}
			texts = append(texts, r.text...)
			batch = append(batch, record{text: texts[len(texts)-len(r.text):], line: r.line})
		})
		flush()
	}()
	for done := range pending {
		for _, found := range <-done {
			take(found)
		}
	}
	return err
}

func decodeBatch(batch []record) []decoded {
	found := make([]decoded, len(batch))
	options := tolerant()
	for i, r := range batch {
		found[i].line = r.line
		found[i].event, found[i].verdict = decodeEvent(r.text, options)
	}
	return found
}

// decodeEvent reads a bare event, a log line that has an event's fields, or a
// RESULT that has one inside.
func decodeEvent(text []byte, options json.Options) (*usage.Event, verdict) {
	event, err := unmarshalEvent(text, options)
	if _, mistyped := errors.AsType[*json.SemanticError](err); mistyped {
		event, err = unmarshalEvent(text, asExported())
	}
	switch isEvent := event.Type == usage.EventType; {
	case isEvent && event.SchemaVersion > usage.SchemaVersion:
		return nil, newerSchema
	case len(text) == 0, err != nil && (isEvent || bytes.Contains(text, []byte(`"type":"`+usage.EventType))):
		return nil, damaged
	case !isEvent:
		return nil, notAnEvent
	case event.EventID == "":
		return nil, noEventID
	}
	if len(event.Hops) == 0 {
		event.Hops = hopsFromTotals(event)
	}
	if !plausible(event) {
		return nil, damaged
	}
	return event, sound
}

func unmarshalEvent(text []byte, options json.Options) (*usage.Event, error) {
	var line struct {
		usage.Event
		Inner *usage.Event `json:"event"`
	}
	err := json.Unmarshal(text, &line, options)
	return cmp.Or(line.Inner, &line.Event), err
}

// asExported reads values as log stores and data frames write them back:
// "42" and 42.0, and times with a space or without the offset's colon.
var asExported = sync.OnceValue(func() json.Options {
	return json.JoinOptions(tolerant(), json.WithUnmarshalers(json.JoinUnmarshalers(
		json.UnmarshalFunc(looseInteger[int]), json.UnmarshalFunc(looseInteger[int64]), json.UnmarshalFunc(looseTime))))
})

func looseInteger[T int | int64](value []byte, into *T) error {
	if string(value) == "null" {
		return nil
	}
	n, err := strconv.ParseInt(strings.TrimSuffix(strings.Trim(string(value), `"`), ".0"), 10, 64)
	*into = T(n)
	return err
}

func looseTime(value []byte, into *time.Time) (err error) {
	text := strings.Replace(strings.Trim(string(value), `"`), " ", "T", 1)
	if *into, err = time.Parse(time.RFC3339, text); err != nil {
		*into, err = time.Parse("2006-01-02T15:04:05Z0700", text)
	}
	return err
}

// hopsFromTotals serves an export that kept only an event's top level. Pricing
// it again is inexact, as its models and tiers are lost.
func hopsFromTotals(e *usage.Event) []usage.Attempt {
	counts := usage.Counts{InputTokens: e.InputTokens, OutputTokens: e.OutputTokens, CacheReadTokens: e.CacheReadTokens, CacheCreationTokens: e.CacheCreationTokens}
	if counts == (usage.Counts{}) && e.CostUSD == 0 {
		return nil
	}
	used := usage.ModelUsage{Model: e.Model, Counts: counts, CostUSD: e.CostUSD, Unpriced: !e.Priced}
	return []usage.Attempt{{Outcome: e.Outcome, Billing: e.Billing, Turns: e.Turns, Inexact: true, Usage: []usage.ModelUsage{used}}}
}

// plausible checks the hops, from which every figure is taken, against the
// event's totals. The cache totals are left out: the basic format has none.
func plausible(event *usage.Event) bool {
	for _, attempt := range event.Hops {
		for _, used := range attempt.Usage {
			t := used.Tokens()
			if min(t.Input, t.Output, t.CacheRead, t.CacheWriteShort, t.CacheWriteLong, int64(used.CostUSD)) < 0 ||
				max(t.Input, t.Output, t.CacheRead, t.CacheWriteShort, t.CacheWriteLong) > maxCount || used.CostUSD > maxCost {
				return false
			}
		}
	}
	spent := spendOf(event, nil)
	return event.Timestamp.Year() >= 2000 && event.Timestamp.UTC().Year() < 2200 &&
		spent.cost == event.CostUSD && spent.tokens.Input == event.InputTokens && spent.tokens.Output == event.OutputTokens
}
