package codex

import (
	"encoding/json"
	"time"

	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const checkpointVersion = 1

// checkpoint is all that it takes to find an attempt's records.
type checkpoint struct {
	Version int       `json:"version"`
	Home    string    `json:"home"`
	Started time.Time `json:"started"`
	Session string    `json:"session,omitempty"`
	// Opening finds a new thread whose id was never reported.
	Opening string `json:"opening,omitempty"`
	// Offset is the size that a resumed session's rollout had before the attempt.
	Offset      int64         `json:"offset,omitempty"`
	ProfileLink string        `json:"profileLink,omitempty"`
	MountPoints mountPoints   `json:"mountPoints,omitzero"`
	Billing     usage.Billing `json:"billing"`
	CLIVersion  string        `json:"cliVersion,omitempty"`
}

func (c checkpoint) report(observer provider.Observer) {
	if data, err := json.Marshal(c); err == nil {
		observer.Checkpoint(c.Session, data)
	}
}

// cleanUp removes what an attempt leaves outside its scratch directory.
func (c checkpoint) cleanUp() {
	removeProfile(c.ProfileLink)
	c.MountPoints.removeUnused()
}

func (cli) Recover(data json.RawMessage) provider.Result {
	var f follower
	if json.Unmarshal(data, &f.checkpoint) != nil || f.Version != checkpointVersion || f.Started.IsZero() {
		return provider.Result{Inexact: true, Billing: usage.UnknownBilling, Warnings: []string{"the attempt's checkpoint cannot be read, so its usage is unknown"}}
	}
	f.cleanUp()
	unnamed := f.Session == ""
	if unnamed {
		f.Session = f.findUnnamed()
	}
	f.poll(true)
	result := f.result()
	result.Inexact = result.Inexact || unnamed || !f.found() || f.lostResponse()
	return result
}

// result is the part of an attempt's result that the rollouts give.
func (f *follower) result() provider.Result {
	result := provider.Result{
		CLIVersion: f.CLIVersion, Model: f.applied.Model, Effort: f.applied.Effort, Billing: f.Billing,
		Turns: f.turns, Calls: f.calls, Inexact: f.inexact(), Warnings: f.warnings.Lines,
	}
	if f.found() {
		result.Session = f.Session
	}
	if f.overage && f.Billing == usage.Subscription {
		result.Billing = usage.Metered
	}
	return result
}
