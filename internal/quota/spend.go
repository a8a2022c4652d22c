package quota

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// Spend is one agent's spend on one UTC day, as far as the ledger has been
// read. Once it is saved, a daily budget reads only what is new, and outlasts
// a rotation of the ledger.
type Spend struct {
	Day   string                 `json:"day"`
	ByHop map[string]pricing.USD `json:"byHop"`
	// Counted holds the day's event ids, in case a new ledger has them again.
	Counted map[string]bool `json:"counted,omitempty"`

	// Offset is a place in the ledger that begins with Head.
	Offset int64  `json:"offset"`
	Head   []byte `json:"head,omitempty"`
}

// headBytes is enough of a ledger's first line to hold its event id.
const headBytes = 128

func (t Tracker) spend(agent string) state.Document[Spend] {
	return state.Document[Spend]{Dir: t.dir, Kind: state.Limits, Key: "spend " + agent, IsSound: Spend.isSound}
}

func (s Spend) isSound() bool {
	for _, spent := range s.ByHop {
		if spent < 0 {
			return false
		}
	}
	return s.Offset >= 0
}

// SaveSpend stores what SpendToday returned.
func (t Tracker) SaveSpend(agent string, spend Spend) error { return t.spend(agent).Put(spend) }

// SavedSpend returns what SaveSpend last stored for today, without reading the ledger.
func (t Tracker) SavedSpend(agent string) (Spend, error) {
	spend, _, err := t.spend(agent).Get()
	if err != nil && !errors.Is(err, state.ErrDamaged) { // a damaged one is counted anew
		return Spend{}, err
	}
	if today := time.Now().UTC().Format(time.DateOnly); spend.Day != today || spend.ByHop == nil {
		spend.Day, spend.ByHop, spend.Counted = today, map[string]pricing.USD{}, nil
	}
	if spend.Counted == nil {
		spend.Counted = map[string]bool{}
	}
	return spend, nil
}

// SpendToday returns an agent's spend up to the ledger's end, or as far as it
// has read when ctx ends. It writes nothing.
func (t Tracker) SpendToday(ctx context.Context, agent string) (Spend, error) {
	spend, err := t.SavedSpend(agent)
	if err != nil {
		return Spend{}, err
	}
	ledger := t.dir.Ledger()
	head, err := headOf(ledger)
	if err != nil {
		return Spend{}, err
	}
	if !bytes.HasPrefix(head, spend.Head) || spend.Offset > ledger.Size() {
		spend.Offset = 0
	}
	spend.Head = head
	if head == nil {
		return spend, nil
	}
	spend.Offset, err = ledger.ReadFrom(spend.Offset, func(line usage.Entry) error {
		if ctx.Err() != nil {
			return io.EOF
		}
		if !bytes.Contains(line.Line, []byte(spend.Day+"T")) { // spares decoding other days' events
			return nil
		}
		if event, err := line.Decode(); err == nil && event.AgentID == agent {
			spend.Add(event)
		}
		return nil
	})
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return spend, err
}

// Add counts one of the agent's events, unless it is another day's or is counted already.
func (s *Spend) Add(event usage.Event) {
	if event.Timestamp.UTC().Format(time.DateOnly) != s.Day || s.Counted[event.EventID] {
		return
	}
	s.Counted[event.EventID] = true
	for _, attempt := range event.Hops {
		s.ByHop[attempt.Name] += attempt.Cost()
	}
}

// headOf is nil for a ledger with no lines.
func headOf(ledger usage.Ledger) (head []byte, err error) {
	_, err = ledger.ReadFrom(0, func(first usage.Entry) error {
		head = bytes.Clone(first.Line[:min(len(first.Line), headBytes)])
		return io.EOF
	})
	if errors.Is(err, io.EOF) || state.IsAbsent(err) {
		return head, nil
	}
	return nil, err
}
