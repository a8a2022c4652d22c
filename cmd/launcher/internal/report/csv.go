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
		_ = writer.Write(csvHeader(csvColumns(keys, j.measures, nil, cellData{})))
		for _, c := range j.cells {
			data := j.data(c)
			_ = writer.Write(csvCells(csvColumns(keys, j.measures, data.Keys, data)))
		}
	} else {
		_ = writer.Write(csvHeader(csvColumns(keys, nil, nil, rowData{})))
		for _, row := range r.rows.rows {
			data := row.data(r.rows.keys)
			_ = writer.Write(csvCells(csvColumns(keys, nil, data.Keys, data)))
		}
	}
	writer.Flush()
	return writer.Error() // of any Write
}

type csvColumn struct {
	name  string
	value any
}

// csvColumns gives the keys, then data's fields under their JSON names. A map is
// no column: its members are, in the order that the user gave them.
func csvColumns(keys, measures []string, keyValues map[string]any, data any) (columns []csvColumn) {
	for _, name := range keys {
		columns = append(columns, csvColumn{name, keyValues[name]})
	}
	for field, value := range reflect.ValueOf(data).Fields() {
		if means, ok := reflect.TypeAssert[map[string]*float64](value); ok {
			for _, name := range measures {
				columns = append(columns, csvColumn{"means." + name, means[name]})
			}
		} else if value.Kind() != reflect.Map {
			columns = append(columns, csvColumn{field.Tag.Get("json"), value.Interface()})
		}
	}
	return columns
}

func csvHeader(columns []csvColumn) (names []string) {
	for _, column := range columns {
		names = append(names, spreadsheetText(column.name))
	}
	return names
}

func csvCells(columns []csvColumn) (cells []string) {
	for _, column := range columns {
		cells = append(cells, csvCell(column.value))
	}
	return cells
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
