package state

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"rig.internal/launcher/internal/disk"
)

const (
	// spareRoom is claimed ahead of a journal's end, for a disk that fills in mid-run.
	spareRoom = 128 << 10
	// lastRoom is the part of it that is kept for the run's end.
	lastRoom = 48 << 10
)

// Journal is the file of one run in flight. The run is alive for as long as the
// file is locked. Only Sync may be called beside another method.
type Journal struct {
	path    string
	file    *os.File
	release func()

	size     int64
	reserved int64     // up to which offset the disk has promised room; 0 if it has not
	torn     bool      // the last line may lack its end
	died     time.Time // zero for a run that is alive
}

// BeginJournal puts a run on disk. The file gets its name only once it is
// locked, so that no one takes a run that is starting for a dead one.
func (d Dir) BeginJournal(eventID string, firstLine []byte) (*Journal, error) {
	if err := disk.MakeDir(d.join(runsDir), true); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(d.join(runsDir), ".partial-")
	if err != nil {
		return nil, err
	}
	journal := &Journal{path: d.journalPath(eventID), file: file}
	_, err = disk.TryLock(file, syscall.LOCK_EX)
	if err == nil {
		err = journal.Append(firstLine)
	}
	if err == nil {
		err = os.Rename(file.Name(), journal.path)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(file.Name()), file.Close())
	}
	closed := make(chan struct{})
	journal.release = func() { close(closed) }
	go journal.beat(closed)
	return journal, nil
}

// beat keeps the file's time fresh, so that a dead run's journal tells when it died.
func (j *Journal) beat(closed <-chan struct{}) {
	for ticks := time.Tick(time.Second); ; {
		select {
		case now := <-ticks:
			_ = os.Chtimes(j.path, now, now) // at worst, the run seems shorter
		case <-closed:
			return
		}
	}
}

// Append adds whole lines, or nothing. They survive the launcher's death at
// once, and the machine's after Sync. It leaves room for the run's end.
func (j *Journal) Append(lines []byte) error { return j.write(lines, lastRoom) }

// AppendLast is Append for the few lines that may use that room.
func (j *Journal) AppendLast(lines []byte) error { return j.write(lines, 0) }

func (j *Journal) write(lines []byte, keepFree int64) error {
	if !j.died.IsZero() {
		defer func() { _ = os.Chtimes(j.path, j.died, j.died) }() // even a write that fails changes the time
	}
	if j.torn {
		lines = append([]byte{'\n'}, lines...)
	}
	end := j.size + int64(len(lines))
	if end+spareRoom/2+lastRoom > j.reserved {
		if err := reserve(j.file, j.size, end+spareRoom-j.size); err == nil {
			j.reserved = end + spareRoom
		} else if j.reserved > 0 && end+keepFree > j.reserved {
			return &os.PathError{Op: "write", Path: j.path, Err: err}
		}
	}
	if written, err := j.file.WriteAt(lines, j.size); err != nil {
		// Truncating gives up the reserved room too, so it is done only if it must be.
		if written > 0 {
			j.reserved = 0
			err = errors.Join(err, j.file.Truncate(j.size))
		}
		return err
	}
	j.size, j.torn = end, false
	return nil
}

// Sync waits until the file and its name are on the disk.
func (j *Journal) Sync() error {
	if err := j.file.Sync(); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(j.path))
}

// Remove deletes the journal of a run that is safely recorded elsewhere.
func (j *Journal) Remove() error { return os.Remove(j.path) }

// Close lets go of the journal. One that was not removed is left for a later launcher.
func (j *Journal) Close() {
	_ = j.file.Close() // every write has been reported
	j.release()
}
