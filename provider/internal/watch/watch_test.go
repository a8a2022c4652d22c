package watch

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

// await wakes only when the Watcher fires, until a condition holds.
func await(t *testing.T, w *Watcher, what string, holds func() bool) {
	t.Helper()
	for patience := time.After(time.Minute); ; {
		select {
		case <-w.C:
			if holds() {
				return
			}
		case <-patience:
			t.Fatalf("never woken for %s", what)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func holding(path, text string) func() bool {
	return func() bool {
		data, _ := os.ReadFile(path)
		return string(data) == text
	}
}

func TestEventsAloneFollowAPathFromBeforeItExists(t *testing.T) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		t.Fatal(err)
	}
	w := start(func() (*fsnotify.Watcher, error) { return events, nil }, time.Hour)
	defer w.Close()
	watching := func(path string) func() bool {
		return func() bool { return slices.Equal(events.WatchList(), []string{path}) }
	}
	root := t.TempDir()
	dir := filepath.Join(root, "a", "b")
	file, sibling := filepath.Join(dir, "log"), filepath.Join(dir, "other")

	w.Add(file)
	await(t, w, "the nearest directory", watching(root))
	write(t, file, "one")
	await(t, w, "the new file", watching(file))
	write(t, file, "two")
	await(t, w, "a write", holding(file, "two"))

	w.Add(dir)
	w.Remove(file)
	await(t, w, "the directory", watching(dir))
	write(t, sibling, "three")
	await(t, w, "a file in the directory", holding(sibling, "three"))
}

func TestItTicksWhenNoEventsCanBeHad(t *testing.T) {
	refused := make(chan struct{}, 1)
	w := start(func() (*fsnotify.Watcher, error) { signal(refused); return nil, syscall.EMFILE }, time.Hour)
	defer w.Close()
	<-refused
	wakes := 0
	await(t, w, "the quick tick", func() bool { wakes++; return wakes == 3 })
}
