package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"time"

	"rig.internal/launcher/internal/disk"
	"rig.internal/launcher/internal/text/lines"
)

const (
	runsDir       = "runs"
	journalSuffix = ".jsonl"
	// maxJournalLine has room for the last line, which may hold a whole reply.
	maxJournalLine = 64 << 20
)

// HasJournal is false only for a run that has surely been closed.
func (d Dir) HasJournal(eventID string) bool {
	_, err := os.Stat(d.journalPath(eventID))
	return !IsAbsent(err)
}

// ErrUnreadableJournal marks a run that may be alive or dead.
var ErrUnreadableJournal = errors.New("a run's journal cannot be opened, so it is taken for alive; make it readable")

// Runs returns the event ids of the runs that are yet to be closed, oldest
// first. In doubt, a run is alive, and the error says why.
func (d Dir) Runs() (live, dead []string, err error) {
	entries, err := os.ReadDir(d.join(runsDir))
	if IsAbsent(err) {
		return nil, nil, nil
	}
	for _, entry := range entries {
		id, isJournal := strings.CutSuffix(entry.Name(), journalSuffix)
		if !isJournal {
			continue
		}
		switch held, doubt := isHeld(d.journalPath(id)); {
		case doubt != nil:
			live, err = append(live, id), cmp.Or(err, fmt.Errorf("%w (%w)", ErrUnreadableJournal, doubt))
		case held:
			live = append(live, id)
		case d.HasJournal(id):
			dead = append(dead, id)
		}
	}
	return live, dead, err
}

// ReadJournal visits each line of a run's journal, and returns when it was last alive.
func (d Dir) ReadJournal(eventID string, visit func(line []byte)) (time.Time, error) {
	file, err := os.Open(d.journalPath(eventID))
	if err != nil {
		return time.Time{}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return time.Time{}, err
	}
	reader := lines.NewReader(file, maxJournalLine)
	for {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return info.ModTime(), nil
		}
		if err != nil {
			return time.Time{}, err
		}
		visit(line.Text)
	}
}

// ClaimJournal waits until no other launcher is closing a run that Runs found
// dead, and returns its journal. If another has closed it, the error IsAbsent.
func (d Dir) ClaimJournal(ctx context.Context, eventID string) (*Journal, error) {
	release, err := d.lockForClosing(ctx, eventID)
	if err != nil {
		return nil, err
	}
	path := d.journalPath(eventID)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		release()
		return nil, err
	}
	journal := &Journal{path: path, file: file, release: release, torn: true}
	info, err := file.Stat()
	if err != nil {
		journal.Close()
		return nil, err
	}
	journal.size, journal.died = info.Size(), info.ModTime()
	return journal, nil
}

// lockForClosing takes the right to close one dead run. A lock on the whole folder is
// the right to close any: the first release takes that, and so does this one if
// the disk has no room for a lock file.
func (d Dir) lockForClosing(ctx context.Context, eventID string) (release func(), err error) {
	releaseRun, err := d.Lock(ctx, "closing "+eventID, nil)
	how := syscall.LOCK_SH
	if err != nil {
		releaseRun, how = func() {}, syscall.LOCK_EX
	}
	folder, err := os.Open(d.join(runsDir))
	if err != nil {
		releaseRun()
		return nil, err
	}
	release = func() {
		_ = folder.Close()
		releaseRun()
	}
	if err := disk.Lock(ctx, folder, how); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (d Dir) journalPath(eventID string) string { return d.join(runsDir, eventID+journalSuffix) }
