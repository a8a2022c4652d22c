package report

import (
	"encoding/csv"
	"fmt"
	"reflect"
	"strings"

	"rig.internal/launcher/internal/text/plaintext"
	"rig.internal/launcher/pricing"
)

// writeCSV writes one table and no sum line, so that a spreadsheet can add it up.
func (r *Report) writeCSV(out *strings.Builder) error {
	writer := csv.NewWriter(out)
	keys := namesOf(r.rows.keys)
	if j := r.outcomes; j != nil {
		header, _ := csvLine(keys, j.measures, nil, cellData{})
		_ = writer.Write(header)
		for _, c := range j.cells {
			data := j.data(c)
			_, cells := csvLine(keys, j.measures, data.Keys, data)
			_ = writer.Write(cells)
		}
	} else {
		header, _ := csvLine(keys, nil, nil, rowData{})
		_ = writer.Write(header)
		for _, row := range r.rows.rows {
			data := row.data(r.rows.keys)
			_, cells := csvLine(keys, nil, data.Keys, data)
			_ = writer.Write(cells)
		}
	}
	writer.Flush()
	return writer.Error() // of any Write
}

// csvLine gives the keys, then data's fields under their JSON names. A map is
// no column: its members are, in the order that the user gave them.
func csvLine(keys, measures []string, keyValues map[string]any, data any) (names, cells []string) {
	add := func(name string, value any) {
		names = append(names, spreadsheetText(name))
		cells = append(cells, csvCell(value))
	}
	for _, name := range keys {
		add(name, keyValues[name])
	}
	for field, value := range reflect.ValueOf(data).Fields() {
		if means, ok := reflect.TypeAssert[map[string]*float64](value); ok {
			for _, name := range measures {
				add("means."+name, means[name])
			}
		} else if value.Kind() != reflect.Map {
			add(field.Tag.Get("json"), value.Interface())
		}
	}
	return names, cells
}

func csvCell(value any) string {
	target := reflect.Indirect(reflect.ValueOf(value))
	if !target.IsValid() {
		return "" // null
	}
	switch value := target.Interface().(type) {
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
