package journal

import (
	"rig.internal/launcher/chain"
	"rig.internal/launcher/internal/state"
)

// Session is what the state directory knows of a session.
type Session struct {
	Family string `json:"family"`
	// Account is the one that last ran it. Empty means the whole family.
	Account   string          `json:"account,omitzero"`
	Overrides chain.Overrides `json:"overrides"`
	Workdir   string          `json:"workdir,omitzero"` // if its first run named one
	// Rejected says that the API refuses its history on that account, so that no resume can work there.
	Rejected bool `json:"rejected,omitzero"`
}

// Session returns the record of a session.
func (s *Store) Session(id string) state.Document[Session] {
	return state.Document[Session]{Dir: s.Dir, Kind: state.Sessions, Key: id}
}
