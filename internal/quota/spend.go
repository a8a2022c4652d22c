package quota

import (
	"bytes"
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
	return state.Document[Spend]{Dir: t.dir, Kind: state.Limits, Key: "spend " + agent}
}

// SaveSpend stores what SpendToday returned.
func (t Tracker) SaveSpend(agent string, spend Spend) error { return t.spend(agent).Put(spend) }

// SpendToday returns an agent's spend up to the ledger's end. It writes nothing.
func (t Tracker) SpendToday(agent string) (Spend, error) {
	spend, _, err := t.spend(agent).Get()
	if err != nil && !errors.Is(err, state.ErrDamaged) { // a damaged one is counted anew
		return Spend{}, err
	}
	ledger, today := t.dir.Ledger(), time.Now().UTC().Format(time.DateOnly)
	head, err := headOf(ledger)
	if err != nil {
		return Spend{}, err
	}
	if !bytes.HasPrefix(head, spend.Head) || spend.Offset > ledger.Size() {
		spend.Offset = 0
	}
	if spend.Day != today || spend.ByHop == nil {
		spend.Day, spend.ByHop, spend.Counted = today, map[string]pricing.USD{}, nil
	}
	if spend.Counted == nil {
		spend.Counted = map[string]bool{}
	}
	spend.Head = head
	if head == nil {
		return spend, nil
	}
	spend.Offset, err = ledger.ReadFrom(spend.Offset, func(line usage.Entry) error {
		spend.add(line, agent)
		return nil
	})
	return spend, err
}

func (s *Spend) add(line usage.Entry, agent string) {
	if !bytes.Contains(line.Line, []byte(s.Day+"T")) { // spares decoding other days' events
		return
	}
	event, err := line.Decode()
	if err != nil || event.AgentID != agent || event.Timestamp.UTC().Format(time.DateOnly) != s.Day || s.Counted[event.EventID] {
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
