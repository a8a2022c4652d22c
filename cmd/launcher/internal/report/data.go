package report

import (
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/pricing"
)

const dataVersion = 1

// object is a JSON object, or a CSV row, that keeps its order.
type object []field

type field struct {
	name  string
	value any
}

// MarshalJSONTo writes the fields in order.
func (o object) MarshalJSONTo(out *jsontext.Encoder) error {
	if err := out.WriteToken(jsontext.BeginObject); err != nil {
		return err
	}
	for _, f := range o {
		if err := out.WriteToken(jsontext.String(f.name)); err != nil {
			return err
		}
		if err := json.MarshalEncode(out, f.value); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndObject)
}

// objects makes each of its rows only as it is written.
type objects struct {
	count int
	at    func(int) object
}

// MarshalJSONTo writes an array.
func (o objects) MarshalJSONTo(out *jsontext.Encoder) error {
	if err := out.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for i := range o.count {
		if err := o.at(i).MarshalJSONTo(out); err != nil {
			return err
		}
	}
	return out.WriteToken(jsontext.EndArray)
}

func keyFields(keys []key, values []string) object {
	fields := make(object, len(keys))
	for i, k := range keys {
		fields[i] = field{k.name, values[i]}
		if literal := jsontext.Value(values[i]); k.literal && literal.IsValid() {
			fields[i].value = literal
		}
	}
	return fields
}

func (r *row) fields(keys []key) object {
	return append(keyFields(keys, r.values), object{
		{"runs", r.runs},
		{"completed", r.completed},
		{"fallbacks", r.fallbacks},
		{"pricedRuns", r.pricedRuns},
		{"unpricedRuns", r.runs - r.pricedRuns},
		{"inexactRuns", r.inexactRuns},
		{"inputTokens", r.tokens.Input},
		{"outputTokens", r.tokens.Output},
		{"cacheReadTokens", r.tokens.CacheRead},
		{"cacheCreationTokens", r.tokens.CacheWriteShort + r.tokens.CacheWriteLong},
		{"costUsd", r.cost},
		{"meteredUsd", r.metered},
		{"subscriptionUsd", r.subscription},
		{"unknownBillingUsd", r.unknownBilling},
		{"failedAttemptUsd", r.failedTries},
		{"costPerRunUsd", orNull(per(r.pricedCost, r.pricedRuns))},
		{"medianTurns", median(r.turns)},
		{"medianDurationMs", median(r.durationsMs)},
	}...)
}

func (j *join) fields(c *cell) object {
	var rate, low, high any
	if c.judged > 0 {
		rate, low, high = c.rate()
	}
	means := object{}
	for i, name := range j.measures {
		means = append(means, field{name, orNull(c.mean(i))})
	}
	return append(keyFields(j.keys, c.values), object{
		{"count", c.count},
		{"runs", c.runs},
		{"judged", c.judged},
		{"successes", c.successes},
		{"successRate", rate},
		{"successRateLow", low},
		{"successRateHigh", high},
		{"thin", c.thin()},
		{"priced", c.priced},
		{"pricedSuccesses", c.pricedSuccesses},
		{"inexact", c.inexact},
		{"costUsd", c.cost},
		{"meteredUsd", c.metered},
		{"pricedCostUsd", c.pricedCost},
		{"costPerSuccessUsd", orNull(c.costPerSuccess())},
		{"means", means},
	}...)
}

func orNull[T any](value *T) any {
	if value == nil {
		return nil
	}
	return *value
}

func formatOrNull(t time.Time, layout string) any {
	if t.IsZero() {
		return nil
	}
	return t.Format(layout)
}

func (r *Report) rowObjects() objects {
	return objects{len(r.rows.rows), func(i int) object { return r.rows.rows[i].fields(r.rows.keys) }}
}

func (j *join) cellObjects() objects {
	return objects{len(j.cells), func(i int) object { return j.fields(j.cells[i]) }}
}

func (r *Report) writeJSON(out *strings.Builder) error {
	document := object{
		{"schemaVersion", dataVersion},
		{"by", namesOf(r.rows.keys)},
		{"first", formatOrNull(r.first, time.RFC3339)},
		{"last", formatOrNull(r.last, time.RFC3339)},
		{"pricingVersions", slices.Sorted(maps.Keys(r.versions))},
		{"rows", r.rowObjects()},
		{"total", r.total.fields(nil)},
	}
	if j := r.outcomes; j != nil {
		document = append(document, field{"outcomes", object{
			{"success", j.success},
			{"cells", j.cellObjects()},
			{"unmatched", objects{len(j.unmatched), func(i int) object {
				return object{{"line", j.unmatched[i].line}, {"work", j.unmatched[i].id.String()}}
			}}},
			{"runsWithoutOutcome", j.unclaimedRuns},
			{"costWithoutOutcomeUsd", j.unclaimedCost},
		}})
	}
	in := r.input
	return writeJSON(out, append(document,
		field{"input", object{{"events", in.events}, {"repeats", in.repeats}, {"leftOut", in.leftOut()}}},
		field{"notes", r.notes()}))
}

func writeJSON(out *strings.Builder, document object) error {
	err := json.MarshalWrite(out, document, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	out.WriteByte('\n')
	return err
}

// writeCSV writes one table and no sum line, so that a spreadsheet can add it up.
func (r *Report) writeCSV(out *strings.Builder) error {
	blank := make([]string, len(r.rows.keys))
	header, rows := (&row{values: blank}).fields(r.rows.keys), r.rowObjects()
	if j := r.outcomes; j != nil {
		header, rows = j.fields(j.newCell(blank)), j.cellObjects()
	}
	writer := csv.NewWriter(out)
	names, _ := header.flatten()
	err := writer.Write(names)
	for i := 0; i < rows.count && err == nil; i++ {
		_, cells := rows.at(i).flatten()
		err = writer.Write(cells)
	}
	writer.Flush()
	return err
}

func (o object) flatten() (names, cells []string) {
	for _, f := range o {
		if inner, nested := f.value.(object); nested {
			for _, member := range inner {
				names, cells = append(names, spreadsheetText(f.name+"."+member.name)), append(cells, csvCell(member.value))
			}
			continue
		}
		names, cells = append(names, spreadsheetText(f.name)), append(cells, csvCell(f.value))
	}
	return names, cells
}

func csvCell(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return spreadsheetText(value)
	case pricing.USD:
		return value.Decimal()
	case float64:
		return decimal(value)
	default:
		return fmt.Sprint(value)
	}
}

// spreadsheetText puts an apostrophe where a formula could start: at the start
// of the cell, and after a semicolon, on which half the world's spreadsheets split.
func spreadsheetText(text string) string {
	parts := strings.Split(plaintext.Printable(text), ";")
	for i, part := range parts {
		if start := strings.TrimLeft(part, ` "`); start != "" && strings.ContainsAny(start[:1], "=+-@") {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
