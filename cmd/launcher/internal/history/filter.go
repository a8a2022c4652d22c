package history

import (
	"errors"
	"slices"
	"strings"

	"rig.internal/launcher/cmd/launcher/internal/report"
	"rig.internal/launcher/internal/record"
)

// StateKey is the one key of a Filter that no event has.
const StateKey = "state"

// Filter is a report's, which also takes conditions on a run's state.
type Filter struct {
	report.Filter
	wanted, unwanted []record.State
}

// Set adds a condition, K=V or K!=V.
func (f *Filter) Set(text string) error {
	name, value, _ := strings.Cut(text, "=")
	name, negated := strings.CutSuffix(name, "!")
	switch state := record.State(strings.TrimSpace(value)); {
	case !strings.EqualFold(strings.TrimSpace(name), StateKey):
		err := f.Filter.Set(text)
		if unknown, ok := errors.AsType[*report.UnknownKeyError](err); ok {
			unknown.Known = append(unknown.Known, StateKey)
		}
		return err
	case !slices.Contains([]record.State{record.Running, record.Orphaned, record.Ended}, state):
		return errors.New("state is one of running, orphaned, ended")
	case negated:
		f.unwanted = append(f.unwanted, state)
	default:
		f.wanted = append(f.wanted, state)
	}
	return nil
}

func (f *Filter) allows(state record.State) bool {
	return !slices.Contains(f.unwanted, state) && (f.wanted == nil || slices.Contains(f.wanted, state))
}

// mayHold judges a line of the ledger, all of whose runs have ended.
func (f *Filter) mayHold(line []byte) bool { return f.allows(record.Ended) && f.MayHold(line) }

func (f *Filter) holds(entry *Entry) bool { return f.allows(entry.State) && f.Holds(&entry.Event) }
