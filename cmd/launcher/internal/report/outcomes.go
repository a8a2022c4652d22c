package report

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"rig.internal/launcher/internal/text/savedtext"
)

const maxOutcomesBytes = 32 << 20

// workID names a piece of work in exactly one way.
type workID struct {
	name  string // of the run, the task or the repo
	issue int32
	kind  workKind
}

type workKind uint8

const (
	aRun workKind = iota + 1
	aTask
	anIssue
)

func runID(run string) workID   { return workID{kind: aRun, name: run} }
func taskID(task string) workID { return workID{kind: aTask, name: task} }

func issueID(repo string, issue int) workID {
	if issue > math.MaxInt32 {
		return workID{}
	}
	return workID{kind: anIssue, name: strings.ToLower(repo), issue: int32(issue)}
}

func (id workID) String() string {
	switch id.kind {
	case aRun:
		return "run " + id.name
	case aTask:
		return "task " + id.name
	default:
		return id.name + "#" + strconv.Itoa(int(id.issue))
	}
}

// outcome is one row of an outcomes file. A missing value is NaN.
type outcome struct {
	id      workID
	line    int
	success float64
}

// outcomes is a whole file of results.
type outcomes struct {
	rows     []outcome
	rowOf    map[workID]int
	values   []float64 // the measures, row after row
	success  string    // the column's name; "" if there is none
	measures []string
	wanted   []string // the columns that keys name
	texts    []string // their cells, row after row

	remarks noteList
	ignored mentions // columns of text
	unnamed mentions // rows that name no work
	repeats int64
	path    string
	notUTF8 *savedtext.Warning
}

func (o *outcomes) measuresOf(row int) []float64 {
	return o.values[row*len(o.measures):][:len(o.measures)]
}

func loadOutcomes(path, success string, wanted ...string) (*outcomes, error) {
	data, err := savedtext.ReadFile(path, maxOutcomesBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the outcomes: %w", err)
	}
	loaded, err := parseOutcomes(data, success, wanted...)
	if err != nil {
		return nil, fmt.Errorf("outcomes file %s: %w", path, err)
	}
	loaded.path = path
	return loaded, nil
}

func parseOutcomes(data []byte, success string, wanted ...string) (*outcomes, error) {
	if len(data) > maxOutcomesBytes {
		return nil, errors.New("it is over the limit of 32 MiB; keep only the rows and columns that you need")
	}
	text, notUTF8 := savedtext.DecodeWithWindows1252(data)
	text = savedtext.WithLF(text)
	if strings.HasPrefix(text, "PK\x03\x04") || strings.Contains(text, "\x00") {
		return nil, errors.New("it is not text; save the sheet as CSV in UTF-8")
	}
	if strings.TrimSpace(text) == "" {
		return nil, errors.New("it is empty; it needs a header such as runId,merged and a row for each result")
	}
	s, err := readSheet(text)
	if err != nil {
		return nil, err
	}
	o, keys := &outcomes{notUTF8: notUTF8, wanted: wanted}, findKeyColumns(s.header)
	if !keys.usable() {
		return nil, errNoKeyColumn
	}
	if err := o.nameRows(s, keys); err != nil {
		return nil, err
	}
	columns, err := readResults(s, keys)
	if err != nil {
		return nil, err
	}
	verdicts, err := o.findSuccess(s, columns, success)
	if err != nil {
		return nil, err
	}
	o.success = verdicts.name
	asKeys, err := o.wantedColumns(s)
	if err != nil {
		return nil, err
	}
	return o, o.addResults(s, verdicts, o.pickMeasures(columns, verdicts, asKeys), asKeys)
}

// keyColumns are the indexes of the columns that name work; -1 for each that is absent.
type keyColumns struct{ run, task, repo, issue int }

func findKeyColumns(header []string) keyColumns {
	find := func(names ...string) int {
		for _, name := range names {
			if i := slices.IndexFunc(header, func(cell string) bool { return fold(cell) == name }); i >= 0 {
				return i
			}
		}
		return -1
	}
	return keyColumns{
		run: find("runid", "run"), task: find("task", "taskkey", "taskid"),
		repo: find("repo", "repository"), issue: find("issuenumber", "issue", "issueno"),
	}
}

func (k keyColumns) usable() bool { return k.run >= 0 || k.task >= 0 || k.repo >= 0 && k.issue >= 0 }

