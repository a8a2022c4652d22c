// Package watch wakes a reader when files may have changed, so that waiting for
// a CLI's records costs next to nothing.
package watch

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// slowTick is for a file system that sends no events, as a network's does not.
	slowTick = time.Second
	// quickTick stands in for events that cannot be had: by default a user has only 128 inotify instances.
	quickTick = 5 * time.Millisecond
	// warmUp is spent on the quick tick. Closing an inotify instance takes
	// milliseconds, even as the process exits, which a short run would notice.
	warmUp = 50 * time.Millisecond
)

// Watcher is safe for concurrent use.
type Watcher struct {
	// C has a value when something may have changed since the last was taken.
	// It also fires about once a second, whatever happens.
	C <-chan struct{}

	fired, edited, closed chan struct{}
	closeOnce             sync.Once

	mu     sync.Mutex
	wanted map[string]bool
}

// New returns a Watcher of no paths, which the caller must close.
func New() *Watcher { return start(fsnotify.NewWatcher, slowTick) }

func start(open func() (*fsnotify.Watcher, error), slow time.Duration) *Watcher {
	w := &Watcher{fired: make(chan struct{}, 1), edited: make(chan struct{}, 1), closed: make(chan struct{}), wanted: map[string]bool{}}
	w.C = w.fired
	go w.run(open, slow)
	return w
}

// Add watches a file, or a directory and the files directly in it. The path
// need not exist yet. C fires once it is watched, so no change is missed.
func (w *Watcher) Add(path string) { w.edit(path, true) }

// Remove undoes Add. It is worth it for a directory in which others write too.
func (w *Watcher) Remove(path string) { w.edit(path, false) }

func (w *Watcher) edit(path string, want bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if path = filepath.Clean(path); w.wanted[path] == want {
		return
	}
	if want {
		w.wanted[path] = true
	} else {
		delete(w.wanted, path)
	}
	signal(w.edited)
}

// Close returns at once, and the watches are released in the background.
func (w *Watcher) Close() { w.closeOnce.Do(func() { close(w.closed) }) }

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

func (w *Watcher) run(open func() (*fsnotify.Watcher, error), slow time.Duration) {
	for pause := warmUp; w.poll(pause); pause = slow {
		if events, err := open(); err == nil {
			w.listen(events, slow)
			_ = events.Close()
			return
		}
	}
}

// poll fires on the quick tick for a while, and says whether the Watcher is still open.
func (w *Watcher) poll(span time.Duration) bool {
	for end := time.Now().Add(span); time.Now().Before(end); signal(w.fired) {
		select {
		case <-w.closed:
			return false
		case <-time.After(quickTick):
		}
	}
	return true
}

func (w *Watcher) listen(events *fsnotify.Watcher, slow time.Duration) {
	for open := true; open; {
		tick := slow
		if !w.arm(events) {
			tick = quickTick
		}
		signal(w.fired)
		open = w.relay(events, time.After(tick))
	}
}

// relay passes on writes until the watches may be out of date, and says whether the Watcher is still open.
func (w *Watcher) relay(events *fsnotify.Watcher, tick <-chan time.Time) bool {
	for {
		select {
		case <-w.closed:
			return false
		case event := <-events.Events:
			if event.Has(fsnotify.Create | fsnotify.Remove | fsnotify.Rename) {
				return true
			}
			if w.wants(event.Name) && !w.fire() {
				return false
			}
		case <-events.Errors: //nolint:errcheck // any error means that events were lost
			return true
		case <-w.edited:
			return true
		case <-tick:
			return true
		}
	}
}

// fire waits for the reader, and says whether the Watcher is still open. In
// the meantime the kernel merges further writes, which then wake nobody.
func (w *Watcher) fire() bool {
	select {
	case w.fired <- struct{}{}:
		return true
	case <-w.closed:
		return false
	}
}

func (w *Watcher) wants(path string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.wanted[path] || w.wanted[filepath.Dir(path)]
}

// arm brings the watches in line with the wanted paths, and says whether each has one.
func (w *Watcher) arm(events *fsnotify.Watcher) bool {
	w.mu.Lock()
	paths := slices.Collect(maps.Keys(w.wanted))
	w.mu.Unlock()

	complete, needed := true, map[string]bool{}
	for _, path := range paths {
		watched, err := addNearest(events, path)
		needed[watched] = true
		complete = complete && err == nil
	}
	for _, path := range events.WatchList() {
		if !needed[path] {
			_ = events.Remove(path) // it fails for a path that has just gone
		}
	}
	return complete
}

// addNearest watches a path or, until that exists, the nearest directory above it that does.
func addNearest(events *fsnotify.Watcher, path string) (watched string, err error) {
	parent := filepath.Dir(path)
	if err = events.Add(path); !isAbsent(err) || parent == path {
		return path, err
	}
	if watched, err = addNearest(events, parent); watched != parent || err != nil {
		return watched, err
	}
	// It may have appeared before its parent was watched.
	if err = events.Add(path); isAbsent(err) {
		return parent, nil
	}
	return path, err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
