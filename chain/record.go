package chain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"rig.internal/launcher/pricing"
	"rig.internal/launcher/provider"
	"rig.internal/launcher/usage"
)

func newRecord(hop Hop) usage.Attempt {
	record := usage.Attempt{
		Name:     hop.Name,
		Provider: hop.Settings.Provider,
		Model:    usage.ModelID(hop.Settings.Model),
		Effort:   hop.Settings.Effort,
		Billing:  cmp.Or(hop.Settings.Billing, usage.UnknownBilling),
		Usage:    []usage.ModelUsage{},
	}
	record.LongContext = record.Model != hop.Settings.Model
	if hop.RequestedEffort != record.Effort {
		record.RequestedEffort = hop.RequestedEffort
	}
	return record
}

// Settle completes a Launch's Record with what the attempt did, at the prices
// of the run's date.
func Settle(record usage.Attempt, result provider.Result, prices *pricing.Table, on time.Time) usage.Attempt {
	requested := cmp.Or(record.RequestedEffort, record.Effort)
	// Until a model has answered, the effort that was sent is all there is to know.
	if result.Turns > 0 || result.Effort != "" {
		record.Effort = result.Effort
	}
	record.RequestedEffort = ""
	if requested != record.Effort {
		record.RequestedEffort = requested
	}
	// The record has only what the config states. Evidence overrules that, but
	// no answer can show who owns a server.
	if record.Billing != usage.SelfHosted && result.Billing != usage.UnknownBilling {
		record.Billing = cmp.Or(result.Billing, record.Billing)
	}
	record.Usage = price(record, result.Calls, prices, on)
	record.Model = cmp.Or(usage.ModelID(result.Model), record.Model)
	record.CLIVersion = cmp.Or(result.CLIVersion, record.CLIVersion)
	record.Outcome, record.Reason = outcomeOf(result.Failure)
	record.Turns, record.SessionID = result.Turns, result.Session
	record.MarkInexact(result.InexactCauses...)
	if result.Inexact && !record.Inexact {
		record.MarkInexact(usage.RecordsMissing)
	}
	return record
}

// price prices an attempt's calls. Bedrock answers under a model's plain name,
// so only the id that was asked for shows the region.
func price(launched usage.Attempt, calls []usage.Call, prices *pricing.Table, on time.Time) []usage.ModelUsage {
	if region := pricing.RegionTerm(launched.Model); region != "" {
		calls = slices.Clone(calls)
		for i, call := range calls {
			if pricing.RegionTerm(call.Model) == "" && pricing.Normalize(call.Model) == pricing.Normalize(launched.Model) {
				calls[i].Terms += "," + region
			}
		}
	}
	return usage.Price(prices, on, launched.Billing, calls)
}

// Requested is the first hop of a plan: what a run was asked to use.
type Requested struct {
	Hop      string `json:"hop"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Effort   string `json:"effort"`
}

// Requested returns the first hop, before a resume reorders the chain.
func (p *Plan) Requested() Requested {
	if len(p.Hops) == 0 {
		return Requested{}
	}
	first := p.Hops[0]
	return Requested{
		Hop:      first.Name,
		Provider: first.Settings.Provider,
		Model:    usage.ModelID(first.Settings.Model),
		Effort:   first.RequestedEffort,
	}
}

// Event returns the fields of an event that follow from a run's attempts: what
// ran, how that differs from what was requested, and the totals.
func (r Requested) Event(attempts []usage.Attempt) usage.Event {
	event := usage.Event{
		Type: usage.EventType, SchemaVersion: usage.SchemaVersion,
		RequestedProvider: r.Provider, RequestedModel: r.Model, RequestedEffort: r.Effort,
		Hops: append([]usage.Attempt{}, attempts...),
	}
	event.Sum()
	last, ran := lastWhere(attempts, func(a usage.Attempt) bool { return a.Outcome != usage.Skipped })
	if !ran {
		return event
	}
	event.Hop, event.Provider, event.Model, event.Effort, event.Billing = last.Name, last.Provider, last.Model, last.Effort, last.Billing
	event.LongContext = last.LongContext
	event.Fallback = last.Name != r.Hop
	event.Substituted = !r.isModelOf(last)
	if event.Fallback {
		event.FallbackReason = r.passedOverFor(last.Name, attempts)
	}
	return event
}

// passedOverFor says why another hop ran. Only a resume puts one ahead of the requested hop.
func (r Requested) passedOverFor(other string, attempts []usage.Attempt) string {
	before := attempts[:slices.IndexFunc(attempts, func(a usage.Attempt) bool { return a.Name == other })]
	isRequested := func(a usage.Attempt) bool { return a.Name == r.Hop }
	if !slices.ContainsFunc(before, isRequested) {
		return "session_owner"
	}
	latest, _ := lastWhere(attempts, isRequested)
	return latest.Reason
}

// isModelOf says whether an attempt ran the requested model. An alias such as
// "opus" stands for whichever model of that name the CLI picks.
func (r Requested) isModelOf(attempt usage.Attempt) bool {
	requested, ran := pricing.Normalize(r.Model), pricing.Normalize(attempt.Model)
	return requested == ran || pricing.IsMovingAlias(r.Model) && (attempt.Name == r.Hop || strings.Contains(ran, requested))
}

func lastWhere(attempts []usage.Attempt, matches func(usage.Attempt) bool) (usage.Attempt, bool) {
	for _, attempt := range slices.Backward(attempts) {
		if matches(attempt) {
			return attempt, true
		}
	}
	return usage.Attempt{}, false
}
