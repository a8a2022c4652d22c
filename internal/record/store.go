package record

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/internal/text/lines"
	"rig.internal/launcher/usage"
)

const (
	// DaysVariable sets how long records are kept.
	DaysVariable = "LAUNCHER_RECORD_DAYS"
	defaultDays  = 14
	maxDays      = 3650

	// maxStoreBytes bounds all records together; the oldest go first.
	maxStoreBytes = 256 << 20
	maxLineBytes  = 4 << 20

	suffix = ".jsonl"
	// tailSuffix names the file with the latest steps of an attempt whose detail is being thinned.
	tailSuffix = ".tail"
)

// Store holds the records of one state directory.
type Store struct {
	dir  state.Dir
	days int // 0 writes none
}

// NewStore returns a directory's store, given the value of DaysVariable.
func NewStore(dir state.Dir, days string) (*Store, error) {
	count, err := strconv.Atoi(cmp.Or(days, strconv.Itoa(defaultDays)))
	if err != nil || count < 0 || count > maxDays {
		return nil, fmt.Errorf("%s: %.40q is no number of days; use a whole number from 0, which keeps no records, to %d", DaysVariable, days, maxDays)
	}
	return &Store{dir: dir, days: count}, nil
}

func (s *Store) path(eventID, suffix string) string {
	return filepath.Join(s.dir.Records(), filepath.Base(eventID)+suffix)
}

// lifetime is the default's where records are off, so that older ones still expire, and none before its time.
func (s *Store) lifetime() time.Duration {
	return time.Duration(cmp.Or(s.days, defaultDays)) * 24 * time.Hour
}

// Read returns what is known of a run. event is the ledger's, or nil for a run
// that is not there yet, whose State is then Running unless its record has ended.
// With no record, the Run has only what the event tells.
func (s *Store) Read(eventID string, event *usage.Event) (*Run, error) {
	var f fold
	isClosed := event != nil && !s.dir.HasJournal(eventID) // tested first, as a record gets its end before the journal goes
	damaged, err := readEntries(s.path(eventID, suffix), f.apply)
	switch {
	case state.IsAbsent(err):
		f.run.Notes = []string{"there is no record of its steps: it has expired, the disk was full, or none was kept (" + DaysVariable + ")"}
	case err != nil:
		return nil, fmt.Errorf("cannot read the run's record: %w", err)
	case f.format > Format:
		return nil, fmt.Errorf("%s: a newer release wrote it; upgrade the launcher", s.path(eventID, suffix))
	case damaged > 0:
		f.run.Notes = []string{fmt.Sprintf("damaged lines of its record that are left out: %d", damaged)}
	}
	if err == nil && isClosed && f.ending == nil {
		f.run.Notes = append(f.run.Notes, "its record stops short, so the reply, the error and perhaps some steps are missing")
	}
	if f.open {
		prefix := strconv.Itoa(len(f.run.Attempts)) + "."
		_, _ = readEntries(s.path(eventID, tailSuffix), func(e entry) { // most runs have none
			if e.Step != nil && strings.HasPrefix(e.Step.ID, prefix) {
				f.apply(e)
			}
		})
	}
	return f.result(event), nil
}

// readEntries counts the lines that it cannot read, but for a last one that may still be being written.
func readEntries(path string, visit func(entry)) (damaged int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	reader, lastIsBad := lines.NewReader(file, maxLineBytes), false
	for {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return damaged, nil
		}
		if err != nil {
			return damaged, err
		}
		if lastIsBad {
			damaged++
		}
		var e entry
		lastIsBad = len(line.Text) > 0 && json.Unmarshal(line.Text, &e) != nil
		if !lastIsBad {
			visit(e)
		}
	}
}

// End adds a run's end to its record, if it has one. Its Text must be masked.
func (s *Store) End(ending Ending) error {
	file, err := os.OpenFile(s.path(ending.Event.EventID, suffix), os.O_WRONLY|os.O_APPEND, 0)
	if state.IsAbsent(err) {
		return nil
	}
	if err != nil {
		return err
	}
	line, err := state.EncodeLine(entry{Ended: &ending})
	if err == nil {
		_, err = file.Write(append([]byte("\n"), line...)) // a kill may have left half a line
	}
	return errors.Join(err, file.Close())
}

// Drop removes a run's record, and says whether that has made room on the disk.
func (s *Store) Drop(eventID string) bool {
	_ = os.Remove(s.path(eventID, tailSuffix))
	return os.Remove(s.path(eventID, suffix)) == nil
}

// Prune removes the records that have expired, and the oldest of the others
// until all fit their bound. It spares those of runs in flight.
func (s *Store) Prune() {
	entries, _ := os.ReadDir(s.dir.Records()) // what cannot be listed is left for the next time
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, file := range files {
		total += file.Size()
		isDue := total > maxStoreBytes || time.Since(file.ModTime()) > s.lifetime()
		if eventID := strings.TrimSuffix(file.Name(), filepath.Ext(file.Name())); isDue && !s.dir.HasJournal(eventID) {
			_ = os.Remove(filepath.Join(s.dir.Records(), file.Name()))
		}
	}
}
