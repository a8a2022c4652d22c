package codex

import (
	"cmp"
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
	Region      string        `json:"region,omitempty"`
	// Background says that the hop switched on model calls that no rollout records.
	Background bool     `json:"background,omitempty"`
	Notes      logNotes `json:"notes,omitzero"`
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
	var saved checkpoint
	if json.Unmarshal(data, &saved) != nil || saved.Version != checkpointVersion || saved.Started.IsZero() || saved.Offset < 0 {
		return provider.Result{Inexact: true, Billing: usage.UnknownBilling, Warnings: []string{"the attempt's checkpoint cannot be read, so its usage is unknown"}}
	}
	f := newFollower(provider.Request{}, saved)
	f.cleanUp()
	unnamed := f.Session == ""
	if unnamed {
		f.Session = f.findUnnamed()
	}
	f.poll(true)
	if unnamed || !f.found() {
		f.log.Doubt(usage.RecordsMissing)
	}
	f.endRollouts()
	result := f.result(provider.Failf(provider.Crashed, "the launcher died"))
	result.Failure = nil // the caller knows what ended the attempt
	return result
}

// endRollouts books what the last lines of the rollouts have left open.
func (f *follower) endRollouts() {
	for _, th := range append([]*thread{&f.main}, f.subagents...) {
		f.bookCutOff(th, time.Now())
	}
	if !f.readAll() {
		f.log.Doubt(usage.RecordsMissing)
	}
	if f.Notes.Broken {
		f.log.Doubt(usage.BrokenResponse)
	}
	if f.Background {
		f.log.Doubt(usage.UnrecordedCalls)
	}
}

// result is the part of an attempt's result that the rollouts give.
func (f *follower) result(failure *provider.Failure) provider.Result {
	result := f.log.Finish(failure, f.warnings)
	result.CLIVersion, result.Billing = f.CLIVersion, f.Billing
	result.Model, result.Effort = cmp.Or(result.Model, f.applied.Model), f.applied.Effort
	if f.found() {
		result.Session = f.Session
	}
	if f.Billing == usage.Subscription && (f.responses > 0 || len(result.Calls) > 0) {
		result.Billing = f.quota.billing()
	}
	return result
}
