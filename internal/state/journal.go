package state

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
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
	// spareRoom lets a run note its end on a disk that has filled since it began.
	spareRoom = 32 << 10
)

// Journal is the record of one run in flight, a JSON value to a line. Its run is
// alive for as long as the file is locked. A nil Journal records nothing.
type Journal struct {
	path   string
	closed chan struct{}
	mu     sync.Mutex
	file   *os.File
	torn   bool      // the last line may lack its end
	died   time.Time // zero for a run that is alive
}

// BeginJournal puts a run on disk. The file gets its name only once it is
// locked, so that no one takes a run that is starting for a dead one.
func (d Dir) BeginJournal(eventID string, first any) (*Journal, error) {
	line, err := encodeLine(first)
	if err != nil {
		return nil, err
	}
	file, err := createPartial(d.join(runsDir))
	if err != nil {
		return nil, err
	}
	journal := &Journal{path: d.journalPath(eventID), file: file, closed: make(chan struct{})}
	if _, err := disk.TryLock(file, syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, os.Remove(file.Name()), file.Close())
	}
	if err := publish(file, line, journal.path, false); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	journal.keepRoom()
	go journal.beat()
	return journal, nil
}

// beat keeps the file's time fresh until it is closed, so that a dead run's
// journal tells when it died.
func (j *Journal) beat() {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			_ = os.Chtimes(j.path, now, now) // at worst, the run seems shorter
			j.keepRoom()
		case <-j.closed:
			return
		}
	}
}

func (j *Journal) keepRoom() {
	j.mu.Lock()
	defer j.mu.Unlock()
	if info, err := j.file.Stat(); err == nil {
		reserve(j.file, info.Size(), spareRoom)
	}
}

func (j *Journal) close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	close(j.closed)
	return j.file.Close()
}

// Add appends a value. It survives the launcher's death at once, and the
// machine's after Sync.
func (j *Journal) Add(value any) error {
	if j == nil {
		return nil
	}
	line, err := encodeLine(value)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.torn {
		line = append([]byte{'\n'}, line...)
	}
	_, err = j.file.Write(line)
	j.torn = err != nil
	if !j.died.IsZero() {
		_ = os.Chtimes(j.path, j.died, j.died) // even a write that fails changes the time
	}
	return err
}

// Sync waits until what was added is on the disk.
func (j *Journal) Sync() error {
	if j == nil {
		return nil
	}
	return j.file.Sync()
}

// Remove deletes the journal of a run that is safely recorded elsewhere.
func (j *Journal) Remove() error {
	if j == nil {
		return nil
	}
	return errors.Join(os.Remove(j.path), j.close())
}

// Abandon leaves the journal for a later launcher to close.
func (j *Journal) Abandon() {
	if j != nil {
		_ = j.close()
	}
}

// Read visits each line of a dead run's journal, and returns when it was last alive.
func (j *Journal) Read(visit func(line []byte)) (time.Time, error) {
	info, err := j.file.Stat()
	if err != nil {
		return time.Time{}, err
	}
	j.died = info.ModTime()
	reader := lines.NewReader(io.NewSectionReader(j.file, 0, info.Size()), maxJournalLine)
	for {
		line, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return j.died, nil
		}
		if err != nil {
			return time.Time{}, err
		}
		visit(line.Text)
	}
}

// HasJournal says whether a run, dead or alive, is yet to be closed.
func (d Dir) HasJournal(eventID string) bool {
	_, err := os.Stat(d.journalPath(eventID))
	return err == nil
}

// Runs returns the event ids of the runs that are yet to be closed, oldest first.
func (d Dir) Runs() (live, dead []string) {
	entries, _ := os.ReadDir(d.join(runsDir))
	for _, entry := range entries {
		id, isJournal := strings.CutSuffix(entry.Name(), journalSuffix)
		switch {
		case !isJournal:
		case isHeld(d.journalPath(id)):
			live = append(live, id)
		case d.HasJournal(id):
			dead = append(dead, id)
		}
	}
	return live, dead
}

// EachDeadRun hands over the journal of each run whose launcher has died, to be
// removed or abandoned. Launchers take turns, so when it returns, no run that
// was dead at the call is still being closed.
func (d Dir) EachDeadRun(ctx context.Context, closeRun func(*Journal)) error {
	if _, dead := d.Runs(); len(dead) == 0 {
		return nil
	}
	// The folder itself is the lock, as a full disk has no room for another file.
	turn, err := awaitLock(ctx, d.join(runsDir), nil, func() (*os.File, error) { return os.Open(d.join(runsDir)) })
	if err != nil {
		return err
	}
	defer func() { _ = turn.Close() }()
	_, dead := d.Runs()
	for _, id := range dead {
		file, openErr := os.OpenFile(d.journalPath(id), os.O_RDWR|os.O_APPEND, 0)
		if err = errors.Join(err, openErr); openErr == nil {
			closeRun(&Journal{path: d.journalPath(id), file: file, closed: make(chan struct{}), torn: true})
		}
	}
	return err
}

func (d Dir) journalPath(eventID string) string { return d.join(runsDir, eventID+journalSuffix) }
