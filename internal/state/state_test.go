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
			if err := counter.Update(func(n int) int { return n + 1 }); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	locks, _ := os.ReadDir(counter.Dir.join(locksDir))
	if n, _ := counter.Get(); n != 40 || len(locks) != 0 {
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

func TestOnlyADeadRunIsHandedOverAndOnlyOnce(t *testing.T) {
	dir := newDir(t)
	live, err := dir.BeginJournal("live", 1)
	must(t, err)
	dead, err := dir.BeginJournal("dead", 1)
	must(t, err)
	must(t, dead.Add(2))
	dead.Abandon()

	var closed atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			err := dir.EachDeadRun(t.Context(), func(journal *Journal) {
				var read []string
				_, err := journal.Read(func(line []byte) { read = append(read, string(line)) })
				if err = errors.Join(err, journal.Remove()); err != nil || !slices.Equal(read, []string{"1", "2"}) {
					t.Errorf("read %q, %v", read, err)
				}
				closed.Add(1)
			})
			if err != nil || dir.HasJournal("dead") {
				t.Errorf("returned before the run was closed: %v", err)
			}
		})
	}
	group.Wait()
	if closed.Load() != 1 || !dir.HasJournal("live") {
		t.Errorf("closed %d runs; the live one is there: %t", closed.Load(), dir.HasJournal("live"))
	}
	must(t, live.Remove())
}

func TestAFailedCloseKeepsTheTimeOfDeath(t *testing.T) {
	dir := newDir(t)
	died := time.Now().Add(-time.Hour).Truncate(time.Second)
	must(t, replaceFile(dir.journalPath("dead"), []byte("1\n"), false))
	must(t, os.Chtimes(dir.journalPath("dead"), died, died))
	for range 2 {
		must(t, dir.EachDeadRun(t.Context(), func(journal *Journal) {
			if got, err := journal.Read(func([]byte) {}); err != nil || !got.Equal(died) {
				t.Errorf("died at %v, want %v; %v", got, died, err)
			}
			must(t, journal.Add(2))
			journal.Abandon()
		}))
	}
}

func TestWhatIsKeptIsPrivateAndExpires(t *testing.T) {
	dir := newDir(t)
	old, recent := Document[string]{dir, Results, "old"}, Document[string]{dir, Results, "recent"}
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
	if _, found := old.Get(); found {
		t.Error("a result of yesterday is still served")
	}
	dir.Expire()
	_, err = os.Stat(old.path())
	if _, found := recent.Get(); !found || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the recent one is kept: %t; the old one: %v", found, err)
	}
}
