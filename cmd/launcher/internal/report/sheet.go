package report

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxColumns    = 200
	maxCells      = 5_000_000
	maxTitleLines = 50
)

// sheet is an outcomes file as text cells, whichever way it was saved.
type sheet struct {
	header []string
	rows   []sheetRow
	// pointIsDecimal says that "1.234" cannot mean a thousand and more.
	pointIsDecimal bool
}

type sheetRow struct {
	line  int
	cells []string
}

func (r sheetRow) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

var errNoKeyColumn = errors.New("no header names the work; add a column runId, or task, or both repo and issue, and one of results")

func readSheet(text string) (*sheet, error) {
	if bare := withoutComments(text); strings.HasPrefix(strings.TrimLeft(bare, "[ \t\n"), "{") {
		return readJSONSheet(bare)
	}
	offset, number := 0, 0
	for line := range strings.Lines(text) {
		if number++; number > maxTitleLines {
			break
		}
		for _, separator := range ",;\t|" {
			if header, err := newCSVReader(line, separator).Read(); err == nil && isHeader(header) {
				return readCSVSheet(text[offset:], separator, number-1)
			}
		}
		offset += len(line)
	}
	return nil, errNoKeyColumn
}

// withoutComments empties the lines that start with // or #, as no line of JSON does.
func withoutComments(text string) string {
	var bare strings.Builder
	bare.Grow(len(text))
	for line := range strings.Lines(text) {
		if start := strings.TrimLeft(line, " \t"); strings.HasPrefix(start, "//") || strings.HasPrefix(start, "#") {
			line = "\n"
		}
		bare.WriteString(line)
	}
	return bare.String()
}

func isHeader(cells []string) bool {
	named := slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return strings.TrimSpace(cell) == "" })
	return len(named) > 1 && findKeyColumns(named).usable() && !strings.HasPrefix(named[0], "# ")
}

func newCSVReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

func readCSVSheet(text string, separator rune, linesAbove int) (*sheet, error) {
	s := &sheet{pointIsDecimal: separator == ','}
	reader := newCSVReader(text, separator)
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return s, nil
		}
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, fmt.Errorf("line %d: %w; put the cell in quotes and double the quotes inside it", linesAbove+syntax.StartLine, syntax.Err)
		}
		line, _ := reader.FieldPos(0)
		line += linesAbove
		switch cells = trimCells(cells); {
		case len(cells) > maxColumns:
			return nil, fmt.Errorf("line %d has more than the limit of %d columns", line, maxColumns)
		case s.header == nil:
			s.header = cells
		case len(cells) == 0, slices.Equal(cells, s.header):
		case len(cells) > len(s.header):
			return nil, fmt.Errorf("line %d has %d cells under %d headings; put a value that holds %q in quotes", line, len(cells), len(s.header), separator)
		default:
			if err := s.add(sheetRow{line: line, cells: cells}); err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
		}
	}
}

func trimCells(cells []string) []string {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// readJSONSheet reads JSON Lines, or an array, of flat objects.
func readJSONSheet(text string) (*sheet, error) {
	s := &sheet{pointIsDecimal: true}
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	line, counted := 1, 0
	for {
		// The line is that of the record's first byte.
		start := len(text) - len(strings.TrimLeft(text[decoder.InputOffset():], " ,\t\n"))
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		var object map[string]jsontext.Value
		var err error
		if kind := decoder.PeekKind(); kind == '[' || kind == ']' {
			_, err = decoder.ReadToken()
		} else {
			err = json.UnmarshalDecode(decoder, &object)
		}
		if errors.Is(err, io.EOF) {
			return s, nil
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: expected a JSON object of results: %w", line, err)
		}
		if len(object) == 0 {
			continue
		}
		if err := s.addObject(object, line); err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func (s *sheet) addObject(object map[string]jsontext.Value, line int) error {
	row := sheetRow{line: line}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		column := slices.IndexFunc(s.header, func(known string) bool { return known == name || fold(known) == fold(name) })
		if column < 0 {
			column, s.header = len(s.header), append(s.header, name)
		}
		if column >= maxColumns {
			return fmt.Errorf("over the limit of %d keys", maxColumns)
		}
		var cell string
		if json.Unmarshal(object[name], &cell) != nil {
			cell = string(object[name])
		}
		for len(row.cells) <= column {
			row.cells = append(row.cells, "")
		}
		if row.cells[column] != "" {
			return fmt.Errorf("%q is given twice", name)
		}
		row.cells[column] = strings.TrimSpace(cell)
	}
	return s.add(row)
}

func (s *sheet) add(row sheetRow) error {
	if len(s.rows) == cap(s.rows) {
		s.rows = slices.Grow(s.rows, len(s.rows)) // append's smaller steps leave four times the garbage
	}
	if s.rows = append(s.rows, row); len(s.rows)*len(s.header) > maxCells {
		return fmt.Errorf("over the limit of %s cells; keep only the rows and columns that you need", grouped(maxCells))
	}
	return nil
}
