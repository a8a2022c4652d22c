package state

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rig.internal/launcher/internal/disk"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDir(t *testing.T) Dir {
	t.Helper()
	dir, err := Open(filepath.Join(t.TempDir(), "state"))
	must(t, err)
	must(t, dir.Create())
	return dir
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := newDir(t)
	must(t, os.WriteFile(dir.join(formatFile), []byte("2\n"), 0o600))
	if _, err := Open(dir.Path); err == nil || !strings.Contains(err.Error(), "upgrade the launcher") {
		t.Errorf("got %v", err)
	}
}

func TestUpdatesAreNotLost(t *testing.T) {
	counter := Document[int]{Dir: newDir(t), Kind: Limits, Key: "../any key"}
	var group sync.WaitGroup
	for range 40 {
		group.Go(func() {
			if err := counter.Update(t.Context(), func(n int) int { return n + 1 }); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	locks, _ := os.ReadDir(counter.Dir.join(locksDir))
	if n, _, _ := counter.Get(); n != 40 || len(locks) != 0 {
		t.Errorf("counted %d, and left %d lock files", n, len(locks))
	}
}

func TestWaitingForALockEndsWithTheContext(t *testing.T) {
	dir := newDir(t)
	release, err := dir.Lock(t.Context(), "a", nil)
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := dir.Lock(ctx, "a", cancel); !errors.Is(err, context.Canceled) || !dir.IsLocked("a") {
		t.Errorf("got %v", err)
	}
	if release(); dir.IsLocked("a") {
		t.Error("still locked")
	}
}

func TestAFailedReadIsNeverAbsent(t *testing.T) {
	counter := Document[int]{Dir: newDir(t), Kind: Limits, Key: "counter"}
	increment := func(n int) int { return n + 1 }
	must(t, counter.Put(7))
	must(t, os.Truncate(counter.path(), 10))
	if _, _, err := counter.Get(); !errors.Is(err, ErrDamaged) {
		t.Errorf("a cut file gives %v", err)
	}
	must(t, counter.Update(t.Context(), increment))

	// A link to itself cannot be read, even by root.
	must(t, os.Remove(counter.path()))
	must(t, os.Symlink(counter.path(), counter.path()))
	if _, _, err := counter.Get(); err == nil {
		t.Error("a file that cannot be read is taken for absent")
	}
	if err := counter.Update(t.Context(), increment); err == nil {
		t.Error("a file that cannot be read was overwritten")
	}
}

func TestADoubtAboutALockMeansAlive(t *testing.T) {
	dir := newDir(t)
	for _, path := range []string{dir.journalPath("doubtful"), dir.lockPath("doubtful")} {
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.Symlink(path, path))
	}
	live, dead, err := dir.Runs()
	if !errors.Is(err, ErrUnreadableJournal) {
		t.Errorf("the doubt is reported as %v", err)
	}
	if diff := cmp.Diff([][]string{{"doubtful"}, nil}, [][]string{live, dead}); diff != "" {
		t.Errorf("live and dead runs (-want +got):\n%s", diff)
	}
	if !dir.IsLocked("doubtful") {
		t.Error("a lock that cannot be opened is taken for free")
	}
}

func linesOf(t *testing.T, dir Dir, eventID string) (read []string, died time.Time) {
	t.Helper()
	died, err := dir.ReadJournal(eventID, func(line []byte) { read = append(read, string(line)) })
	must(t, err)
	return read, died
}

func TestOnlyADeadRunIsHandedOverAndOnlyOnce(t *testing.T) {
	dir := newDir(t)
	live, err := dir.BeginJournal("live", []byte("1\n"))
	must(t, err)
	defer live.Close()
	dead, err := dir.BeginJournal("dead", []byte("1\n"))
	must(t, err)
	dead.Close()
	if _, found, _ := dir.Runs(); !slices.Equal(found, []string{"dead"}) {
		t.Fatalf("the dead runs are %q", found)
	}

	var closed atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			journal, err := dir.ClaimJournal(t.Context(), "dead")
			if err == nil {
				closed.Add(1)
				err = journal.Remove()
				journal.Close()
			}
			if err != nil && !IsAbsent(err) {
				t.Error(err)
			}
		})
	}
	group.Wait()
	if closed.Load() != 1 {
		t.Errorf("it was closed %d times", closed.Load())
	}
}

func TestClosingOneDeadRunHoldsUpOnlyThatOne(t *testing.T) {
	dir := newDir(t)
	for _, id := range []string{"a", "b"} {
		must(t, disk.Replace(dir.journalPath(id), []byte("1\n"), false))
	}
	first, err := dir.ClaimJournal(t.Context(), "a")
	must(t, err)
	defer first.Close()
	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := dir.ClaimJournal(ended, "a"); !errors.Is(err, context.Canceled) {
		t.Errorf("a second claim gives %v", err)
	}
	second, err := dir.ClaimJournal(ended, "b")
	must(t, err)
	second.Close()
}

func TestAFailedCloseKeepsTheTimeOfDeathAndEndsATornLine(t *testing.T) {
	dir := newDir(t)
	died := time.Now().Add(-time.Hour).Truncate(time.Second)
	must(t, disk.Replace(dir.journalPath("dead"), []byte("1\ntorn"), false))
	must(t, os.Chtimes(dir.journalPath("dead"), died, died))
	journal, err := dir.ClaimJournal(t.Context(), "dead")
	must(t, err)
	must(t, journal.Append([]byte("2\n")))
	journal.Close()

	read, got := linesOf(t, dir, "dead")
	if diff := cmp.Diff([]string{"1", "torn", "2"}, read); diff != "" {
		t.Errorf("lines (-want +got):\n%s", diff)
	}
	if !got.Equal(died) {
		t.Errorf("died at %v, want %v", got, died)
	}
}

func TestWhatIsKeptIsPrivateAndExpires(t *testing.T) {
	dir := newDir(t)
	old, recent := Document[string]{Dir: dir, Kind: Results, Key: "old"}, Document[string]{Dir: dir, Kind: Results, Key: "recent"}
	must(t, errors.Join(old.Put("reply"), recent.Put("reply")))
	token, err := dir.Token()
	must(t, err)
	if again, _ := dir.Token(); again != token || len(token) < 32 {
		t.Errorf("tokens %q and %q", token, again)
	}
	must(t, filepath.Walk(dir.Path, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))

	must(t, os.Chtimes(old.path(), time.Time{}, time.Now().Add(-25*time.Hour)))
	if _, found, _ := old.Get(); found {
		t.Error("a result of yesterday is still served")
	}
	dir.Expire()
	_, err = os.Stat(old.path())
	if _, found, _ := recent.Get(); !found || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the recent one is kept: %t; the old one: %v", found, err)
	}
}
