package main

import (
	"bytes"
	"io"
	"sync"
	"time"
)

const (
	maxStall = 500 * time.Millisecond
	logQueue = 1024
)

// asyncWriter writes at once while its reader keeps up. When the reader
// stalls it queues, and then drops, so that a log cannot hold up a run.
type asyncWriter struct {
	queue chan queuedWrite

	mu   sync.Mutex
	last chan struct{} // closed once all that was queued is written
}

type queuedWrite struct {
	text    []byte
	written chan struct{}
}

func newAsyncWriter(out io.Writer) *asyncWriter {
	w := &asyncWriter{queue: make(chan queuedWrite, logQueue), last: make(chan struct{})}
	close(w.last)
	go func() {
		for write := range w.queue {
			_, _ = out.Write(write.text) // there is nowhere to report a log that fails
			close(write.written)
		}
	}()
	return w
}

func (w *asyncWriter) Write(text []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == cap(w.queue) {
		return len(text), nil
	}
	earlier := w.last
	w.last = make(chan struct{})
	w.queue <- queuedWrite{bytes.Clone(text), w.last}
	select {
	case <-earlier:
		w.await()
	default:
	}
	return len(text), nil
}

// Sync gives what is queued a last chance.
func (w *asyncWriter) Sync() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.await()
	return nil
}

func (w *asyncWriter) await() {
	select {
	case <-w.last:
	case <-time.After(maxStall):
	}
}
