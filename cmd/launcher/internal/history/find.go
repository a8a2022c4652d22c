package history

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rig.internal/launcher/cmd/launcher/internal/report"
	"rig.internal/launcher/internal/record"
)

// maxCandidates is how many runs an error names.
const maxCandidates = 5

// The reasons why a name gives no run.
var (
	ErrNotFound  = errors.New("no such run")
	ErrAmbiguous = errors.New("more than one run")
)

// Find returns the run that a person means: by an id, the unique start of one, or "last".
func (h History) Find(name string) (Entry, error) {
	if name != "last" {
		return h.find(name, true)
	}
	entries, _, err := h.List(Query{Limit: 1})
	if err != nil {
		return Entry{}, err
	}
	if len(entries) == 0 {
		return Entry{}, fmt.Errorf("%w: %s has none yet", ErrNotFound, h.Machine.State.Path)
	}
	return entries[0], nil
}

// ByID returns the run with that event id, or else the latest with that run id.
func (h History) ByID(id string) (Entry, error) { return h.find(id, false) }

// search collects the runs that a name may mean.
type search struct {
	name     string
	byStart  bool
	exact    []Entry // latest first
	starting []Entry // one for each run id
	needle   []byte  // is in the line of every run that still matters
}

func (h History) find(name string, byStart bool) (Entry, error) {
	s := &search{name: name, byStart: byStart && name != ""}
	if !report.MayDifferInJSON(name) {
		s.needle = []byte(name)
	}
	err := h.walk(func(line []byte) bool { return s.needle == nil || hasString(line, s.needle) }, s.take)
	switch {
	case err != nil:
		return Entry{}, err
	case len(s.exact) > 1:
		h.Warn(fmt.Sprintf("an earlier run, %s, has this run id too, and this is the latest; `launcher runs --where run=ID` lists all", s.exact[1].Event.EventID))
		return s.exact[0], nil
	case len(s.exact) == 1:
		return s.exact[0], nil
	case len(s.starting) == 1:
		return s.starting[0], nil
	case len(s.starting) > 1:
		return Entry{}, s.ambiguity()
	}
	// A record outlasts a ledger that was rotated, and has its event too.
	if run, err := h.Machine.Records.Read(name, nil); err == nil && run.State == record.Ended && run.Event.EventID == name {
		return endedEntry(*run.Event), nil
	}
	return Entry{}, fmt.Errorf("%w: %.200q is not in %s; `launcher runs` lists the latest", ErrNotFound, name, h.Machine.State.Path)
}

// hasString says whether a JSON string in line may begin with start. To search
// with the quote would be slow, as a line has hundreds of them.
func hasString(line, start []byte) bool {
	for from := 1; from < len(line); {
		at := bytes.Index(line[from:], start)
		if at < 0 {
			return false
		}
		if line[from+at-1] == '"' {
			return true
		}
		from += at + 1
	}
	return false
}

func (s *search) take(entry Entry) (goOn bool) {
	eventID, runID := entry.Event.EventID, entry.Event.RunID
	switch {
	case eventID == s.name:
		s.exact = []Entry{entry}
		return false
	case runID == s.name:
		s.exact = append(s.exact, entry)
	case !strings.HasPrefix(eventID, s.name) && !strings.HasPrefix(runID, s.name):
	case !s.byStart || len(s.starting) > maxCandidates:
		if s.needle != nil { // only the whole id can still settle it
			s.needle = []byte(s.name + `"`)
		}
	case strings.HasPrefix(eventID, s.name), !slices.ContainsFunc(s.starting, func(e Entry) bool { return e.Event.RunID == runID }):
		s.starting = append(s.starting, entry)
	}
	return len(s.exact) < 2
}

func (s *search) ambiguity() error {
	var ids []string
	for _, entry := range s.starting[:min(len(s.starting), maxCandidates)] {
		id := entry.Event.EventID
		if !strings.HasPrefix(id, s.name) {
			id = fmt.Sprintf("%q", entry.Event.RunID)
		}
		ids = append(ids, id)
	}
	if len(s.starting) > maxCandidates {
		ids = append(ids, "others")
	}
	return fmt.Errorf("%w begins with %.200q: %s; give more of the id", ErrAmbiguous, s.name, strings.Join(ids, ", "))
}
