package modelapi

import (
	"encoding/json"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/provider/internal/steps"
	"rig.internal/launcher/provider/internal/warnings"
	"rig.internal/launcher/usage"
)

const checkpointVersion = 1

// checkpoint is an attempt's log so far. No CLI keeps a record of these calls,
// so it is all that outlives a killed launcher.
type checkpoint struct {
	Version int           `json:"version"`
	Model   string        `json:"model"`
	Effort  string        `json:"effort"`
	Billing usage.Billing `json:"billing"`
	Turns   int           `json:"turns"`
	Inexact bool          `json:"inexact"`
	// Causes is missing from the checkpoints of earlier releases.
	Causes []usage.InexactCause `json:"causes,omitempty"`
	Totals []tierTotal          `json:"totals"`
}

// tierTotal is the sum of the calls that are priced alike.
type tierTotal struct {
	Model       string         `json:"model"`
	Tier        pricing.Tier   `json:"tier"`
	Terms       string         `json:"terms,omitempty"`
	Tokens      pricing.Tokens `json:"tokens"`
	WebSearches int64          `json:"webSearches,omitzero"`
}

// checkpoint reports how the attempt would stand if it ended now.
func (a *attempt) checkpoint() {
	now := checkpoint{Version: checkpointVersion, Model: a.model, Effort: a.fields.effort, Billing: a.billing(), Turns: a.log.Turns(), Causes: a.log.Causes()}
	now.Inexact = len(now.Causes) > 0
	for _, sum := range a.log.Totals() {
		now.Totals = append(now.Totals, tierTotal{sum.Model, pricing.Tier{Long: !sum.Summed, Fast: sum.Fast}, sum.Terms, sum.Tokens, sum.WebSearches})
	}
	saved, _ := encode(now) // strings and integers always encode
	a.request.Observer.Checkpoint("", saved)
}

// Recover returns the usage that an attempt's last checkpoint holds.
func (a *api) Recover(saved json.RawMessage) provider.Result {
	log := steps.New(provider.Request{})
	var last checkpoint
	if decode(saved, &last) != nil || last.Version != checkpointVersion || last.Totals == nil || last.Turns < 0 {
		last = checkpoint{Billing: usage.UnknownBilling, Causes: []usage.InexactCause{usage.RecordsMissing}}
	}
	for _, total := range last.Totals {
		id := log.Open(provider.CallStep, steps.Main, time.Time{})
		// A sum of long requests is long too, so its size may pick the tier.
		log.Count(id, usage.Call{
			Model: total.Model, Tokens: total.Tokens, Fast: total.Tier.Fast, Summed: !total.Tier.Long, Terms: total.Terms, WebSearches: total.WebSearches,
		})
		log.Close(id, time.Time{}, false)
	}
	log.Rested()
	log.Doubt(last.Causes...)
	if last.Inexact && len(last.Causes) == 0 {
		log.Doubt(usage.StoppedInCall)
	}
	result := log.Finish(nil, warnings.List{})
	// A checkpoint holds no reply to judge, and its totals are no turns.
	result.Failure, result.Turns = nil, last.Turns
	result.Model, result.Effort, result.Billing = last.Model, last.Effort, last.Billing
	return result
}