// idOf takes the narrowest name that a row gives.
func (k keyColumns) idOf(row sheetRow) (workID, error) {
	switch repo, issue := row.cell(k.repo), row.cell(k.issue); {
	case row.cell(k.run) != "":
		return runID(row.cell(k.run)), nil
	case row.cell(k.task) != "":
		return taskID(row.cell(k.task)), nil
	case repo == "" || issue == "":
		return workID{}, nil
	default:
		// A spreadsheet may have dressed the number as 42.0 or 1,042.
		digits := strings.TrimPrefix(bareNumber(issue), "#")
		mark, ambiguous := decimalMark(digits)
		if ambiguous {
			digits = strings.NewReplacer(",", "", ".", "").Replace(digits)
		}
		number, ok := parseNumber(digits, cmp.Or(mark, '.'))
		if !ok || number < 1 || number > math.MaxInt32 || number != math.Trunc(number) {
			return workID{}, fmt.Errorf("line %d: issue %q is not an issue number", row.line, shorten(issue, 30))
		}
		return issueID(repo, int(number)), nil
	}
}

// nameRows gives each row its id, and drops those that have none, such as a sum line.
func (o *outcomes) nameRows(s *sheet, keys keyColumns) error {
	o.rows = make([]outcome, 0, len(s.rows))
	named := s.rows[:0]
	for i, row := range s.rows {
		id, err := keys.idOf(row)
		isSumLine := i == len(s.rows)-1 && slices.Contains([]string{"total", "totals", "sum", "grandtotal"}, fold(row.cell(0)))
		switch {
		case isSumLine, err == nil && id == workID{}:
			o.unnamed.add(strconv.Itoa(row.line))
		case err != nil:
			return err
		default:
			o.rows, named = append(o.rows, outcome{id: id, line: row.line, success: math.NaN()}), append(named, row)
		}
	}
	s.rows = named
	return nil
}

func readResults(s *sheet, keys keyColumns) ([]column, error) {
	var columns []column
	for i, name := range s.header {
		if name == "" {
			continue
		}
		if slices.ContainsFunc(s.header[:i], func(other string) bool { return strings.EqualFold(other, name) }) {
			return nil, fmt.Errorf("two columns are named %q; rename one", name)
		}
		if slices.Contains([]int{keys.run, keys.task, keys.repo, keys.issue}, i) {
			continue
		}
		c, err := s.readColumn(i)
		if err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, nil
}

func (o *outcomes) pickMeasures(columns []column, verdicts column, asKeys []int) (measures []column) {
	for _, c := range columns {
		o.remarks.addIf(c.faults.count > 0, "Read as empty: a spreadsheet's error in %s (line %s).", c.name, c.faults)
		isName := slices.Contains([]string{"pr", "prnumber", "pullrequest", "mr", "number", "id"}, fold(c.name))
		switch {
		case verdicts.name != "" && c.index == verdicts.index:
		case c.stray == "" && (!isName || c.worded):
			measures, o.measures = append(measures, c), append(o.measures, c.name)
		case !slices.Contains(asKeys, c.index):
			o.ignored.add(c.name + " (" + cmp.Or(c.stray, "its numbers are names") + ")")
		}
	}
	return measures
}

// addResults gives each row its values, and drops those that repeat another.
func (o *outcomes) addResults(s *sheet, verdicts column, measures []column, asKeys []int) error {
	all := o.rows
	o.rows, o.rowOf, o.values = all[:0], make(map[workID]int, len(all)), make([]float64, 0, len(all)*len(measures))
	values, texts := make([]float64, len(measures)), make([]string, len(asKeys))
	for i, row := range all {
		if verdicts.name != "" {
			row.success = verdicts.values[i]
		}
		for j, c := range measures {
			values[j] = c.values[i]
		}
		for j, index := range asKeys {
			texts[j] = s.rows[i].cell(index)
			if texts[j] == "null" || isFault(texts[j]) {
				texts[j] = ""
			}
		}
		first, repeated := o.rowOf[row.id]
		switch {
		case !repeated:
			o.rowOf[row.id], o.rows, o.values = len(o.rows), append(o.rows, row), append(o.values, values...)
			o.texts = append(o.texts, texts...)
		case cmp.Compare(o.rows[first].success, row.success) == 0 && slices.Compare(o.measuresOf(first), values) == 0 && slices.Equal(o.textsOf(first), texts):
			o.repeats++
		default:
			return fmt.Errorf("lines %d and %d give different results for %s; keep one, or name each run in a runId column", o.rows[first].line, row.line, row.id)
		}
	}
	return nil
}
