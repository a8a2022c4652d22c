package runner

import (
	"bytes"
	"time"

	"rig.internal/launcher/internal/state"
	"rig.internal/launcher/pricing"
	"rig.internal/launcher/usage"
)

// daySpend is one agent's spend on one UTC day, as far as the ledger has been
// read. It is a cache, so that a daily budget reads only what is new.
type daySpend struct {
	Day    string                 `json:"day"`
	Offset int64                  `json:"offset"`
	ByHop  map[string]pricing.USD `json:"byHop"`
}

func (r *Runner) spend(agent string) state.Document[daySpend] {
	return state.Document[daySpend]{Dir: r.State, Kind: state.Limits, Key: "spend " + agent}
}

// spendToday brings an agent's cached spend up to the ledger's end.
func (r *Runner) spendToday(agent string) (daySpend, error) {
	ledger, today := r.State.Ledger(), time.Now().UTC().Format(time.DateOnly)
	spend, _ := r.spend(agent).Get()
	if spend.Offset > ledger.Size() {
		spend = daySpend{}
	}
	if spend.Day != today {
		spend.Day, spend.ByHop = today, map[string]pricing.USD{}
	}
	var err error
	spend.Offset, err = ledger.ReadFrom(spend.Offset, func(line usage.Entry) error {
		if !bytes.Contains(line.Line, []byte(today+"T")) {
			return nil
		}
		if event, err := line.Decode(); err == nil && event.AgentID == agent && event.Timestamp.UTC().Format(time.DateOnly) == today {
			for _, attempt := range event.Hops {
				spend.ByHop[attempt.Name] += attempt.Cost()
			}
		}
		return nil
	})
	return spend, err
}

// SpentToday implements chain.Host.
func (x *execution) SpentToday(hop string) pricing.USD {
	spend, err := x.runner.spendToday(x.identity.AgentID)
	if err == nil {
		err = x.runner.spend(x.identity.AgentID).Put(spend)
	}
	x.tolerate(err)
	return spend.ByHop[hop]
}
