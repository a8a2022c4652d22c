package chain

import (
	"slices"
	"time"

	"rig.internal/launcher/provider"
)

// route returns the hops in the order that a job tries them: the owners of its
// session first, but for a hop on another CLI or API that a flag asks for and a brief can tell.
func (p *Plan) route(job Job) []Hop {
	var owners, others []Hop
	for _, hop := range p.Hops {
		isAskedFor := hop.forced && hop.takesBrief() && len(job.Lineage) > 0 && hop.Family() != job.Resume.Family
		if hop.Skip == nil && (isAskedFor || job.resumesOn(hop)) {
			owners = append(owners, hop)
		} else {
			others = append(others, hop)
		}
	}
	route := slices.Concat(owners, others)
	if job.NoFallback {
		return route[:min(len(route), 1)]
	}
	return route
}

// Step is a hop as a job would begin it.
type Step struct {
	Hop      Hop // Skip also covers a hop that this job gives nothing to start from
	Opening  Opening
	Warnings []string
}

// Preview returns a job's steps as far as they are known before any has run.
func (p *Plan) Preview(job Job) []Step {
	route := p.route(job)
	steps := make([]Step, len(route))
	isLast := true
	for i, hop := range slices.Backward(route) {
		opening, obstacle := job.opening(hop)
		if hop.Skip == nil {
			hop.Skip = obstacle
		}
		if isLast && hop.Skip == nil {
			hop, isLast = hop.asLast(), false
		}
		steps[i] = Step{Hop: hop, Opening: opening, Warnings: p.HopWarnings(hop, hop.Settings.Billing, time.Now())}
		steps[i].Warnings = append(steps[i].Warnings, p.handover(job, hop, opening)...)
	}
	return steps
}

// fallsBackOn says whether a failure leads to the next hop.
func (p *Plan) fallsBackOn(reason provider.Reason) bool {
	if endsRun(reason) {
		return false
	}
	return p.fallbackOn == nil || slices.Contains(p.fallbackOn, reason) || slices.Contains(p.fallbackOn, coveredBy[reason])
}

// coveredBy maps a reason to the wider one that stands for it in fallbackOn.
var coveredBy = map[provider.Reason]provider.Reason{
	provider.Cooldown: provider.Quota, provider.Reserved: provider.Quota, provider.BadReply: provider.Crashed,
}
