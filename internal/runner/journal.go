package runner

import (
	"encoding/json"
	"time"

	"rig.internal/launcher/chain"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

// entry is one line of a run's journal, with only its own fields set. Read in
// order, the entries give all that a later launcher needs to close the run.
type entry struct {
	Begun *begun `json:"begun,omitzero"`
	// Work is the task's work so far. Only the run that holds the task writes it.
	Work       *chain.Work        `json:"work,omitzero"`
	Launched   *launched          `json:"launched,omitzero"`
	Checkpoint *checkpoint        `json:"checkpoint,omitzero"`
	Tool       *provider.ToolCall `json:"tool,omitzero"`
	Settled    *settled           `json:"settled,omitzero"`
	// Ended is the result of a run that has only its sinks left to reach.
	Ended *Result `json:"ended,omitzero"`
	// Remembered says that its task and its result are stored.
	Remembered bool `json:"remembered,omitzero"`
	// Delivered says that the conductor has the event, though the disk may not.
	Delivered bool `json:"delivered,omitzero"`
}

type begun struct {
	Format    int             `json:"format"`
	Identity  identity        `json:"identity"`
	Requested chain.Requested `json:"requested"`
	Started   time.Time       `json:"started"`
	Prompt    string          `json:"prompt"` // its chain.PromptHash
	Once      bool            `json:"once,omitzero"`
	// Posts says that the run had a conductor, which whoever closes it may lack.
	Posts bool `json:"posts,omitzero"`
	// LedgerOffset is the earliest place at which the run's event can be.
	LedgerOffset int64 `json:"ledgerOffset"`
}

type launched struct {
	Record  usage.Attempt `json:"record"`
	Started time.Time     `json:"started"`
	Resume  string        `json:"resume,omitzero"`
	Marker  string        `json:"marker"`
	Scratch string        `json:"scratch"`
}

type checkpoint struct {
	Session string          `json:"session,omitzero"`
	Data    json.RawMessage `json:"data,omitzero"`
}

// settled is an attempt that ended, or a skip.
type settled struct {
	Record usage.Attempt `json:"record"`
	Work   chain.Work    `json:"work"`
	Lost   bool          `json:"lost,omitzero"` // its session cannot be resumed
}
