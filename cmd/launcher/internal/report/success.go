package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// findSuccess gives the column that --success names, else a guess. It has no name if there is none.
func (o *outcomes) findSuccess(s *sheet, columns []column, named string) (column, error) {
	if named == "" {
		return o.guessSuccess(s, columns)
	}
	name, value, byValue := strings.Cut(named, "=")
	if slices.Contains(s.header, named) {
		name, byValue = named, false
	}
	c, found := columnNamed(columns, name)
	switch value = strings.TrimSpace(value); {
	case !found:
		var all []string
		for _, c := range columns {
			all = append(all, c.name)
		}
		return c, fmt.Errorf("--success %q is no column of results; they are %s", name, strings.Join(all, ", "))
	case byValue && value == "":
		return c, fmt.Errorf("--success %q lacks the value that means success, as in state=MERGED", named)
	case byValue:
		return o.successByValue(s, c, value), nil
	}
	return o.successByColumn(s, c)
}

func columnNamed(columns []column, name string) (column, bool) {
	if i := slices.IndexFunc(columns, func(c column) bool { return fold(c.name) == fold(name) }); i >= 0 {
		return columns[i], true
	}
	return column{}, false
}

// guessSuccess takes "success", "merged", a pull request's state, "mergedAt", or the only column of yes and no.
func (o *outcomes) guessSuccess(s *sheet, columns []column) (column, error) {
	for _, name := range []string{"success", "merged"} {
		if c, found := columnNamed(columns, name); found {
			return o.successByColumn(s, c)
		}
	}
	var worded []string
	for _, c := range columns {
		if c.worded {
			worded = append(worded, c.name)
		}
	}
	state := slices.IndexFunc(columns, func(c column) bool {
		return s.holdsOnly(c, func(cell string) bool { return isPending(cell) || fold(cell) == "merged" || fold(cell) == "closed" }) &&
			slices.ContainsFunc(s.rows, func(row sheetRow) bool { return fold(row.cell(c.index)) == "merged" })
	})
	guess, dated := columnNamed(columns, "mergedAt")
	var err error
	switch {
	case state >= 0:
		guess = o.successByValue(s, columns[state], "MERGED")
	case dated && s.holdsOnly(guess, isDate):
		guess, err = o.successByColumn(s, guess)
	case len(worded) == 1:
		guess, _ = columnNamed(columns, worded[0])
		guess, err = o.successByColumn(s, guess)
		worded = nil
	case len(worded) > 1:
		return column{}, fmt.Errorf("any of %s could mean success; choose one with --success", strings.Join(worded, ", "))
	default:
		return column{}, nil
	}
	taken := guess.name
	if len(worded) > 0 {
		taken += ", and not " + someOf(worded)
	}
	o.remarks.addIf(true, "Success is guessed to be %s. Choose it with --success COLUMN or COLUMN=VALUE.", taken)
	return guess, err
}

// holdsOnly says that a column has values, and that all of them are of one kind.
func (s *sheet) holdsOnly(c column, is func(cell string) bool) (some bool) {
	for _, row := range s.rows {
		if cell := row.cell(c.index); !isBlank(cell) {
			if some = is(cell); !some {
				return false
			}
		}
	}
	return some
}

func isDate(cell string) bool {
	_, err := time.Parse(time.DateOnly, cell[:min(len(cell), len(time.DateOnly))])
	return err == nil
}

func isPending(cell string) bool {
	return slices.Contains([]string{"open", "opened", "draft", "pending"}, fold(cell))
}

func (o *outcomes) successByColumn(s *sheet, c column) (column, error) {
	if s.holdsOnly(c, isDate) {
		o.remarks.addIf(true, "A date in %s counts as a success, and an empty cell as a failure; leave out the work that is still open.", c.name)
		return s.judge(c, func(cell string) float64 { return float64(one(isDate(cell))) }), nil
	}
	for i, value := range c.values {
		if c.stray == "" && value != 0 && value != 1 && !math.IsNaN(value) {
			c.stray = fmt.Sprintf("line %d has %s", s.rows[i].line, decimal(value))
		}
	}
	if c.stray != "" {
		return c, fmt.Errorf("column %q decides success, but %s; write yes or no, leave it empty while undecided, or give --success %[1]s=VALUE", c.name, c.stray)
	}
	return c, nil
}

func (o *outcomes) successByValue(s *sheet, c column, value string) column {
	var pending int64
	c = s.judge(c, func(cell string) float64 {
		switch {
		case sameValue(cell, value):
			return 1
		case isPending(cell):
			pending++
		case !isBlank(cell):
			return 0
		}
		return math.NaN()
	})
	c.name += "=" + value
	o.remarks.addIf(pending > 0, "Not judged, as still open: %s of the outcomes.", plural(pending, "row"))
	o.remarks.addIf(!slices.Contains(c.values, 1), "No row of the outcomes has %s.", c.name)
	return c
}

// sameValue ignores case, and which word says yes or no.
func sameValue(a, b string) bool {
	spelled := func(cell string) string {
		if value, isWord := yesOrNo(cell); isWord {
			return decimal(value)
		}
		return cell
	}
	return strings.EqualFold(spelled(a), spelled(b))
}

func (s *sheet) judge(c column, verdict func(cell string) float64) column {
	c.values = make([]float64, len(s.rows))
	for i, row := range s.rows {
		c.values[i] = verdict(row.cell(c.index))
	}
	return c
}
