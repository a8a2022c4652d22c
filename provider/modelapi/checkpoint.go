package modelapi

import (
	"encoding/json"
	"slices"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

const checkpointVersion = 1

// checkpoint is an attempt's usage so far. No CLI keeps a record of these
// calls, so it is all that outlives a killed launcher.
type checkpoint struct {
	Version int           `json:"version"`
	Model   string        `json:"model"`
	Effort  string        `json:"effort"`
	Billing usage.Billing `json:"billing"`
	Turns   int           `json:"turns"`
	Inexact bool          `json:"inexact"`
	Totals  []tierTotal   `json:"totals"`
}

// tierTotal is the sum of the calls that are priced alike.
type tierTotal struct {
	Model  string         `json:"model"`
	Tier   pricing.Tier   `json:"tier"`
	Tokens pricing.Tokens `json:"tokens"`
}

// checkpoint reports the usage so far. It is inexact while a request is in flight.
func (a *attempt) checkpoint(inFlight bool) {
	saved, _ := encode(checkpoint{ // strings and integers always encode
		Version: checkpointVersion,
		Model:   a.result.Model,
		Effort:  a.fields.effort,
		Billing: a.result.Billing,
		Turns:   a.result.Turns,
		Inexact: a.result.Inexact || inFlight,
		Totals:  sumByTier(a.request.Prices, a.result.Calls),
	})
	a.request.Observer.Checkpoint("", saved)
}

func sumByTier(prices *pricing.Table, calls []usage.Call) []tierTotal {
	var totals []tierTotal
	now := time.Now()
	for _, call := range calls {
		tier := pricing.Tier{Long: prices.IsLong(call.Model, call.Tokens, now), Fast: call.Fast}
		i := slices.IndexFunc(totals, func(total tierTotal) bool { return total.Model == call.Model && total.Tier == tier })
		if i < 0 {
			i, totals = len(totals), append(totals, tierTotal{Model: call.Model, Tier: tier})
		}
		totals[i].Tokens = totals[i].Tokens.Add(call.Tokens)
	}
	return totals
}

// Recover returns the usage that an attempt's last checkpoint holds.
func (a *api) Recover(saved json.RawMessage) provider.Result {
	var last checkpoint
	if decode(saved, &last) != nil || last.Version != checkpointVersion {
		return provider.Result{Billing: usage.UnknownBilling, Inexact: true}
	}
	result := provider.Result{Model: last.Model, Effort: last.Effort, Billing: last.Billing, Turns: last.Turns, Inexact: last.Inexact}
	for _, total := range last.Totals {
		if !plausible(total.Tokens) {
			result.Inexact = true
			continue
		}
		// A sum of long requests is long too, so its size may pick the tier.
		result.Calls = append(result.Calls, usage.Call{Model: total.Model, Tokens: total.Tokens, Fast: total.Tier.Fast, Summed: !total.Tier.Long})
	}
	return result
}
