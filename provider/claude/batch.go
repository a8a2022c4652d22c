package claude

import (
	"io"
	"sync/atomic"
	"time"
)

const (
	// batchPause is how long output is left to gather.
	batchPause = 100 * time.Millisecond
	// promptReads are made with no pause, so that a short run never waits.
	promptReads = 100
	// A read of floodSize means that a pause may hold the CLI up, so there is none for floodTime.
	floodSize = 32 << 10
	floodTime = 5 * time.Second
)

// batchReader reads a long run's output in batches. The CLI writes each fragment
// of a response by itself, and waking for it costs far more than reading it.
type batchReader struct {
	output  io.Reader
	reads   int
	flooded time.Time
	ending  bool // the CLI may be about to exit

	wanted atomic.Bool
	hurry  chan struct{} // has room for one
}

func (b *batchReader) wrap(output io.Reader) io.Reader {
	b.output = output
	return b
}

func (b *batchReader) Read(buffer []byte) (int, error) {
	b.reads++
	if b.reads > promptReads && !b.ending && !b.wanted.Load() && time.Since(b.flooded) > floodTime {
		select {
		case <-b.hurry:
		case <-time.After(batchPause):
		}
	}
	n, err := b.output.Read(buffer)
	if n >= floodSize {
		b.flooded = time.Now()
	}
	return n, err
}

// hurryUp ends the pauses until done is called.
func (b *batchReader) hurryUp() (done func()) {
	b.wanted.Store(true)
	select {
	case b.hurry <- struct{}{}:
	default:
	}
	return func() { b.wanted.Store(false) }
}
