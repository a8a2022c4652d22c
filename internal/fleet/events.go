package fleet

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/usage"
)

const (
	maxEventBytes = 1 << 20
	// batchBytes is how much of a ledger one command covers, so that the store is never busy for long.
	batchBytes = 256 << 10
)

// progress is how far the ledgers have been sent.
type progress struct {
	// Last is the key of the event that was sent last. A store that lacks it has
	// been emptied, restored or replaced, and gets every event again.
	Last string `json:"last"`
	// Offsets are by the hash of a ledger's first line, which a rotation does not change.
	Offsets map[string]int64 `json:"offsets"`
}

func (s *Store) progress() state.Document[progress] {
	return state.Document[progress]{Dir: s.dir, Kind: state.Totals, Key: "fleet events", IsSound: progress.isSound}
}

func (p progress) isSound() bool {
	for _, offset := range p.Offsets {
		if offset < 0 {
			return false
		}
	}
	return true
}

// keyOf sorts events by time, and is the same wherever and whenever one is sent.
func keyOf(event *usage.Event) string {
	return fmt.Sprintf("%013d %s", event.Timestamp.UnixMilli(), url.PathEscape(event.EventID))
}

var errLost = errors.New("it keeps losing the events that it is sent; check its maxmemory-policy")

// sendEvents sends what the store lacks of the ledger, and of rotated ones beside it.
func (c *connection) sendEvents(ctx context.Context, warn func(string)) error {
	ledgers, err := c.ledgers()
	if err != nil || len(ledgers) == 0 {
		return err
	}
	release, err := c.dir.Lock(ctx, "fleet events", nil)
	if err != nil {
		return err
	}
	defer release()
	s := sender{connection: c, warn: warn, saved: c.progress()}
	known, _, _ := s.saved.Get() // without it all is sent again, which doubles nothing
	if err = s.send(ctx, ledgers, known); errors.Is(err, errLost) {
		err = s.send(ctx, ledgers, progress{})
	}
	return err
}

type ledger struct {
	usage.Ledger
	id string
}

// ledgers returns the rotated ones, and then the present one.
func (s *Store) ledgers() (found []ledger, err error) {
	present := s.dir.Ledger().Path
	entries, err := os.ReadDir(s.dir.Path)
	if err != nil && !state.IsAbsent(err) {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(s.dir.Path, entry.Name())
		isLedger := strings.HasPrefix(entry.Name(), "ledger") && !slices.Contains([]string{".id", ".gz", ".zst"}, filepath.Ext(path))
		if isLedger && entry.Type().IsRegular() && path != present {
			paths = append(paths, path)
		}
	}
	for _, path := range append(paths, present) {
		each := ledger{Ledger: usage.Ledger{Path: path}}
		_, err := each.ReadFrom(0, func(first usage.Entry) error {
			each.id = fmt.Sprintf("%.16x", sha256.Sum256(first.Line))
			return io.EOF
		})
		if errors.Is(err, io.EOF) {
			found = append(found, each)
		} else if err != nil {
			return nil, err
		}
	}
	return found, nil
}

type sender struct {
	*connection
	warn  func(string)
	saved state.Document[progress]
}

func (s sender) send(ctx context.Context, ledgers []ledger, known progress) error {
	sent := progress{Last: known.Last, Offsets: map[string]int64{}}
	for _, each := range ledgers {
		sent.Offsets[each.id] = known.Offsets[each.id]
	}
	asked := false
	for _, each := range ledgers {
		if sent.Offsets[each.id] > each.Size() {
			sent.Offsets[each.id] = 0
		}
		for sent.Offsets[each.id] < each.Size() {
			members, last, next, err := s.batch(each, sent.Offsets[each.id])
			if err == nil {
				err = s.add(ctx, sent.Last, members)
			}
			if err != nil {
				return err
			}
			asked = true
			if next == sent.Offsets[each.id] {
				break // it ends in a torn line
			}
			sent.Offsets[each.id] = next
			if last != "" {
				sent.Last = last
			}
			if err := s.saved.Put(sent); err != nil {
				return err
			}
		}
	}
	if asked {
		return nil
	}
	if err := s.add(ctx, sent.Last, nil); err != nil || maps.Equal(sent.Offsets, known.Offsets) {
		return err
	}
	return s.saved.Put(sent)
}

// batch reads the next members of the store's set, the last one's key, and where to go on.
func (s sender) batch(from ledger, offset int64) (members []any, last string, next int64, err error) {
	next, err = from.ReadFrom(offset, func(entry usage.Entry) error {
		if entry.Offset-offset >= batchBytes {
			return io.EOF
		}
		switch event, err := entry.Decode(); {
		case err != nil: // the ledger's own readers report it
		case time.Since(event.Timestamp) > retention:
		case len(entry.Line) > maxEventBytes || len(event.EventID) > maxNameBytes:
			s.warn(fmt.Sprintf("%s: the event at byte %d is too large for the fleet's store, whose limit is 1 MiB", from.Path, entry.Offset))
		default:
			members = append(members, keyOf(&event)+" "+string(entry.Line))
			// One that is about to expire, if only by the store's clock, would seem lost.
			if time.Since(event.Timestamp) < retention-24*time.Hour {
				last = keyOf(&event)
			}
		}
		return nil
	})
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return members, last, next, err
}

// add stores events, unless the store has lost the one with the key last.
func (c *connection) add(ctx context.Context, last string, members []any) error {
	reply, _, err := c.call(ctx, addScript(), append([]any{eventsKey, totalsKey, last}, members...)...)
	if err == nil && !slices.Equal(reply, []string{"done"}) {
		return errLost
	}
	return err
}
