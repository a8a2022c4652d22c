package metrics

import (
	"time"

	"rig.internal/launcher/usage"
)

// follower keeps a ledger's totals up to date by reading what was appended.
type follower struct {
	ledger usage.Ledger

	id      string
	offset  int64
	totals  *totals
	start   time.Time // of the first event; zero if there is none
	damaged int       // lines that could not be read
}

func (f *follower) catchUp() (err error) {
	// A ledger that was replaced or cut short is read again.
	if id := identify(f.ledger.Path); f.totals == nil || id != f.id || f.ledger.Size() < f.offset {
		*f = follower{ledger: f.ledger, id: id, totals: newTotals()}
	}
	f.offset, err = f.ledger.ReadFrom(f.offset, func(entry usage.Entry) error {
		f.add(entry)
		return nil
	})
	return err
}

func (f *follower) add(entry usage.Entry) {
	event, err := entry.Decode()
	if err != nil {
		f.damaged++
		return
	}
	if f.start.IsZero() {
		f.start = event.Timestamp
	}
	f.totals.addEvent(&event)
}
