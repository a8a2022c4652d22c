package report

import (
	"fmt"
	"slices"
	"strings"

	"rig.internal/launcher/usage"
)

const outcomePrefix = "outcome."

// OutcomeKey is the form of a key that only a report with outcomes has.
const OutcomeKey = outcomePrefix + "COLUMN"

// outcomeKeyNamed returns a key that has no values until a join binds it.
func outcomeKeyNamed(name string) (k key, found bool) {
	n := len(outcomePrefix)
	if len(name) <= n || !strings.EqualFold(name[:n], outcomePrefix) {
		return k, false
	}
	return key{name: outcomePrefix + name[n:], column: name[n:]}, true
}

func errNeedsOutcomes(k key) error {
	return fmt.Errorf("%s is a column of an outcomes file; use it with launcher usage --outcomes FILE", k.name)
}

// refuseOutcomeKeys is for a report without outcomes.
func refuseOutcomeKeys(keys []key) error {
	if i := slices.IndexFunc(keys, func(k key) bool { return k.column != "" }); i >= 0 {
		return errNeedsOutcomes(keys[i])
	}
	return nil
}

// AllowOutcomes lets conditions name the columns of an outcomes file.
func (f *Filter) AllowOutcomes() { f.withOutcomes = true }

// ownKeys returns the keys for binding, which no longer touches the filter that f is a copy of.
func (f *Filter) ownKeys() (keys []*key) {
	f.conditions = slices.Clone(f.conditions)
	for i := range f.conditions {
		keys = append(keys, &f.conditions[i].key)
	}
	return keys
}

// bind gives a run the cell of the row that claims it.
func (j *join) bind(k *key) {
	column := slices.Index(j.wanted, k.column)
	k.of = func(event *usage.Event) string {
		if row := j.rowFor(event); row != leftOut {
			return j.textsOf(row)[column]
		}
		return ""
	}
}

// wantedColumns finds the columns that keys name.
func (o *outcomes) wantedColumns(s *sheet) (indexes []int, err error) {
	for _, name := range o.wanted {
		i := slices.IndexFunc(s.header, func(heading string) bool { return heading != "" && fold(heading) == fold(name) })
		if i < 0 {
			return nil, fmt.Errorf("%s%s names no column; they are %s", outcomePrefix, name, strings.Join(s.header, ", "))
		}
		indexes = append(indexes, i)
	}
	return indexes, nil
}

func (o *outcomes) textsOf(row int) []string { return o.texts[row*len(o.wanted):][:len(o.wanted)] }
