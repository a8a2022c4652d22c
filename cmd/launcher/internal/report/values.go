package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

const maxMeasure = 1e15

func isBlank(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "-", "–", "—", "?", "n/a", "na", "#n/a", "null", "nan", "none":
		return true
	}
	return isFault(cell)
}

// isFault knows a spreadsheet's errors, such as #DIV/0! and #NAME?, by their form, as each language has its own.
func isFault(cell string) bool {
	return strings.HasPrefix(cell, "Err:5") || len(cell) > 2 && cell[0] == '#' && strings.ContainsAny(cell[len(cell)-1:], "!?") && !strings.Contains(cell, " ")
}

// yesOrNo also knows the words that spreadsheets in other languages save for a tick box.
func yesOrNo(cell string) (value float64, ok bool) {
	switch strings.ToLower(cell) {
	case "yes", "y", "true", "t", "pass", "passed", "✓", "✔",
		"ja", "wahr", "waar", "sann", "sant", "oui", "vrai", "sí", "si", "sim", "verdadero", "verdadeiro", "vero":
		return 1, true
	case "no", "n", "false", "f", "fail", "failed", "✗", "✘",
		"nein", "nee", "nei", "nej", "falsch", "onwaar", "usann", "falskt", "non", "faux", "não", "falso":
		return 0, true
	}
	return 0, false
}

// bareNumber drops a currency sign, a percent sign and spaces between digits.
func bareNumber(cell string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("$€£% '’\u00a0\u202f", r):
			return -1
		case r == '−':
			return '-'
		}
		return r
	}, cell)
}

// decimalMark says which of '.' and ',' a number shows to be its decimal mark.
// It is 0 for a number with neither, and for one such as "1,234".
func decimalMark(number string) (mark byte, ambiguous bool) {
	last := strings.LastIndexAny(number, ".,")
	if last < 0 {
		return 0, false
	}
	mark = number[last]
	whole, fraction := strings.TrimLeft(number[:last], "+-"), number[last+1:]
	switch {
	case strings.IndexByte(whole, mark) >= 0:
		return otherMark(mark), false
	case len(fraction) == 3 && strings.Trim(fraction, "0123456789") == "" && len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0':
		return 0, true
	}
	return mark, false
}

func otherMark(mark byte) byte { return '.' + ',' - mark }

func parseNumber(cell string, mark byte) (float64, bool) {
	whole, fraction, hasFraction := strings.Cut(bareNumber(cell), string(mark))
	groups := strings.Split(whole, string(otherMark(mark)))
	for _, group := range groups[1:] {
		if len(group) != 3 {
			return 0, false
		}
	}
	number := strings.Join(groups, "")
	if hasFraction {
		number += "." + fraction
	}
	value, err := strconv.ParseFloat(number, 64)
	if strings.HasSuffix(cell, "%") {
		value /= 100
	}
	return value, err == nil && math.Abs(value) <= maxMeasure && !strings.ContainsAny(number, "xX_")
}

// column is one column of results. A missing value is NaN.
type column struct {
	name   string
	index  int
	faults mentions // the lines of its spreadsheet errors
	values []float64
	worded bool // it says yes and no in words
	// stray is its first cell that is neither a number nor yes or no.
	stray string
}

func (s *sheet) readColumn(index int) (column, error) {
	c := column{name: s.header[index], index: index, values: make([]float64, len(s.rows))}
	for _, row := range s.rows {
		if cell := row.cell(index); !isResult(cell) {
			c.stray = fmt.Sprintf("line %d has %q", row.line, shorten(cell, 30))
			return c, nil
		}
	}
	mark, err := s.markOf(index)
	if err != nil {
		return c, err
	}
	for i, row := range s.rows {
		cell := row.cell(index)
		value, ok := yesOrNo(cell)
		c.worded = c.worded || ok
		if isFault(cell) {
			c.faults.add(strconv.Itoa(row.line))
		}
		if isBlank(cell) {
			value = math.NaN()
		} else if !ok {
			if value, ok = parseNumber(cell, mark); !ok {
				return c, fmt.Errorf("line %d: %s %q does not fit the decimal mark %q of the rows before; use one mark", row.line, c.name, cell, mark)
			}
		}
		c.values[i] = value
	}
	return c, nil
}

func isResult(cell string) bool {
	if _, isWord := yesOrNo(cell); isWord || isBlank(cell) {
		return true
	}
	_, withPoint := parseNumber(cell, '.')
	_, withComma := parseNumber(cell, ',')
	return withPoint || withComma
}

// markOf finds a column's decimal mark, and refuses to guess what "1,234" is.
func (s *sheet) markOf(index int) (byte, error) {
	var doubt error
	for _, row := range s.rows {
		cell := row.cell(index)
		mark, ambiguous := decimalMark(bareNumber(cell))
		if mark != 0 {
			return mark, nil
		}
		if ambiguous && doubt == nil && (!s.pointIsDecimal || strings.Contains(cell, ",")) {
			doubt = fmt.Errorf("line %d: %s %q is ambiguous: the mark may be decimal or for thousands; drop it, or add a fourth decimal",
				row.line, s.header[index], cell)
		}
	}
	return '.', doubt
}
